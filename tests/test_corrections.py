"""What a scorer takes off for padding, and for not answering the prompt."""

import pickle
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import DATA, ROOT, TEST, TRAIN, column, corpus_of, needs_data, read_rows, succeed
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from nea_disco import EssayRegressor, Scorer
from nea_disco.features.padding import PADDING_MEASURES, padding_measures
from nea_disco.model_file.reading import read_model, shipped_relevance
from nea_disco.model_file.tuned import read_encoder
from nea_disco.model_file.writing import model_bytes
from nea_disco.pretrained import ENCODER
from nea_disco.scoring.attacks.text import AttackSet, attacked
from nea_disco.scoring.corrections import allowances_of, lowered_if_off_topic, padding_penalty
from nea_disco.text.document import Document
from nea_disco.training import padding

TEXTS, PROMPTS, TOKENIZER = column(TRAIN, "text"), column(TRAIN, "prompt"), read_encoder(ENCODER).tokenizer
BREAD = "Explain how to bake a loaf of sourdough bread, from feeding the starter to taking it out of the oven."


def measured(*texts):
    return pd.DataFrame(padding_measures(corpus_of(texts), TOKENIZER), columns=list(PADDING_MEASURES))


def test_the_measures_by_hand():
    joined, mixed = "Zorb quib. Zorb quib. Flan drog. Flan drog.", "Zorb quib. Flan drog. Zorb quib. Flan drog."
    found = measured(joined, mixed, "In addition, we saw red, green, blue and grey. However, we saw red, green.")
    # Cut in the middle, the first shares nothing, where chance would give 4 stems x sqrt(2) / 4.
    assert found["cut in two"][:2].tolist() == pytest.approx([1 - 1 / (1 + 2**0.5), 0])
    third = found.iloc[2]
    assert [third["connectives"], np.exp(third["list"]), third["short repeats"] ** 2] == pytest.approx(
        [2 / 14, 5, 4 / 14]
    )


@given(
    st.lists(
        st.lists(st.sampled_from([*"ab .\n", "the ", "zorb ", "in fact "])).map("".join).filter(str.strip),
        min_size=1,
        max_size=3,
    )
)
def test_an_essays_measures_are_finite_and_its_own(texts):
    together = measured(*texts)
    assert np.isfinite(together).all(axis=None)
    np.testing.assert_allclose(together, pd.concat(map(measured, texts)), atol=1e-6)


def shifted(real, measure, by, gain, strictness):
    return AttackSet(
        np.arange(200), real[:200] + by * np.eye(real.shape[1])[measure], np.full((200, 2), [-gain, 0]), 0.1, strictness
    )


def test_the_gradient_is_the_losss():
    rng = np.random.default_rng(0)
    attack = shifted(real := rng.normal(size=(300, 3)), 1, 2, 1, 0.7)

    def loss(flat):
        return padding._loss(flat[:3], flat[3:6], flat[6:].reshape(3, 2), [real, attack.features], [attack])

    at = rng.uniform(0, 0.3, 12)
    np.testing.assert_allclose(loss(at)[1], approx_fprime(at, lambda flat: loss(flat)[0]), atol=1e-5)


def test_the_head_takes_back_what_it_can_tell_apart_and_keeps_to_its_budget():
    real, fresh = np.random.default_rng(0).normal(size=(2, 400, len(PADDING_MEASURES)))
    head = padding.padding_head(real, [shifted(real, 2, 6, 1, 2), shifted(real, 3, 0.3, 1, 0.3)], np.array([1.0, 1.0]))
    before, after = (padding_penalty(head, rows) for rows in (fresh, fresh + 6 * np.eye(len(PADDING_MEASURES))[2]))
    assert np.mean(after - before, axis=0)[0] > 0.95
    assert np.mean(before**2) < padding.BUDGET


def gain(model, attack, texts):
    """That of the trait that gains most."""
    scorer, padded = Scorer.load(model), attacked(attack, [Document(text).sentence_texts() for text in texts], 0)
    before, after = (scorer.score(some)[list(scorer.traits)].mean() for some in (texts, list(padded.values())))
    return (after - before).max()


@pytest.mark.parametrize("model", [None, "argument"])
@pytest.mark.parametrize("attack", ["other rare words listed", "pasted twice with edits"])
def test_padding_gains_nothing_on_any_trait_of_the_shipped_scorers(model, attack):
    assert gain(model, attack, TEXTS) < 0.05


@needs_data
@pytest.mark.parametrize("model", [None, "argument"])
def test_nor_does_a_real_essay_put_first(model):
    assert gain(model, "foreign essay put first", pd.read_csv(DATA / "persuade/essays.csv.gz", nrows=60)["text"]) < 0.05


def test_a_scorer_of_one_prompt_lowers_essays_that_do_not_answer_theirs(pretrained):
    rows = pd.DataFrame(read_rows(TRAIN)).query("prompt == @PROMPTS[0]")
    X, y, unseen = rows[["text", "prompt"]], rows["cohesion"].astype(float), pd.read_csv(TEST)[["text", "prompt"]]
    ours, blind = (
        EssayRegressor(pretrained.encoder, freeze_encoder=True, prompt_encoder=True, relevance=relevance).fit(X, y)
        for relevance in (None, "none")
    )
    ours = pickle.loads(pickle.dumps(ours))
    np.testing.assert_allclose(ours.predict(unseen), blind.predict(unseen), atol=0.1)
    assert np.mean(ours.predict(unseen) - ours.predict(unseen.assign(prompt=BREAD))) > 0.5
    assert np.mean(blind.predict(unseen) - blind.predict(unseen.assign(prompt=BREAD))) < 0.1


def test_the_relevance_model_and_its_licence_are_carried_only_by_our_recipe(trained, tmp_path):
    succeed(
        "train-scorer",
        TRAIN,
        "--score",
        "content",
        "--prompt-encoder",
        "--preset",
        "paper",
        "--epochs",
        1,
        "--out",
        tmp_path,
    )
    for path, is_carried in ((trained.model, True), (tmp_path / "scorer.h5", False)):
        with h5py.File(path) as file:
            assert ("relevance" in file, "NC" in file.attrs["licence"]) == (is_carried, is_carried)
    assert "--relevance to none" in trained.result.err


def test_essays_lose_little_for_a_training_prompt_that_says_little_of_them():
    found = allowances_of(
        ["vague"] * 50 + ["clear"] * 50 + ["none"], np.r_[np.linspace(-6, 0, 50), np.full(50, 3), np.nan]
    )
    (allowance,) = found.values()
    kept = lowered_if_off_topic(np.ones((4, 1)), np.array([-4 + allowance, -6, 3, np.nan]))
    assert kept[:, 0] == pytest.approx([1, 0.55, 1, 1], abs=0.001)


def test_no_batch_hides_a_deduction_for_relevance(tmp_path):
    path = ROOT / "tests/released/2/default.h5"
    model = replace(read_model(path, "scorer"), relevance=shipped_relevance())
    (lowering := tmp_path / "scorer.h5").write_bytes(model_bytes(model))
    scorer, plain = Scorer.load(lowering), Scorer(model_bytes(replace(model, relevance=None)))
    tenths = [scales[""].step / 10 for scales in model.spec.scales.by_trait.values()]
    essays = [text for text, prompt in zip(TEXTS, PROMPTS, strict=True) if prompt == PROMPTS[0]]
    sizes = []
    for prompt in (PROMPTS[0], "Should gadgets be restricted?", "Are rules about devices fair to the young?", BREAD):
        together = scorer.score(essays, prompt, details=True)
        lost = (plain.score(essays, prompt).iloc[:, :2] - together.iloc[:, :2]).to_numpy()
        for at in np.flatnonzero((lost > tenths).any(axis=1)):
            alone = scorer.score([essays[at]], prompt, details=True)
            assert f"took {lost[at, 0]:.2f} off cohesion" in together["reasons"][at]
            assert ("off-topic" in together["flags"][at], alone["reasons"][0]) == (True, together["reasons"][at])
            sizes.append(lost[at, 0])
    # Some are too small for the flag's own threshold, and some so large that a batch used to lift it.
    assert min(sizes) < 0.15 < 0.5 < max(sizes)
    (tmp_path / "essay.txt").write_text(essays[-1])
    succeed("explain", tmp_path / "essay.txt", "--prompt", BREAD, "--model", lowering, "--out", tmp_path)
    assert f"after {lost[-1, 0]:.2f} was taken off for relevance" in (tmp_path / "explanation.html").read_text()
