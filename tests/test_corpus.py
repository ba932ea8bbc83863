import csv
import io
import os

import numpy as np
import pytest
from conftest import corpus_of
from hypothesis import given
from hypothesis import strategies as st

from nea_disco.data.vocabulary import commonest
from nea_disco.data.word_vectors import learn_vectors
from nea_disco.errors import NeaDiscoError
from nea_disco.features.words import essay_measures
from nea_disco.io.labels.scales import Scale, Scales, inferred_scale, parse_scale
from nea_disco.io.output.files import whole_file
from nea_disco.io.output.writing import print_table, write_table
from nea_disco.io.tables.table import read_table
from nea_disco.scoring.flags.checks import flags_of_measures, flags_of_text
from nea_disco.text.document import Document
from nea_disco.text.tokenizer import RESERVED, Tokenizer


def saved(folder, content, name="essays.csv"):
    (folder / name).write_bytes(content)
    return folder / name


def tokenizer_of(*words):
    return Tokenizer((*RESERVED, *words), lowercase=False, paragraph_tokens=True)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1, max_size=4))
def test_cells_survive_writing_and_reading(tmp_path_factory, cells):
    # A file that is largely control characters is not taken for text.
    cells = [*cells, "An essay of ordinary words. " * 1000]
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    write_table(path, ["n", "cell"], [[1, f"x{cell}"] for cell in cells])
    assert read_table(path).cells(1) == [f"x{cell}" for cell in cells]


def test_text_is_never_a_formula():
    stream = io.StringIO()
    print_table(stream, ["=h"], [["=1+1", " @a", "+x", "-2+3", "\tx", "-2", -0.5, "a=b"]])
    rows = list(csv.reader(io.StringIO(stream.getvalue())))
    assert rows == [["'=h"], ["'=1+1", "' @a", "'+x", "'-2+3", "'\tx", "-2", "-0.5", "a=b"]]


def test_links_and_pipes_are_written_through(tmp_path):
    link, pipe = tmp_path / "link.csv", tmp_path / "pipe.csv"
    link.symlink_to(saved(tmp_path, b"old"))
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in (link, pipe):
            write_table(path, ["a"], [[1]])
        assert reader.read() == (tmp_path / "essays.csv").read_bytes() == b"a\r\n1\r\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write_half():
        with whole_file(path) as partial:
            partial.write(b"half")
            raise OSError(28, "No space left on device")

    path = saved(tmp_path, b"old")
    with pytest.raises(NeaDiscoError, match="No space left"):
        write_half()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_scales():
    assert [parse_scale(text) for text in ("1:5:0.5", "-3:3")] == [Scale(1, 5, 0.5), Scale(-3, 3, 0)]
    found = [inferred_scale(np.array(scores)) for scores in ([2, 12, 4], [1, 2.5], [0.1, 0.4], [1, 1.333, 2])]
    assert found == [Scale(2, 12, 1), Scale(1, 2.5, 0.5), Scale(0.1, 0.4, 0.1), Scale(1, 2, 0)]
    scales = Scales({"mark": {"a": Scale(10, 60, 1), "b": Scale(0, 4, 1)}}, "set")
    assert scales.from_unit(np.array([[-1], [0.5], [2], [0.5]]), "aaab").ravel().tolist() == [10, 35, 60, 2]


@pytest.mark.parametrize("text", ["5:1:1", "1:5:3", "1", "a:b", "1:5:-1", "1:inf:1", "1:1:0"])
def test_bad_scales(text):
    with pytest.raises(NeaDiscoError, match="is not a scale"):
        parse_scale(text)


def test_learned_vectors_join_words_that_fit_the_same_slot():
    rng = np.random.default_rng(0)
    slots = (["the", "a"], ["cat", "dog"], ["ate", "saw"], ["fish", "rice"])
    corpus = corpus_of([" ".join(rng.choice(slot) for slot in slots) for _ in range(200)])
    tokenizer = Tokenizer(commonest(corpus.counts(False), 99, 1), False, True)
    vectors = learn_vectors(corpus.ids(tokenizer), tokenizer, 16, seed=0)
    for first, second in slots:
        order = np.argsort(-vectors @ vectors[tokenizer.index[first]])
        assert {tokenizer.vocabulary[word] for word in order[:2]} == {first, second}


def test_flags():
    texts = [" ".join(f"the cat {n}" for n in range(10)), "cat .", "an emu " * 30, "emu"]
    corpus = corpus_of(texts)
    by_model = flags_of_measures(essay_measures(corpus, tokenizer_of("the", "cat")), {})
    found = map(list.__add__, flags_of_text(corpus, list(map(Document, texts))), by_model)
    assert [";".join(flag.name for flag in flags) for flags in found] == [
        "",
        "short",
        "repeated;unknown-words",
        "short;unknown-words",
    ]


def test_some_essays_of_a_corpus_are_the_corpus_of_those_essays():
    texts = ["One. Two!\n\nThree", "Skip me.\n\nAnd me.", "?", "Two words, twice. Two words."]
    some, wanted = corpus_of(texts).only(np.array([0, 2, 3])), corpus_of([texts[0], *texts[2:]])
    assert [some.paragraphs(essay) for essay in range(3)] == [wanted.paragraphs(essay) for essay in range(3)]
    assert (some.counts(False), list(some.without_marks.lengths)) == (wanted.counts(False), [3, 0, 5])
