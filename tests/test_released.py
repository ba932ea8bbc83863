"""Model files of every format still open, and give what they gave when they were saved."""

import io
import json
import pickle
import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import TRAIN, succeed
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning

from nea_disco import Encoder, Scorer, Tagger
from nea_disco.io.model_file import FORMAT_VERSION, read_model

RELEASED = Path(__file__).with_name("released")


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


SCORERS = [(folder, name) for folder in sorted(RELEASED.glob("[0-9]*")) for name in expected_in(folder)["scores"]]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_encoder_gives_its_vectors_and_can_be_trained_on(version, tmp_path):
    encoder, expected = RELEASED / f"{version}/encoder.h5", expected_in(RELEASED / str(version))
    np.testing.assert_allclose(Encoder.load(encoder).encode(expected["texts"]), expected["vectors"], atol=1e-5)
    succeed("pretrain", TRAIN, "--encoder", encoder, "--kind-head", "--epochs", 1, "--out", tmp_path)


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_a_tagger_gives_its_spans_and_can_be_trained_on(version, tmp_path):
    tagger, expected = RELEASED / f"{version}/tagger.h5", expected_in(RELEASED / str(version))
    found = Tagger.load(tagger).tag(expected["texts"])[list(expected["spans"])]
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected["spans"]), atol=1e-4)
    succeed("tag", TRAIN, "--out", spans := tmp_path / "spans.csv")
    succeed("train-tagger", TRAIN, "--spans", spans, "--encoder", tagger, "--epochs", 1, "--out", tmp_path / "run")


@pytest.mark.parametrize(("folder", "name"), SCORERS, ids=lambda value: Path(value).name)
def test_a_scorer_gives_its_scores(folder, name):
    scorer, expected = Scorer.load(folder / f"{name}.h5"), expected_in(folder)
    for score_type, traits in expected["scores"][name].items():
        scores = scorer.score(expected["texts"], expected["prompt"], score_type=score_type)
        assert scorer.traits == tuple(traits)
        for trait, own in traits.items():
            # These tiny models' raw scores lie close together, so scaling magnifies another processor's rounding.
            np.testing.assert_allclose(scores[trait], own, atol=2e-4 if score_type == "raw" else 0.03)


def test_pickled_estimators_give_what_they_gave():
    expected = expected_in(RELEASED / "1")
    # scikit-learn warns of any pickle from another of its releases.
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        kept = pickle.loads((RELEASED / "1/estimators.pickle").read_bytes())
    np.testing.assert_allclose(kept["regressor"].predict(expected["texts"]), kept["scores"], atol=2e-4)
    np.testing.assert_allclose(kept["vectorizer"].transform(expected["texts"]), expected["vectors"], atol=1e-5)
    assert clone(kept["regressor"]).get_params()["scale"] == "1:5:0.5"


@pytest.mark.parametrize("name", ["default", "paper", "mesgar"])
def test_a_scorer_is_still_written_as_it_was(name):
    def contents(file):
        names = []
        file.visit(names.append)
        return names, dict(file.attrs) | {"head": json.loads(file.attrs["head"])}

    path = RELEASED / f"1/{name}.h5"
    with h5py.File(path) as before, h5py.File(io.BytesIO(read_model(path, "scorer").to_bytes())) as after:
        assert contents(after) == contents(before)
