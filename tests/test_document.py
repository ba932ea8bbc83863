"""Each part of a Document knows its place in the raw text."""

from itertools import pairwise

import pandas as pd
import pytest
from conftest import DATA, needs_data
from hypothesis import given
from hypothesis import strategies as st

from nea_disco.io.essays import read_essays
from nea_disco.text.cleaning import normalised
from nea_disco.text.document import Document

BITS = ["cat", "Mr", "3", "e", "\u0301", "\u1100", "\u1161", "\u09c7", "\u09be", "\u0f73", "\u212b", "\u00b4"]
BITS += [*" .!'\n\r\t\0\u2019\u2026\u00a0\u200b\u00ad\x85\ud800", "\n\n"]


def as_typed(spans):
    return [span.document.raw[span.start : span.end] for span in spans]


def test_spans_by_hand():
    document = Document(
        "\ufeff  \u201cIt\u2019s a cafe\u0301\u2026\u201d She\r\nle\u00adft.\r\n\r\n\tNo\u00a0 way\u200b\n"
    )
    first, second = document.paragraphs
    assert [sentence.text for sentence in first.sentences] == ['"It\'s a caf\u00e9..."', "She left."]
    assert as_typed(first.sentences) == ["\u201cIt\u2019s a cafe\u0301\u2026\u201d", "She\r\nle\u00adft."]
    assert as_typed(first.tokens)[:7] == ["\u201c", "It\u2019s", "a", "cafe\u0301", *"\u2026" * 3]
    assert as_typed([second, *second.tokens]) == ["No\u00a0 way", "No", "way"]
    assert Document(" \n").paragraphs == []


@pytest.mark.parametrize(
    ("row", "paragraphs", "markup"),
    [
        (
            {"text": "<ICLE-BG-SUN-0001.1>\nOne<R>two.\n<*> Three."},
            ["One<R>two.", "Three."],
            ["<ICLE-BG-SUN-0001.1>", "<R>", "<*>"],
        ),
        ({"text": "One two.      Three.", "essay_set": 2}, ["One two.", "Three."], [" " * 6]),
    ],
)
def test_markup_is_marked_and_moves_no_offset(row, paragraphs, markup):
    (document,) = read_essays(pd.DataFrame([row])).documents
    assert (document.raw, document.text) == (row["text"], "One two.\n\nThree.")
    assert as_typed(document.paragraphs) == paragraphs
    assert [document.raw[start:end] for start, end, *_ in document.markup] == markup


@given(st.lists(st.sampled_from(BITS), max_size=30).map("".join) | st.text())
def test_each_token_comes_from_its_span_and_the_spans_run_in_order(raw):
    document = Document(raw)
    sentences = [paragraph.sentences for paragraph in document.paragraphs]
    assert [[span.text for span in spans] for spans in sentences] == document.sentence_texts() or not document.text
    tokens = [token for spans in sentences for sentence in spans for token in sentence.tokens]
    assert "".join(token.text for token in tokens) == "".join(document.text.split())
    assert all(token.text in normalised(typed) for token, typed in zip(tokens, as_typed(tokens), strict=True))
    assert all(one.start <= following.start and one.end <= following.end for one, following in pairwise(tokens))


@needs_data
def test_real_tokens_are_exactly_their_spans_once_normalised():
    for raw in pd.read_csv(DATA / "persuade/essays.csv.gz", nrows=100)["text"]:
        tokens = [token for paragraph in Document(raw).paragraphs for token in paragraph.tokens if token.text != "."]
        assert [token.text for token in tokens] == list(map(normalised, as_typed(tokens)))
