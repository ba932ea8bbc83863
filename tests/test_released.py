"""Model files of every format still open, and give what they gave when they were saved."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import TRAIN, succeed
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning

from nea_disco import Encoder, Scorer, Tagger
from nea_disco.model_file.layout import FORMAT_VERSION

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


def test_a_scorer_keeps_its_levels_and_its_allowance_for_a_training_prompt():
    expected = expected_in(RELEASED / "2")
    scorer = Scorer.load(RELEASED / "2/levels-and-allowances.h5")
    rows = scorer.score(expected["texts"], expected["allowed"]["prompt"])
    np.testing.assert_allclose(rows["grade"], expected["allowed"]["scores"], atol=2e-4)
    assert set(rows["grade_level"]) == {"Beginning", "Developing", "Secure"}


def test_pickles_of_format_2_give_what_they_gave():
    expected = expected_in(RELEASED / "2")
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        kept = pickle.loads((RELEASED / "2/estimators.pickle").read_bytes())
    np.testing.assert_allclose(kept["regressor"].predict(expected["texts"]), kept["scores"], atol=2e-4)
    scores = kept["scorer"].score(expected["texts"], expected["prompt"])["grade"]
    np.testing.assert_allclose(scores, expected["scores"]["levels-and-allowances"]["raw"]["grade"], atol=2e-4)


@pytest.mark.parametrize(("folder", "name"), SCORERS, ids=lambda value: Path(value).name)
def test_a_scorer_that_is_written_again_keeps_its_scores_and_its_fingerprint(folder, name):
    expected = expected_in(folder)
    scorer = Scorer.load(folder / f"{name}.h5")
    copy = pickle.loads(pickle.dumps(scorer))
    before = scorer.score(expected["texts"], expected["prompt"], details=True)
    after = copy.score(expected["texts"], expected["prompt"], details=True)
    pd.testing.assert_frame_equal(after, before, check_exact=True)
    assert set(after["model"]) == {expected["fingerprints"][name]}
