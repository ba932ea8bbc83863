"""The shipped weights, and when they are used."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import DATA, TEST, TRAIN, column, needs_data, read_rows, run, succeed

from benchmarks import good_writing
from benchmarks.vocabulary import british_words
from nea_disco import Encoder, EssayRegressor, EssayVectorizer, Scorer
from nea_disco.experiments.settings import ScorerSettings
from nea_disco.pretrained import ENCODER, SCORER
from nea_disco.text.cleaning import clean
from nea_disco.text.tokenizer import RESERVED, words

TRAITS = ("cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")


def attribute(path, name):
    with h5py.File(path) as file:
        return file.attrs[name]


@pytest.mark.parametrize(
    ("given", "preset", "embeddings", "start"),
    [
        (None, "default", None, (ENCODER, None)),
        (None, "paper", None, (None, None)),
        (None, "mesgar", None, (None, None)),
        (None, "default", "vectors.txt", (None, "vectors.txt")),
        (None, "default", "none", (ENCODER, None)),
        ("none", "default", None, (None, None)),
        ("shipped", "paper", None, (ENCODER, None)),
        ("mine.h5", "default", None, ("mine.h5", None)),
        (Path("shipped"), "default", None, (Path("shipped"), None)),
    ],
)
def test_which_encoder_a_scorer_starts_from(given, preset, embeddings, start):
    system = ScorerSettings(preset, encoder=given, embeddings=embeddings).system()
    assert (system.encoder, system.embeddings) == start


def test_the_files_are_small_and_carry_their_licence():
    files = list(Path(ENCODER).parent.glob("*.h5"))
    assert sum(path.stat().st_size for path in files) < 60e6
    assert all(attribute(path, "licence").startswith("CC BY-NC-SA 4.0") for path in files)


def test_commands_and_classes_use_them_where_no_model_is_named(tmp_path):
    texts = column(TEST, "text")
    assert "shipped scorer" in succeed("score", TEST, "--out", tmp_path / "scores.csv").err
    scores = Scorer.load().score(texts)
    assert tuple(scores.columns) == (*TRAITS, "flags")
    assert list(map(float, column(tmp_path / "scores.csv", "grammar"))) == pytest.approx(scores["grammar"], abs=1e-4)
    succeed("encode", TEST, "--out", tmp_path / "vectors.npy")
    for vectors in (Encoder.load().encode(texts), EssayVectorizer().fit_transform(texts)):
        np.testing.assert_allclose(vectors, np.load(tmp_path / "vectors.npy"), atol=1e-5)
    said = succeed("explain", TEST, "--id", read_rows(TEST)[0]["essay_id"], "--out", tmp_path).out
    assert f"cohesion: {scores['cohesion'][0]:.2f}" in said


def test_the_scorer_marks_down_mistakes_and_disorder():
    texts, scorer = column(TRAIN, "text"), Scorer.load()
    clumsy = [text.replace(" the ", " ").replace(" is ", " are ").replace(" to ", " for ") for text in texts]
    backwards = [". ".join(text.replace("\n\n", " ").rstrip(".").split(". ")[::-1]) + "." for text in texts]
    real = scorer.score(texts)
    assert np.mean(scorer.score(clumsy)["grammar"] < real["grammar"]) > 0.9
    # The other sample essays were written to have little order to lose.
    orderly = np.array(column(TRAIN, "cohesion"), float) >= 4
    assert (real["cohesion"] - scorer.score(backwards)["cohesion"])[orderly].mean() > 0.25


@needs_data
def test_the_scorer_knows_good_writing():
    edited, misspelt = good_writing.on_edited_prose(Scorer.load(), good_writing.excerpts(DATA))
    assert min(edited.grammar, edited.conventions) >= 3.8
    assert edited.conventions - misspelt.conventions >= 0.4


@needs_data
def test_names_and_british_spelling_move_no_trait():
    texts = pd.read_csv(DATA / "ellipse/train.csv.gz").text.tolist()
    assert pd.DataFrame(good_writing.changes_by_swaps(Scorer.load(), texts)).abs().to_numpy().max() <= 0.02


def test_an_essay_alone_gets_the_scores_that_it_gets_in_a_crowd():
    texts, scorer = column(TRAIN, "text"), Scorer.load()
    alone = np.vstack([scorer.score([text])[list(TRAITS)] for text in texts])
    np.testing.assert_allclose(alone, scorer.score(texts)[list(TRAITS)], rtol=0, atol=4e-6)


def test_training_from_them_prints_the_licence_once_and_passes_it_on(tmp_path):
    quick = ["--score", "content", "--freeze-encoder", "--order-traits", "none"]
    commands = {
        "a/scorer.h5": ["train-scorer", TRAIN, *quick],
        "b/scorer.h5": ["crossval", TRAIN, *quick, "--folds", 2, "--fit-all"],
        "c/encoder.h5": ["pretrain", TRAIN, "--encoder", "shipped", "--epochs", 1],
    }
    for name, command in commands.items():
        assert succeed(*command, "--out", (tmp_path / name).parent).err.count("CC BY-NC-SA") == 1
    regressor = EssayRegressor(freeze_encoder=True, order_traits="none")
    regressor.fit(column(TRAIN, "text"), list(map(float, column(TRAIN, "content")))).save(tmp_path / "scorer.h5")
    assert {attribute(tmp_path / name, "licence") for name in (*commands, "scorer.h5")} == {
        attribute(ENCODER, "licence")
    }


@needs_data
def test_each_word_of_their_vocabulary_is_in_ten_essays_or_more():
    vocabulary = json.loads(attribute(ENCODER, "vocabulary"))
    assert vocabulary == json.loads(attribute(SCORER, "vocabulary"))
    learned = tuple(vocabulary[: 10_929 + len(RESERVED)])
    assert set(vocabulary) - set(learned) <= set(british_words(learned))
    holders = dict.fromkeys(learned[len(RESERVED) :], 0)
    files = DATA / "persuade/essays.csv.gz", DATA / "ellipse/train.csv.gz"
    for text in {clean(text) for path in files for text in pd.read_csv(path)["text"]}:
        for word in holders.keys() & words(text):
            holders[word] += 1
    assert min(holders.values()) >= 10


def test_a_run_begun_on_other_shipped_weights_does_not_go_on(tmp_path):
    command = ["train-scorer", TRAIN, "--score", "cohesion", "--freeze-encoder", "--order-traits", "none"]
    succeed(*command, "--out", tmp_path)
    assert run(*command, "--out", tmp_path, "--resume").status == 0

    settings = json.loads((tmp_path / "settings.json").read_text())
    settings["encoder"]["sha256"] = "0" * 64
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    assert "other values of: encoder" in run(*command, "--out", tmp_path, "--resume").err
