import csv
import io

import numpy as np
import pytest
from conftest import TEST, TRAIN, column, read_rows, run, succeed, write_rows

from nea_disco import Encoder, NeaDiscoError, Scorer
from nea_disco.backend import keras
from nea_disco.io.essays import essay_parts, read_essays

TEXTS = column(TEST, "text")


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("nea_disco.io.tables.table._PART_ROWS", 3)


@pytest.fixture
def without_ids(tmp_path):
    return write_rows(tmp_path / "in.csv", [{"text": row["text"], "prompt": row["prompt"]} for row in read_rows(TEST)])


def test_a_part_comes_before_the_rest_is_read(tmp_path, small_parts):
    (tmp_path / "in.csv").write_bytes(b"text\n" + b"Fine.\n" * 99 + b'"Never closed\n')
    parts = essay_parts(tmp_path / "in.csv")
    assert next(parts).ids == ["1", "2", "3"]
    with pytest.raises(NeaDiscoError, match="row 101"):
        list(parts)


def test_parts_are_cut_by_size_too_and_join_to_the_whole(monkeypatch):
    monkeypatch.setattr("nea_disco.io.tables.table._PART_CHARACTERS", 1)
    assert [part.texts for part in essay_parts(TEST)] == [[text] for text in TEXTS]
    assert read_essays(TEST).table.numbers == list(range(2, 10))


def test_an_essays_rows_count_once_across_parts_but_another_text_is_kept(tmp_path, small_parts):
    (tmp_path / "in.csv").write_text("id,rater,text\na,x,A.\nb,x,B.\nc,x,C.\na,y,A.\nb,y,\nc,y,Other.\n")
    assert [part.texts for part in essay_parts(tmp_path / "in.csv")] == [["A.", "B.", "C."], ["Other."]]


def test_score_and_encode_in_parts(pretrained, trained, without_ids, tmp_path, small_parts):
    rows = list(csv.DictReader(io.StringIO(succeed("score", without_ids, "--model", trained.model).out)))
    assert [row["essay_id"] for row in rows] == list("12345678")
    expected = np.array(column(trained.folder / "predictions.csv", "content"), float)
    np.testing.assert_allclose([float(row["content"]) for row in rows], expected, atol=1e-4)
    succeed("encode", without_ids, "--encoder", pretrained.encoder, "--out", tmp_path / "v.npy")
    np.testing.assert_allclose(np.load(tmp_path / "v.npy"), Encoder.load(pretrained.encoder).encode(TEXTS), atol=1e-6)


def test_a_late_fault_leaves_no_half_of_an_output(pretrained, trained, without_ids, tmp_path, small_parts):
    with open(without_ids, "a") as file:
        file.write("Hi, there,Why?\n")
    score, encode = ["score", "--model", trained.model], ["encode", "--encoder", pretrained.encoder]
    for command in (score, [*score, "--out", tmp_path / "s.csv"], [*encode, "--out", tmp_path / "v.npy"]):
        result = run(*command, without_ids)
        assert (result.status, result.out, "row 10: 3 cells under" in result.err) == (1, "", True)
    assert list(tmp_path.iterdir()) == [without_ids]


def test_an_essay_of_20000_words_is_trained_on_and_read_whole(tmp_path):
    long = "\n\n".join(TEXTS * 40)
    assert len(long.split()) > 20_000
    essays = write_rows(tmp_path / "in.csv", [{"text": text} for text in (*column(TRAIN, "text"), long)])
    succeed("pretrain", essays, "--epochs", 1, "--out", tmp_path / "out")
    encoder = Encoder.load(tmp_path / "out/encoder.h5")
    stock = keras.models.load_model(tmp_path / "out/encoder.h5", compile=False)
    ids = encoder.token_ids([long])
    assert ids.shape[1] > 20_000
    np.testing.assert_allclose(encoder.encode([*TEXTS, long])[-1], stock.predict(ids, verbose=0)[0], atol=1e-4)


def test_bfloat16_is_used_only_when_asked_for(trained):
    prompts = column(TEST, "prompt")
    exact, rough = (
        Scorer.load(trained.model, **asked).score(TEXTS, prompts)["content"]
        for asked in ({}, {"precision": "bfloat16"})
    )
    assert 0 < (exact - rough).abs().max() < 0.05
    with pytest.raises(NeaDiscoError, match="Received: 'half'"):
        Scorer.load(trained.model, precision="half")
