"""The corpora of mistakes, and the correct text in which more are planted."""

import gzip
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nea_disco.proofreading.sentence import sentences_of, words_of
from nea_disco.text.document import Document
from nea_disco.text.spelling import is_misspelt

_MODERN = 1990
# One of so many of CLEAR's passages is kept for measuring.
_HELD_OUT = 5
_LEAST_WORDS = 350
_MOST_MISSPELT = 0.004
_LEAST_HOLISTIC = 4
_LENGTHS = range(5, 46)


class Corrected(NamedTuple):
    """A learner's sentence, and people's corrections of it."""

    words: list[str]
    corrections: list[list[str]]


def jfleg(corpora: Path, split: str) -> list[Corrected]:
    table = pd.read_csv(corpora / "mistakes/jfleg.csv.gz", keep_default_na=False)
    rows = table[table["split"] == split].drop(columns="split").to_numpy()
    return [Corrected(words_of(sentence), list(map(words_of, corrections))) for sentence, *corrections in rows]


def _blocks(path: Path) -> list[list[str]]:
    """Groups of lines, with a blank one between them."""
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    return [list(block) for is_filled, block in groupby(lines, key=bool) if is_filled]


def eracond(corpora: Path) -> Iterator[Corrected]:
    for sentence, *edits in _blocks(corpora / "mistakes/eracond.m2.gz"):
        tokens = sentence.split(" ")[1:]
        mended = list(tokens)
        for span, _, replacement, *_ in (edit.split("|||") for edit in reversed(edits)):
            start, end = map(int, span.split()[1:])
            if start >= 0:
                mended[start:end] = [replacement]
        yield Corrected(words_of(" ".join(tokens)), [words_of(" ".join(filter(None, mended)))])


def realec(corpora: Path) -> list[list[tuple[str, bool]]]:
    """Each sentence's tokens, and whether people marked them. It is for measuring only."""
    sentences = ([line.split("\t") for line in block] for block in _blocks(corpora / "mistakes/realec_dev.tsv.gz"))
    return [[(token.replace('\\"', '"'), label == "i") for token, label in rows] for rows in sentences]


def _clear(corpora: Path, is_held_out: bool) -> pd.DataFrame:
    table = pd.read_csv(corpora / "other/clear.csv.gz")
    held_out = table.iloc[::_HELD_OUT]
    return held_out if is_held_out else table.drop(held_out.index)


def edited_prose(corpora: Path) -> dict[str, list[str]]:
    """By source. None of it is trained on."""
    passages = _clear(corpora, is_held_out=True)
    articles = pd.read_csv(corpora / "other/onestopenglish.csv.gz")
    return {
        "CLEAR": list(passages["text"][passages["year"] > _MODERN]),
        "OneStopEnglish": list(articles["text"][articles["level"] == articles["level"].max()][::3]),
    }


def correct_passages(corpora: Path) -> list[list[list[str]]]:
    """CLEAR's passages but for old fiction, and PERSUADE's best-spelt training essays, as sentences of words."""
    passages = _clear(corpora, is_held_out=False)
    is_modern = passages["year"] > _MODERN
    texts = [*passages["text"][is_modern | (passages["kind"] == "informative")], *passages["text"][is_modern]]
    found = [_sentences(text) for text in [*texts, *list(_good_essays(corpora))[::2]]]
    return found + [sentence.corrections[:2] for sentence in jfleg(corpora, "dev")]


def _good_essays(corpora: Path) -> Iterator[str]:
    names = "essays", "splits", "holistic"
    essays, splits, scores = (
        pd.read_csv(corpora / f"persuade/{name}.csv.gz", dtype={"essay_id": str}) for name in names
    )
    table = essays.merge(splits).merge(scores, how="left")
    for text in table["text"][(table["split"] == "train") & ~(table["holistic"] < _LEAST_HOLISTIC)]:
        words = words_of(text)
        if len(words) >= _LEAST_WORDS and sum(map(is_misspelt, words)) + words.count("i") <= _MOST_MISSPELT * len(
            words
        ):
            yield text


def _sentences(text: str) -> list[list[str]]:
    sentences = ([word.text for word in sentence] for sentence in sentences_of(Document(text)))
    return [words for words in sentences if len(words) in _LENGTHS and not any(map(is_misspelt, words))]
