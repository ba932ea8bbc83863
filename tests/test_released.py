"""Model files of every format still open, and give what they gave when they were saved."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import TRAIN, succeed

from nea_disco import Encoder, Scorer
from nea_disco.models.store import FORMAT_VERSION


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def kept(request):
    folder = Path(__file__).with_name("released") / str(request.param)
    return folder, json.loads((folder / "expected.json").read_text())


def test_an_encoder_gives_its_vectors_and_can_be_trained_on(kept, tmp_path):
    folder, expected = kept
    encoder = folder / "encoder.h5"
    np.testing.assert_allclose(Encoder.load(encoder).encode(expected["texts"]), expected["vectors"], atol=1e-5)
    succeed("pretrain", TRAIN, "--encoder", encoder, "--kind-head", "--epochs", 1, "--out", tmp_path)


@pytest.mark.parametrize("name", ["default", "paper", "mesgar", "nea"])
def test_a_scorer_gives_its_scores(kept, name):
    folder, expected = kept
    scorer = Scorer.load(folder / f"{name}.h5")
    for score_type, traits in expected["scores"][name].items():
        scores = scorer.score(expected["texts"], expected["prompt"], score_type=score_type)
        assert scorer.traits == tuple(traits)
        for trait, own in traits.items():
            # These tiny models' raw scores lie close together, so scaling magnifies another processor's rounding.
            np.testing.assert_allclose(scores[trait], own, atol=2e-4 if score_type == "raw" else 0.03)
