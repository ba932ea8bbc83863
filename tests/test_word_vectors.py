import gzip

import numpy as np
import pytest
from test_reading import saved, zipped

from nea_disco import NeaDiscoError
from nea_disco.data.word_vectors import completed
from nea_disco.io.word_vectors import read_word_vectors
from nea_disco.text.tokenizer import RESERVED, Tokenizer

VECTORS = {"route 66": [9, 9], ",": [0.5, -1], "2019": [1, 2], "caf\u00e9": [3, 4], ". . .": [7, 8], "\u00a0": [5, 6]}
WANTED = {word: VECTORS[word] for word in (",", "2019", "caf\u00e9")}


def text(between=" ", end="\n"):
    return "".join(f"{word} {between.join(map(str, vector))}{end}" for word, vector in VECTORS.items())


def binary(end):
    return b"3 2\n" + b"".join(word.encode() + b" " + np.array(v, "<f4").tobytes() + end for word, v in WANTED.items())


FORMS = {
    "glove.txt": text(),
    "word2vec.txt": "6 2\n" + text(),
    "fasttext.vec": "6 2\n" + text(end=" \n"),
    "windows.txt": ("6 2\r\n" + text(end="\r\n")).encode("utf-16"),
    "nea.txt": text(","),
    "nea-header.txt": "6 2\n" + text(","),
    "word2vec.bin": binary(b"\n"),
    "google.bin.gz": gzip.compress(binary(b"")),
    "glove.zip": zipped({"glove.txt": text()}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_vectors(tmp_path, name):
    found = read_word_vectors(saved(tmp_path, name, FORMS[name]), {*WANTED, "route", "."})
    assert {word: vector.tolist() for word, vector in found.items()} == WANTED


def test_a_word_borrows_from_another_case(tmp_path):
    found = read_word_vectors(saved(tmp_path, "v.txt", "cat 1 2\nDog 3 4\ndog 5 6\n"), {"cat", "dog", "emu"})
    vectors, covered = completed(found, Tokenizer((*RESERVED, "Cat", "dog", "Dog", "emu"), False, True), seed=0)
    assert vectors[[0, 3, 4, 5]].tolist() == [[0, 0], [1, 2], [5, 6], [3, 4]]
    assert (vectors[6].all(), covered.sum()) == (True, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"cat 1 2\ndog 1\n", "line 2"),
        (b"cat 1 nan\n", "line 1"),
        (b"cat 1 1e99\n", "line 1"),
        (b"cat\n", "line 1"),
        (b"", "no word of"),
        (b"yak 1 2\n", "no word of"),
        (b"1 2\ncat 1 2 3\n", "more numbers than the header's 2"),
        (b"3 2\ncat 1 2\n", "promises 3 words"),
        (binary(b"\n")[:-5], "cut off or damaged at word 3"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "a fastText model"),
        (zipped({"50d.txt": "x", "100d.txt": "y"}), "as in .*/50d.txt"),
    ],
    ids=range(11),
)
def test_bad_vectors(tmp_path, content, message):
    with pytest.raises(NeaDiscoError, match=message):
        read_word_vectors(saved(tmp_path, "v.txt", content), {"cat", "dog"})


@pytest.mark.parametrize("first", ["\x1b", "\x00", "a\x08b"])
@pytest.mark.parametrize("width", [2, 9000])
def test_text_is_not_taken_for_binary(tmp_path, first, width):
    numbers = " -1.5E-01" * width
    (path := tmp_path / "a.txt").write_bytes(
        f"3 {width}\n{first}{numbers}\ncaf\u00e9{numbers}\ncaf".encode() + b"\xc3" + numbers.encode()
    )
    assert read_word_vectors(path, {"caf\u00e9"})["caf\u00e9"].tolist() == pytest.approx([-0.15] * width)
