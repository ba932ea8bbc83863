"""The default recipe's injected errors, style measures and vocabulary, and the scorer's error rates."""

import json

import h5py
import numpy as np
import pytest
from conftest import TEST, TRAIN, column, corpus_of, succeed

from nea_disco import Scorer, config
from nea_disco.backend import tf
from nea_disco.data.error_injection import inject_errors
from nea_disco.data.error_types import error_tables
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.features.error_rates import ErrorType
from nea_disco.features.words import style_measures
from nea_disco.io.essays import read_essays
from nea_disco.text.tokenizer import PAD, PARAGRAPH, RESERVED, Tokenizer

SAMPLE = corpus_of(read_essays(TRAIN).texts)


def tables_of(tokenizer, corpus):
    vectors = np.random.default_rng(0).normal(size=(len(tokenizer.vocabulary), 4))
    return error_tables(tokenizer, vectors, corpus.ids(tokenizer))


def test_the_tables_by_hand():
    tokenizer = Tokenizer((*RESERVED, "then", "than", "walk", "walked", "Then", "Zebra", ",", "."), False, True)
    tables, words = tables_of(tokenizer, corpus_of(["then " * 97 + "."])), np.array(tokenizer.vocabulary)
    in_form = {word: set(words[tables.near_in_form[number]]) for word, number in tokenizer.index.items()}
    assert (in_form["then"], in_form["walk"], in_form["<unk>"]) == ({"than", "Then"}, {"walked"}, {"<unk>"})
    assert (tables.near_in_use[3:] != np.arange(3, 11)[:, None]).all()
    assert tables.near_in_use[3:].min() >= len(RESERVED)
    assert " ".join(words[tables.other_case[3:]]) == "Then than walk walked then Zebra , ."
    assert (list(words[tables.is_mark > 0]), list(words[tables.ends_sentence > 0])) == ([",", "."], ["."])
    assert set(words[tables.fillers[0]]) == {"then", "than", "walk", "walked", ","}
    assert np.mean(words[tables.fillers] == "then") == pytest.approx(98 / 102, abs=0.01)


def test_every_change_has_its_label_and_its_rate():
    tokenizer = new_tokenizer(SAMPLE, config.EncoderConfig(min_count=1, min_essays=1))
    tables, essays = (
        tables_of(tokenizer, SAMPLE),
        np.tile(SAMPLE.ids(tokenizer).padded(range(len(SAMPLE))).astype(np.int64), (8, 1)),
    )
    result = [own.numpy() for own in inject_errors(tf.constant(essays), tf.range(len(essays), dtype=tf.int64), tables)]
    deleted = 0
    for essay, *rows in zip(essays, *result, strict=True):
        length = np.count_nonzero(rows[0])
        assert not np.any([rows[0][length:], rows[1][length:]])
        tokens, labels, places = (row[:length] for row in rows)
        is_own = labels != ErrorType.EXTRA_WORD
        assert set(tokens[~is_own]) <= set(tables.fillers[0])
        assert places[-1] == np.count_nonzero(essay) - 1
        assert np.count_nonzero(tokens == PARAGRAPH) == np.count_nonzero(essay == PARAGRAPH)
        steps = np.diff(np.r_[-1, places[is_own]])
        deleted += np.sum(steps - 1)
        for token, label, at, step in zip(tokens[is_own], labels[is_own], places[is_own], steps, strict=True):
            was, beside = essay[at], essay[max(at - 1, 0) : at + 2]
            if step > 1:
                assert label == (ErrorType.MISSING_MARK if tables.is_mark[essay[at - 1]] else ErrorType.MISSING_WORD)
                assert not tables.ends_sentence[essay[at - 1]] or token == tables.lower_case[token]
            else:
                allowed = [
                    [was],
                    [*tables.near_in_use[was], *beside],
                    tables.near_in_form[was],
                    [tables.other_case[was]],
                ]
                assert token in allowed[label]
                assert (token != was) == bool(label)
    expected, counts = tables.rates[:, essays].sum(axis=(1, 2)), np.bincount(result[1].ravel())
    assert [counts[ErrorType.WORD], counts[ErrorType.FORM], counts[ErrorType.EXTRA_WORD], deleted] == pytest.approx(
        [2 * expected[0] + expected[1], expected[2], expected[4], expected[5]], rel=0.12
    )


def test_error_injection_is_the_same_in_any_batch_and_none_when_not_wanted():
    tokenizer = new_tokenizer(SAMPLE, config.EncoderConfig(min_essays=1))
    tables, ids = tables_of(tokenizer, SAMPLE), SAMPLE.ids(tokenizer)
    essays, seeds = tf.constant(ids.padded(range(len(ids))), tf.int64), tf.range(len(ids), dtype=tf.int64)
    np.testing.assert_array_equal(inject_errors(essays, seeds, tables, share=0.0).tokens, essays)
    together = inject_errors(essays, seeds, tables).tokens.numpy()
    for essay in range(8):
        alone = inject_errors(tf.constant(ids[essay][None], tf.int64), seeds[essay : essay + 1], tables).tokens[0]
        np.testing.assert_array_equal(alone, together[essay][together[essay] != PAD])


def test_style_measures_of_two_essays_by_hand():
    corpus = corpus_of(["a a a a a a zz.", "long, words, stand here.\n\nthey do.", "?"])
    tokenizer = Tokenizer((*RESERVED, *(word for word in corpus.words if word != "zz")), False, True)
    measures = style_measures(corpus, tokenizer)
    assert np.isfinite(measures).all()
    np.testing.assert_allclose([measures.mean(axis=0), measures.std(axis=0)], [[0] * 8, [1] * 8], atol=1e-5)
    # Distinct words, their ratio, unknown words, letters, commonness, commas, sentence length, paragraphs.
    assert np.sign(measures[1] - measures[0]).tolist() == [1, 1, -1, 1, -1, 1, -1, 1]


def test_a_word_of_few_essays_stays_out_of_the_vocabulary_however_often_they_use_it():
    corpus = corpus_of(["I am Zork Zork Zork Zork Zork", "we are", "we are", "we", *["I am"] * 6])
    recipe = config.EncoderConfig(min_essay_share=0.3)
    assert set(new_tokenizer(corpus, recipe).vocabulary) == {*RESERVED, "I", "am", "we"}


def stored(path):
    with h5py.File(path) as file:
        heads = file["head_weights"]
        kernel = heads["error_hidden/0"][()] if "error_hidden" in heads else None
        return json.loads(file.attrs["head"]), kernel


@pytest.mark.parametrize("frozen", [[], ["--freeze-encoder"]])
def test_a_saved_scorer_with_rates_rbf_features_and_words_repeats_its_test_scores(pretrained, tmp_path, frozen):
    flags = ["--score", "content", "--order-traits", "none", "--epochs", 2, "--encoder", pretrained.encoder, *frozen]
    succeed("train-scorer", TRAIN, *flags, "--test", TEST, "--out", tmp_path)
    spec, kernel = stored(tmp_path / "scorer.h5")
    assert {"error_rates", "rbf", "words"} < {term["name"] for term in spec["terms"]}
    np.testing.assert_allclose(kernel, stored(pretrained.encoder)[1], atol=0 if frozen else 0.01)
    with h5py.File(tmp_path / "scorer.h5") as file:
        assert file["head_weights/term_rbf/3"][()].any()
        assert file["head_weights/term_words/1"][()].any()
    scorer, texts = Scorer.load(tmp_path / "scorer.h5"), column(TEST, "text")
    scores = [scorer.score([text])["content"][0] for text in texts]
    assert scores == pytest.approx(list(map(float, column(tmp_path / "predictions.csv", "content"))), abs=1e-3)


def test_an_encoder_without_an_error_detection_head_gives_a_scorer_without_rates(tmp_path):
    succeed("pretrain", TRAIN, "--preset", "paper", "--epochs", 1, "--out", tmp_path / "pre")
    flags = ["--score", "content", "--order-traits", "none", "--encoder", tmp_path / "pre/encoder.h5"]
    succeed("train-scorer", TRAIN, *flags, "--out", tmp_path / "out")
    spec, kernel = stored(tmp_path / "out/scorer.h5")
    assert "error_rates" not in spec["blocks"]
    assert kernel is None
