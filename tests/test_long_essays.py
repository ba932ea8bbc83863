"""A very long essay is read a window at a time, which bounds the memory that it takes and changes no result."""

import tracemalloc
from os.path import basename

import numpy as np
import pytest
from conftest import ROOT, TEST, column

from nea_disco.features.language_model.states import _means_by_window
from nea_disco.features.runtime.lstm import lstm_states
from nea_disco.inference import load_scorer
from nea_disco.pretrained import ARGUMENT, SCORERS
from nea_disco.scoring.predictor import Context, score_rows
from nea_disco.text.document import Document

WINDOW = "nea_disco.features.runtime.lstm.WINDOW"
TEXTS = [*column(TEST, "text")[:2], "One", "Go. " * 70, "a," * 60 + ". " + "b," * 60 + ". The end."]
MODELS = [SCORERS["language"], ARGUMENT, ROOT / "tests/released/2/default.h5", ROOT / "tests/released/1/mesgar.h5"]


def plain_lstm(inputs, kernel, recurrent_kernel, bias):
    state = cell = np.zeros(len(recurrent_kernel))
    for step in inputs:
        i, f, c, o = np.split(step @ kernel + state @ recurrent_kernel + bias, 4)
        cell = cell / (1 + np.exp(-f)) + np.tanh(c) / (1 + np.exp(-i))
        state = np.tanh(cell) / (1 + np.exp(-o))
        yield state


@pytest.mark.parametrize("units", [3, 128])
@pytest.mark.parametrize("window", [1, 4, 100])
def test_the_states_are_those_of_the_formula_whatever_the_window(units, window, monkeypatch):
    monkeypatch.setattr(WINDOW, window)
    rng = np.random.default_rng(0)
    shapes = [(9, 5), *[(5, 4 * units), (units, 4 * units), 4 * units] * 2]
    vectors, *weights = (rng.normal(0, 0.2, shape).astype(np.float32) for shape in shapes)
    lengths = np.array([13, 8, 1])
    tokens = rng.integers(1, 9, (3, 13)) * (np.arange(13) < lengths[:, None])
    expected = np.zeros((2, 13, 3, units))
    for essay, length in enumerate(lengths):
        inputs = vectors[tokens[essay, :length]]
        expected[0, :length, essay] = list(plain_lstm(inputs, *weights[:3]))
        expected[1, :length, essay] = list(plain_lstm(inputs[::-1], *weights[3:]))[::-1]
    np.testing.assert_allclose(lstm_states(tokens, vectors, weights), expected, atol=1e-5)


@pytest.mark.parametrize("path", MODELS, ids=basename)
def test_windows_change_no_score_and_no_span(path, monkeypatch):
    scorer = load_scorer(path)
    essays = list(map(Document, TEXTS)), [Context("Should school start later?")] * len(TEXTS)
    whole = scorer.predict(*essays)
    monkeypatch.setattr(WINDOW, 31)
    monkeypatch.setattr("nea_disco.features.branches._MOST_PRODUCTS", 50)
    monkeypatch.setattr("nea_disco.features.overlap._ROWS_AT_ONCE", 7)
    monkeypatch.setattr("nea_disco.features.tagger.decoding._AT_ONCE", 5)
    in_windows = scorer.predict(*essays)
    np.testing.assert_allclose(score_rows(in_windows), score_rows(whole), atol=1e-4)
    for one, other in zip(in_windows, whole, strict=True):
        assert [element[:3] for element in one.elements] == [element[:3] for element in other.elements]


@pytest.mark.parametrize("seed", range(20))
def test_a_language_models_segments_may_lie_across_windows(seed):
    rng = np.random.default_rng(seed)
    states = rng.normal(size=(30, 2)).astype(np.float32)
    firsts = np.sort(np.r_[0, rng.integers(30, size=rng.integers(20))])
    sizes = np.maximum(np.diff(firsts, append=30), 1)
    found = np.vstack(list(_means_by_window(np.array_split(states, rng.integers(1, 12)), firsts, sizes)))
    np.testing.assert_array_equal(found, np.add.reduceat(states, firsts) / sizes[:, None])


@pytest.mark.parametrize("path", MODELS[:2], ids=basename)
def test_memory_grows_by_far_less_than_a_state_for_each_token(path, monkeypatch):
    monkeypatch.setattr(WINDOW, 500)
    scorer = load_scorer(path)

    def peak(tokens):
        tracemalloc.start()
        try:
            scorer.run_model([Document("a," * (tokens // 2))], [Context()])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert (peak(24_000) - peak(12_000)) / 12_000 < scorer.model.vector_size * 4 / 3
