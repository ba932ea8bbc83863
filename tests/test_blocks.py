"""The blocks of features, the columns that the fit makes of them, and the terms that a saved head sums."""

import gzip
from types import SimpleNamespace
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, column, corpus_of
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from nea_disco import EssayRegressor, Scorer
from nea_disco.features.blocks import BLOCKS
from nea_disco.features.blocks.block import Block, Linear
from nea_disco.features.corpus import Ragged
from nea_disco.features.padding import PADDING_MEASURES, padding_measures, stray_sentences
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.tuned import read_encoder
from nea_disco.pretrained import ENCODER
from nea_disco.scoring import terms
from nea_disco.scoring.fitting.design import design_of
from nea_disco.text.spelling import WORD_LIST

ENCODER_MODEL = read_encoder(ENCODER)
ODD_TEXTS = st.lists(st.sampled_from([*"ab .\n", "the ", "zorb ", "quib ", "in fact "])).map("".join).filter(str.strip)


def extracted(name, *texts):
    return BLOCKS[name].extract(SimpleNamespace(corpus=corpus_of(texts), model=ENCODER_MODEL))


def test_the_measures_of_padding_by_hand():
    joined = "Zorb quib. Zorb quib. Flan drog. Flan drog."
    mixed = "Zorb quib. Flan drog. Zorb quib. Flan drog."
    corpus = corpus_of([joined, mixed, "In addition, we saw red, green, blue and grey. However, we saw red, green."])
    found = pd.DataFrame(padding_measures(corpus, ENCODER_MODEL.tokenizer), columns=PADDING_MEASURES)
    # Cut in the middle, the first shares nothing, where chance would give 4 stems x sqrt(2) / 4.
    assert found["cut in two"][:2].tolist() == pytest.approx([1 - 1 / (1 + 2**0.5), 0])
    third = found.iloc[2]
    measured = [third["connectives"], np.exp(third["list"]), third["short repeats"] ** 2]
    assert measured == pytest.approx([2 / 14, 5, 4 / 14])


def test_stray_sentences_by_hand():
    corpus = corpus_of(["Zorb quib. Zorb quib. Flan drog.", "Zorb quib. Zorb quib.", "Zorb quib. Flan drog.", "It is."])
    # A third of the words are in a sentence that shares none, and is drawn a third of the way to its essay's mean.
    assert stray_sentences(corpus, ENCODER_MODEL.tokenizer) == pytest.approx([(0.6 - 1 / 3) / 3, 0, 0, 0], abs=1e-3)


@pytest.mark.parametrize("name", ["signs_of_padding", "length"])
@given(st.lists(ODD_TEXTS, min_size=1, max_size=3))
def test_an_essays_features_are_finite_and_its_own(name, texts):
    together = extracted(name, *texts)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, np.vstack([extracted(name, text) for text in texts]), atol=1e-5)


def test_misspellings_are_lower_case_words_that_neither_side_of_the_atlantic_has():
    texts = "My mom's favorite colour is cerulean, said Zbigniew in 2020.", "I beleive it is wierd.", "!"
    np.testing.assert_allclose(np.exp(extracted("misspellings", *texts))[:, 0] - 0.005, [0, 2 / 5, 0], atol=1e-6)


def test_the_word_list_that_saved_scorers_rest_on_is_unchanged():
    assert crc32(gzip.decompress(WORD_LIST.read_bytes())) == 4019303142


def test_length_counts_distinct_words_and_all_words():
    np.testing.assert_allclose(np.expm1(extracted("length", "The cat saw the cat.", "!")), [[3, 5], [0, 0]], atol=1e-5)


@given(st.lists(st.lists(st.integers(0, 2**32 - 1) | st.integers(0, 3)), min_size=1, max_size=4))
def test_distinct_values_are_each_rows_set(rows):
    offsets = np.cumsum([0, *map(len, rows)])
    found = Ragged(np.array([value for row in rows for value in row], np.uint32), offsets).distinct()
    assert [found[at].tolist() for at in range(len(rows))] == [sorted(set(row)) for row in rows]


def test_a_bag_ignores_case_order_repeats_and_endings():
    bags = extracted("words", "Dirigibles dock.", "dock DIRIGABLE. Dock dock.", "Café")
    wanted = sorted(map(crc32, (b"dirig", b"dock", b".")))
    assert [bag.tolist() for bag in bags] == [wanted, wanted, [crc32("café".encode())]]


def test_the_bags_columns_are_scikit_learns_tf_idf_without_the_rare_words():
    held = np.random.default_rng(0).random((40, 30)) < np.linspace(0.01, 0.6, 30)
    features = {"words": np.fromiter(map(np.flatnonzero, held), object)}
    is_common = held.sum(axis=0) >= 3
    assert held[:, ~is_common].any()
    wanted = TfidfTransformer().fit_transform(held * is_common * 1.0).toarray()
    columns = design_of(features).columns(features)
    np.testing.assert_allclose(columns @ columns.T, BLOCKS["words"].prior.variance * wanted @ wanted.T, atol=1e-9)


def test_hinges_are_zero_on_most_essays_and_bounded():
    signs = {"incoherence": np.random.default_rng(0).normal(size=(1000, 1))}
    design = design_of(signs)
    assert np.mean(design.columns(signs) == 0, axis=0) == pytest.approx([0.8, 0.95, 0.99], abs=0.002)
    far = design.columns({"incoherence": np.array([[1e6]])})
    assert np.sum(far**2) == pytest.approx(BLOCKS["incoherence"].prior.variance)


def test_rbf_features_find_a_curve_that_a_line_cannot_and_their_term_repeats_it():
    known, fresh = ({"length": rows} for rows in np.random.default_rng(0).normal(5, 1, (2, 600, 2)))
    design = design_of(known, rbf_units=40)
    fit = Ridge(0.01).fit(design.columns(known), np.abs(known["length"] - 5))
    parts = list(design.terms(fit.coef_.T))
    scores = sum(terms.value_of(term, fresh, weights) for term, weights in parts) + fit.intercept_
    truth = np.abs(fresh["length"] - 5)
    assert np.mean((scores - truth) ** 2) < 0.1 * truth.var()
    origin, gains, centres, kernel = parts[-1][1]
    by_peer = rbf_kernel((fresh["length"] - origin) * gains, centres, 1) @ kernel
    np.testing.assert_allclose(terms.rbf(fresh["length"], origin, gains, centres, kernel), by_peer, atol=1e-9)


def test_a_branch_that_is_constant_in_training_moves_no_new_essay_far():
    design = design_of({"prompt": 0.5 + np.random.default_rng(0).normal(0, 1e-8, (50, 4))})
    assert np.abs(design.columns({"prompt": np.ones((1, 4))})).max() < 1


def test_a_new_block_needs_only_its_place_in_the_list(pretrained, monkeypatch):
    def question_marks(reading):
        essays = reading.corpus.word_numbers()
        return essays.shares(np.array(reading.corpus.words)[essays.values] == "?")[:, None] ** 0.1

    monkeypatch.setitem(BLOCKS, "questions", Block("questions", question_marks, Linear(50.0, least_spread=0.01)))
    texts = [text.replace("?", ".") + " Why?" * (at % 2) for at, text in enumerate(column(TRAIN, "text"))]
    regressor = EssayRegressor(pretrained.encoder).fit(texts, np.arange(len(texts)) % 2)
    assert "questions" in read_model(regressor.model_file_, "scorer").spec.blocks
    plain = column(TEST, "text")[0].replace("?", ".")
    without, with_one = Scorer(regressor.model_file_).score([plain, f"{plain} Why?"])["score"]
    assert with_one > without + 0.7


def test_few_marks_that_say_nothing_leave_a_longer_essay_ahead():
    texts = column(TRAIN, "text")
    # Each essay has both marks, once as it is and once with another last word.
    known = [f"{text} {word}." for word in ("Yes", "Well") for text in texts[:6]]
    regressor = EssayRegressor(order_traits="none", scale="1:5:1").fit(known, [2, 4] * 3 + [4, 2] * 3)
    long_text = column(TEST, "text")[0]
    whole, half = regressor.predict([long_text, long_text[: len(long_text) // 2]])
    assert whole > half + 0.05
