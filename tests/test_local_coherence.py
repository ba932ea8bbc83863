"""Mesgar and Strube's model, and the ranking loss."""

import json
from itertools import pairwise

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, column, corpus_of, read_rows, run, succeed, write_rows
from sklearn.metrics import roc_auc_score

from nea_disco import Scorer
from nea_disco.backend import keras, tf
from nea_disco.evaluation.measures import pair_counts
from nea_disco.models.local_coherence import LocalCoherence
from nea_disco.text.tokenizer import RESERVED, Tokenizer
from nea_disco.training.scorer_trainer import ranking_losses


def by_the_book(states, spans, kernel, bias):
    relations = []
    for first, second in pairwise(states[start : start + length] for start, length in spans):
        u, v = np.unravel_index(np.abs(first @ second.T).argmax(), (len(first), len(second)))
        relations.append((first[u] + second[v]) / 2)
    degrees = [abs(one @ other) / len(one) for one, other in pairwise(relations)]
    if not degrees:
        return 0 * bias
    convolved = [np.convolve(20 * np.array(degrees), own[::-1], "full") for own in kernel.T]
    return np.tanh(np.array(convolved) + bias[:, None]).mean(axis=1)


@pytest.mark.parametrize("counts", [(7, 1, 3, 2, 5), (1, 1), (2,)])
def test_the_layer_gives_what_the_definition_does_whatever_the_padding(counts):
    rng, layer = np.random.default_rng(0), LocalCoherence(filters=6, window=4)
    states, spans = (
        rng.normal(0, 0.3, (len(counts), 50, 5)).astype(np.float32),
        np.zeros((len(counts), max(counts), 2), np.int32),
    )
    for row, count in zip(spans, counts, strict=True):
        row[:count, 1] = rng.integers(1, 6, count)
        row[:count, 0] = np.cumsum(row[:count, 1] + 1) - row[:count, 1] - 1
    layer.build(states.shape)
    layer.bias.assign(rng.normal(size=6))
    expected = [
        by_the_book(own, row[:count], *layer.get_weights())
        for own, row, count in zip(states, spans, counts, strict=True)
    ]
    np.testing.assert_allclose(layer(tf.constant(states), tf.constant(spans)), expected, atol=1e-5)


def test_the_gradient_reaches_only_the_chosen_states():
    keras.utils.set_random_seed(0)
    states = tf.constant([[[0.3, 0.1], [0.01, 0.0], [0.2, 0.2], [0.0, 0.01], [-0.1, 0.3]]])
    with tf.GradientTape() as tape:
        tape.watch(states)
        vector = LocalCoherence(3, 2)(states, tf.constant([[[0, 2], [2, 2], [4, 1]]]))
    assert tf.convert_to_tensor(tape.gradient(vector, states)).numpy()[0].any(axis=1).tolist() == [1, 0, 1, 0, 1]


@pytest.mark.parametrize(("breaks", "third"), [(True, 6), (False, 5)])
def test_sentence_spans_by_hand(breaks, third):
    spans = corpus_of(["One.", "A b. C.\n\nD e f"]).sentence_spans(Tokenizer(RESERVED, False, breaks))
    assert [spans[0].tolist(), spans[1].tolist()] == [[[0, 2]], [[0, 3], [3, 2], [third, 3]]]


@pytest.mark.parametrize(
    ("flags", "kernel", "width"),
    [
        (["--preset", "mesgar"], "term_scores/0", 12 + 100),
        (["--preset", "mesgar", "--coherence-of", "embeddings", "--coherence-alone"], "term_scores/0", 100),
        (["--local-coherence", "--freeze-encoder", "--encoder"], "term_local_coherence/1", 100),
    ],
)
def test_each_variant_trains_and_is_saved_whole(flags, kernel, width, pretrained, tmp_path):
    flags = flags + [pretrained.encoder] * (flags[-1] == "--encoder")
    succeed("train-scorer", TRAIN, "--score", "cohesion", *flags, "--epochs", 2, "--test", TEST, "--out", tmp_path)
    with h5py.File(tmp_path / "scorer.h5") as file:
        assert file["head_weights"][kernel].shape == (width, 1)
        assert file["head_weights/local_coherence/0"].shape == (4, 100)
    scores = Scorer.load(tmp_path / "scorer.h5").score([*column(TEST, "text"), "One sentence."])["cohesion"]
    assert scores[:-1].tolist() == pytest.approx(
        list(map(float, column(tmp_path / "predictions.csv", "cohesion"))), abs=1e-4
    )
    assert scores.nunique() == 9


def test_the_ranking_loss_by_hand():
    points = tf.constant([[3.0], [2.0], [2.0], [1.0], [2.7], [3.5], [0.0], [9.0]])
    targets = tf.constant([[1.0], [0.0], [0.5], [1.0], [0.5], [1.0], [0.5], [0.0]])
    known = tf.constant([[1.0]] * 7 + [[0.0]])
    assert ranking_losses(points, targets, known).numpy() == pytest.approx([0.7, 0, 0, 0])


def test_pair_accuracy_is_each_familys_area_under_the_curve():
    rng = np.random.default_rng(0)
    human, machine, families = rng.integers(2, size=90) * 1.0, rng.integers(5, size=90), rng.choice(list("abc"), 90)
    right, pairs = pair_counts(np.r_[human, np.nan], np.r_[machine, 9], np.r_[families, ["a"]])
    assert right / pairs == pytest.approx(
        [roc_auc_score(human[families == own], machine[families == own]) for own in "abc"]
    )


@pytest.fixture(scope="module")
def articles(tmp_path_factory):
    """A family's scores all lie far from the next one's, so only their order within it can be learned."""
    rng, rows = np.random.default_rng(0), []
    for article in range(30):
        for level, word in enumerate(("plain", "middling", "arcane")):
            sentences = [f"The {word} w{rng.integers(30)} is {word}." for _ in range(4)]
            rows.append({"article": f"a{article}", "text": " ".join(sentences), "level": level + 3 * (article % 3)})
    return write_rows(tmp_path_factory.mktemp("rank") / "articles.csv", rows)


def test_ranking_learns_the_order_and_keeps_each_family_in_one_fold(articles, tmp_path):
    flags = ["--preset", "mesgar", "--dropout", 0, "--epochs", 6, "--batch-size", 4, "--folds", 2]
    result = succeed("crossval", articles, "--score", "level", "--rank-within", "article", *flags, "--out", tmp_path)
    table = pd.read_csv(tmp_path / "predictions.csv").assign(article=column(articles, "article"))
    assert set(table.groupby("article")["fold"].nunique()) == {1}
    assert "39 training, 6 development" in result.err
    found = {row["system"]: row for row in json.loads((tmp_path / "metrics.json").read_text())["ranking"]}
    assert found["nea-disco"]["pairs"] == 90
    assert found["nea-disco"]["accuracy"] > 0.9
    assert found["length and shape"]["accuracy"] == 0.5
    assert "Pairs put in the right order" in result.out


def test_ranking_needs_families_that_can_be_ranked(articles, tmp_path):
    def error(table, name):
        return run("train-scorer", table, "--score", "level", "--rank-within", name, "--out", tmp_path / "out").err

    assert "Check --rank-within" in error(articles, "book")
    assert "no two training essays share a value of --rank-within" in error(articles, "level")
    rows = read_rows(articles)
    rows[4]["article"] = " "
    assert 'row 6: column "article" is empty' in error(write_rows(tmp_path / "gap.csv", rows), "article")


def test_the_coherence_vector_cannot_stand_alone_under_the_ridge_start(tmp_path):
    result = run("train-scorer", TRAIN, "--score", "cohesion", "--coherence-alone", "--out", tmp_path)
    assert (result.status, "--preset mesgar" in result.err) == (1, True)
