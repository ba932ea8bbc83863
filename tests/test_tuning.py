"""When a scorer is tuned, and what holds of one that is not."""

import subprocess
import sys

import numpy as np
import pytest
from conftest import TEST, TRAIN, column, read_rows, succeed

from nea_disco import EssayRegressor
from nea_disco.experiments.settings import ScorerSettings
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.tuned import read_encoder


def epochs_of(folder, encoder, *flags):
    command = "train-scorer", TRAIN, "--score", "cohesion", "--order-traits", "none", "--encoder", encoder
    succeed(*command, *flags, "--out", folder)
    return [int(row["epoch"]) for row in read_rows(folder / "history.csv")]


def test_by_default_the_encoder_stays_as_it_is(pretrained, tmp_path):
    assert epochs_of(tmp_path, pretrained.encoder) == [0]
    page = (tmp_path / "report.html").read_text()
    assert "Training curves" not in page
    assert "measured on 32 of them, each by a fit that left it out" in page
    scorer = read_model(tmp_path / "scorer.h5", "scorer")
    np.testing.assert_equal(scorer.encoder, read_encoder(pretrained.encoder).encoder)


def test_the_flag_brings_tuning(pretrained, tmp_path):
    assert epochs_of(tmp_path, pretrained.encoder, "--epochs", 2) == [0, 1, 2]


@pytest.mark.parametrize(
    ("settings", "is_tuned"),
    [
        ({}, False),
        ({"encoder": "argument"}, False),
        ({"freeze_encoder": True, "schedule": {"dropout": 0.2}}, False),
        ({"encoder": "none"}, True),
        ({"pfe": True}, True),
        ({"freeze_encoder": True, "prompt_encoder": True}, True),
        ({"local_coherence": True}, True),
        ({"schedule": {"epochs": 2}}, True),
        ({"preset": "paper", "encoder": "shipped"}, True),
    ],
)
def test_nothing_is_tuned_unless_it_is_asked_for(settings, is_tuned):
    assert ScorerSettings(**settings).system().is_tuned is is_tuned


def test_training_without_tuning_loads_no_tensorflow(tmp_path):
    program = f"""
import sys
from nea_disco import EssayRegressor, read_essays
from nea_disco.cli.main import main
flags = [{str(TRAIN)!r}, "--score", "cohesion"]
assert main(["train-scorer", *flags, "--test", {str(TEST)!r}, "--encoder", "argument", "--out", "one"]) == 0
assert main(["crossval", *flags, "--folds", "2", "--fit-all", "--out", "folds"]) == 0
essays = read_essays({str(TRAIN)!r})
EssayRegressor().fit(essays.text, essays.cohesion.astype(float)).predict(essays.text)
assert not {{"tensorflow", "keras", "numba"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True)


def test_without_tuning_the_seed_changes_nothing(pretrained):
    texts = column(TRAIN, "text")
    scores = np.array(column(TRAIN, "cohesion"), float)
    first, second = (EssayRegressor(pretrained.encoder, random_state=seed).fit(texts, scores) for seed in (0, 1))
    assert first.model_file_ == second.model_file_


def test_named_development_essays_stay_out_of_the_fit(pretrained, tmp_path):
    command = "train-scorer", TRAIN, "--score", "cohesion", "--scale", "1:5:0.5", "--encoder", pretrained.encoder
    succeed(*command, "--out", tmp_path / "alone")
    succeed(*command, "--dev", TEST, "--out", tmp_path / "with")
    alone, with_dev = (read_model(tmp_path / name / "scorer.h5", "scorer") for name in ("alone", "with"))
    for term in ("term_intercept", "term_length"):
        np.testing.assert_allclose(with_dev.heads[term][-1], alone.heads[term][-1], atol=1e-5)
    assert with_dev.spec.rescaling != alone.spec.rescaling


def test_the_bag_of_words_tells_words_that_the_encoder_does_not_know(pretrained):
    texts = [f"{text} {'Zebras' if at % 2 else 'Quails'}." for at, text in enumerate(column(TRAIN, "text"))]
    fitted = EssayRegressor(pretrained.encoder, order_traits="none").fit(texts, np.arange(len(texts)) % 2)
    zebras, quails = fitted.predict([f"{texts[0][:400]}. {word}." for word in ("Zebras", "Quails")])
    assert zebras > quails + 0.001
