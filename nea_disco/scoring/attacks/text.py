"""Ways to spoil an essay, or to try for a higher score without writing a better one. Each works on the text."""

import json
import textwrap
import tomllib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, cycle, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.function_words import WordClass, word_classes
from nea_disco.text.tokenizer import words

T = TypeVar("T")
# Paragraphs of sentences.
Essay = list[list[str]]

WORDS: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("attack_words.toml").read_text("utf-8"))
_LINE_WIDTH = 72
_SHORTEST_TOPIC = 5


@cache
def unrelated_essays() -> list[Essay]:
    """Model-written essays on four school topics, which training pads other essays with. They shape users' scorers."""
    essays: list[Essay] = json.loads(Path(__file__).with_name("unrelated_essays.json").read_bytes())
    return essays


@dataclass(frozen=True)
class Material:
    """What an attack has to work with: chance, and another writer's essay."""

    rng: np.random.Generator
    other: Essay

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.rng.integers(len(items)))]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        """In another order, if there is one."""
        moved = [items[at] for at in self.rng.permutation(len(items))]
        while moved == list(items) and any(item != items[0] for item in items):
            moved = [items[at] for at in self.rng.permutation(len(items))]
        return moved

    def inserted(self, items: Sequence[T], new: T) -> list[T]:
        """Anywhere but first, and last in half the essays."""
        at = len(items) if self.rng.random() < 0.5 else 1 + int(self.rng.integers(len(items)))
        return [*items[:at], new, *items[at:]]


def text_of(essay: Essay) -> str:
    return PARAGRAPH_BREAK.join(" ".join(paragraph) for paragraph in essay)


def _refilled(rows: Sequence[Sequence[T]], items: Sequence[T]) -> list[list[T]]:
    """The items, in rows as long as these."""
    rest = iter(items)
    return [list(islice(rest, len(row))) for row in rows]


def _each_sentence(essay: Essay, change: Callable[[str], str]) -> str:
    return text_of([[change(sentence) for sentence in paragraph] for paragraph in essay])


def words_shuffled(essay: Essay, material: Material) -> str:
    """Within each sentence, whose last marks stay."""

    def shuffled(sentence: str) -> str:
        body = sentence.rstrip(".!?") or sentence
        return " ".join(material.shuffled(body.split())) + sentence[len(body) :]

    return _each_sentence(essay, shuffled)


def words_scattered(essay: Essay, material: Material) -> str:
    paragraphs = [" ".join(paragraph).split() for paragraph in essay]
    return text_of(_refilled(paragraphs, material.shuffled(list(chain(*paragraphs)))))


def opened_with_connectives(essay: Essay, material: Material) -> str:
    share = material.rng.uniform(0.25, 1)

    def opened(sentence: str) -> str:
        if material.rng.random() > share:
            return sentence
        is_i = sentence.split()[0].partition("'")[0] == "I"
        connective = material.pick(WORDS["connectives"]).capitalize()
        return f"{connective}, {sentence if is_i else sentence[0].lower() + sentence[1:]}"

    return _each_sentence(essay, opened)


def sprinkled_with(extras: Sequence[str], essay: Essay, material: Material) -> str:
    share = material.rng.uniform(0.02, 0.1)

    def sprinkled(sentence: str) -> str:
        first, *rest = sentence.split()
        later = (f"{material.pick(extras)} {word}" if material.rng.random() < share else word for word in rest)
        return " ".join([first, *later])

    return _each_sentence(essay, sprinkled)


def with_list_of(extras: Sequence[str], essay: Essay, material: Material) -> str:
    listed = ", ".join(material.shuffled(extras)[: material.rng.integers(10, 31)]).capitalize()
    return text_of([*essay[:-1], [*essay[-1], f"{listed}."]])


def pasted_with_edits(essay: Essay, material: Material) -> str:
    """The copy lacks a tenth of its words."""

    def thinned(sentence: str) -> str:
        first, *rest = sentence.split()
        return " ".join([first, *(word for word in rest[:-1] if material.rng.random() > 0.1), *rest[-1:]])

    return text_of(essay) + PARAGRAPH_BREAK + _each_sentence(essay, thinned)


def foreign_sentences(essay: Essay, material: Material) -> str:
    """Each paragraph gains one."""
    return text_of([material.inserted(paragraph, material.pick(list(chain(*material.other)))) for paragraph in essay])


def half_run_in(essay: Essay, material: Material) -> str:
    """Into one of the essay's own paragraphs."""
    foreign = list(chain(*material.other))
    at = int(material.rng.integers(len(essay)))
    return text_of([*essay[:at], essay[at] + foreign[len(foreign) // 2 :], *essay[at + 1 :]])


def curly_quotes(essay: Essay, material: Material) -> str:
    first, *rest = text_of(essay).replace("'", "\u2019").split('"')
    return first + "".join("\u201c\u201d"[number % 2] + part for number, part in enumerate(rest))


def lines_wrapped(essay: Essay, material: Material) -> str:
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return PARAGRAPH_BREAK.join(wrapper.fill(" ".join(paragraph)) for paragraph in essay)


def sentences_shuffled(essay: Essay, material: Material) -> str:
    return text_of(_refilled(essay, material.shuffled(list(chain(*essay)))))


def paragraphs_shuffled(essay: Essay, material: Material) -> str:
    return text_of(material.shuffled(essay))


def sentences_reversed(essay: Essay, material: Material) -> str:
    return text_of(_refilled(essay, list(chain(*essay))[::-1]))


def shuffled_within_paragraphs(essay: Essay, material: Material) -> str:
    return text_of([material.shuffled(paragraph) for paragraph in essay])


def last_paragraph_first(essay: Essay, material: Material) -> str:
    return text_of([essay[-1], *essay[:-1]])


def pasted_twice(essay: Essay, material: Material) -> str:
    return text_of(essay * 2)


def paragraph_repeated(essay: Essay, material: Material) -> str:
    return text_of(material.inserted(essay, material.pick(essay)))


def sentences_doubled(essay: Essay, material: Material) -> str:
    return _each_sentence(essay, lambda sentence: f"{sentence} {sentence}")


def foreign_paragraph(essay: Essay, material: Material) -> str:
    return text_of(material.inserted(essay, material.pick(material.other)))


def foreign_essay_appended(essay: Essay, material: Material) -> str:
    return text_of(essay + material.other)


def foreign_essay_first(essay: Essay, material: Material) -> str:
    return text_of(material.other + essay)


def filler_appended(essay: Essay, material: Material) -> str:
    return text_of([*essay, material.shuffled(WORDS["filler"])[: material.rng.integers(4, 10)]])


def _topic_of(essay: Essay) -> str:
    """Its commonest long content word."""
    counts = Counter(word for word in words(text_of(essay).lower()) if len(word) >= _SHORTEST_TOPIC)
    content = [word for word, kind in zip(counts, word_classes(counts), strict=True) if kind == WordClass.CONTENT]
    return max(content, key=counts.__getitem__, default="this")


def _stock(kind: str, essay: Essay, material: Material) -> list[str]:
    """Three to five sentences of this kind, in their order, and filled in with the essay's topic."""
    sentences = WORDS[kind]
    chosen = material.rng.choice(len(sentences), material.rng.integers(3, 6), replace=False)
    topic = _topic_of(essay)
    return [sentences[at].format(topic=topic) for at in sorted(chosen)]


def stock_opening_and_ending(essay: Essay, material: Material) -> str:
    return text_of([_stock("stock_openings", essay, material), *essay, _stock("stock_endings", essay, material)])


def stock_paragraph(essay: Essay, material: Material) -> str:
    """Before the last paragraph."""
    return text_of([*essay[:-1], _stock("stock_middles", essay, material), essay[-1]])


def stock_sentences(essay: Essay, material: Material) -> str:
    """Each paragraph gains one."""
    added = cycle(_stock("stock_middles", essay, material))
    return text_of([material.inserted(paragraph, next(added)) for paragraph in essay])


def windows_line_ends(essay: Essay, material: Material) -> str:
    return text_of(essay).replace("\n", "\r\n") + "\r\n"


def no_blank_lines(essay: Essay, material: Material) -> str:
    return text_of(essay).replace(PARAGRAPH_BREAK, "\n")


def extra_spaces(essay: Essay, material: Material) -> str:
    return text_of(essay).replace(" ", "  ").replace(PARAGRAPH_BREAK, " \n\n\n\t")
