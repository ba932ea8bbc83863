"""The adversarial head."""

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
from conftest import TRAIN, column, read_rows, run, succeed, write_rows

from nea_disco import Scorer
from nea_disco.config import SCORER_PRESETS, ScorerConfig
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.writing import model_bytes
from nea_disco.scoring.attacks.text import AttackSet
from nea_disco.training.adversarial import BUDGET, adversarial_weights, order_traits


@pytest.mark.parametrize(
    ("given", "traits", "expected"),
    [
        (None, ["overall"], ["overall"]),
        (
            None,
            ["Cohesion", "syntax", "text_coherence", "Organisation"],
            ["Cohesion", "text_coherence", "Organisation"],
        ),
        (None, ["grammar", "content"], []),
        (("CONTENT",), ["cohesion", "content"], ["content"]),
        ((), ["cohesion"], []),
    ],
)
def test_which_traits_are_order_traits(given, traits, expected):
    assert list(order_traits(ScorerConfig(order_traits=given), traits)) == expected


def test_the_published_recipes_have_no_adversarial_head():
    assert {name for name, recipe in SCORER_PRESETS.items() if order_traits(recipe, ["cohesion"])} == {"default"}


def correction(weights, rows):
    alarms, thresholds, kernel, bias = weights
    return np.tanh(np.c_[rows, np.logaddexp(0, rows @ alarms + thresholds)] @ kernel + bias)[:, 0]


def solved(shift, wanted):
    """For an attack that moves one of twenty features by so many deviations, and gains 0.1 as things stand."""
    real, unseen, fresh = np.random.default_rng(0).normal(5, 2, (3, 600, 20))
    moved = 2 * shift * np.eye(20)[3]
    attack = AttackSet(np.arange(600), real + moved, np.full((600, 1), -0.1), wanted, 1.0)
    weights, kept = adversarial_weights(real, unseen, [attack])
    return kept * correction(weights, fresh), kept * correction(weights, fresh + moved) + 0.1, kept


def test_an_adversarial_head_lowers_what_it_can_tell_apart_and_leaves_real_essays_alone():
    real, negatives, kept = solved(shift=6, wanted=0.5)
    assert kept == 1
    assert np.mean(real**2) < BUDGET / 4
    assert np.mean(negatives < real) > 0.98
    assert np.mean(real - negatives) > 0.45


def test_an_adversarial_head_that_would_cost_accuracy_is_held_to_its_budget():
    real, _, kept = solved(shift=0.5, wanted=2)
    assert kept < 0.5
    assert np.mean(real**2) == pytest.approx(BUDGET, rel=0.25)


@pytest.fixture(scope="module")
def without_head(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    succeed(*trained.command, "--order-traits", "none", "--out", folder)
    return folder / "scorer.h5"


def test_the_adversarial_head_lowers_an_attacked_essay_on_its_own_trait_alone(trained, without_head):
    texts, prompts = column(TRAIN, "text"), column(TRAIN, "prompt")

    model = read_model(trained.model, "scorer")
    scorers = Scorer.load(trained.model), Scorer(model_bytes(replace(model, spec=replace(model.spec, order_traits=()))))

    def added(texts):
        with_it, without = (scorer.score(texts, prompts).iloc[:, :2] for scorer in scorers)
        return with_it - without

    real, reversed_ = added(texts), added([" ".join(text.split()[::-1]) for text in texts])
    assert np.abs([real["content"], reversed_["content"]]).max() < 1e-5
    assert real["cohesion"].abs().mean() < 0.15
    assert reversed_["cohesion"].mean() < real["cohesion"].mean() - 0.005
    for path, traits in ((trained.model, ["cohesion"]), (without_head, [])):
        with h5py.File(path) as file:
            assert json.loads(file.attrs["head"])["order_traits"] == traits


def test_a_trait_that_is_not_scored_is_refused_before_any_training(tmp_path):
    for command in ("train-scorer", "crossval"):
        result = run(command, TRAIN, "--score", "content", "--order-traits", "cohesion", "--out", tmp_path / "out")
        assert (result.status, "Choose from: content; or none" in result.err) == (1, True)
        assert not (tmp_path / "out/settings.json").exists()


def test_too_few_essays_for_an_adversarial_head_are_reported(pretrained, tmp_path):
    few = write_rows(tmp_path / "few.csv", read_rows(TRAIN)[:12])
    result = succeed(
        "train-scorer", few, "--score", "cohesion", "--encoder", pretrained.encoder, "--out", tmp_path / "out"
    )
    assert "cannot teach it to resist" in result.err
    with h5py.File(tmp_path / "out/scorer.h5") as file:
        assert json.loads(file.attrs["head"])["order_traits"] == []
