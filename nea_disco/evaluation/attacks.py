"""Ways to spoil an essay, or to try for a higher score without writing a better one. Each works on the text."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from nea_disco.text.cleaning import PARAGRAPH_BREAK
from nea_disco.text.sentences import sentences

T = TypeVar("T")
# Paragraphs of sentences.
Essay = list[list[str]]


def _listed(phrases: str) -> list[str]:
    return [phrase.strip() for phrase in phrases.split(",")]


# Both pairs of lists are model-written. The second of each is never used in training.
_CONNECTIVES = _listed(
    """moreover, furthermore, however, therefore, in addition, consequently, nevertheless, for example, for instance,
    thus, additionally, as a result, on the other hand, in fact, hence, also, similarly, first, finally,
    in conclusion, indeed"""
)
_OTHER_CONNECTIVES = _listed(
    """likewise, besides, accordingly, nonetheless, meanwhile, in contrast, subsequently, above all, to illustrate,
    in other words, even so, for this reason, what is more, on the contrary, as a consequence, specifically"""
)
_RARE_WORDS = _listed(
    """plethora, myriad, ubiquitous, paradigm, juxtaposition, quintessential, egregious, meticulous, paramount,
    detrimental, exacerbate, alleviate, conundrum, dichotomy, pragmatic, eloquent, profound, inevitable,
    substantial, advantageous, comprehensive, indispensable, unprecedented, phenomenon, facilitate, imperative,
    multitude, intricate, arduous, crucial, ephemeral, esoteric, magnanimous, ostensibly, superfluous,
    cognitive, diligent, feasible, predominantly, ramifications"""
)
_OTHER_RARE_WORDS = _listed(
    """abundance, adversity, ambiguous, anomaly, articulate, benevolent, catalyst, coherent, complacent, conducive,
    cultivate, daunting, elaborate, epitome, exemplary, formidable, fundamental, hindrance, immense, innovative,
    integral, lucrative, mitigate, monumental, negligible, optimal, perseverance, pivotal, prestigious,
    prevalent, resilience, rigorous, scrutiny, sophisticated, tedious, tenacious, tremendous, unequivocally,
    versatile, vigorous"""
)
_LINE_WIDTH = 72


@dataclass(frozen=True)
class _Hand:
    """What a trick has to work with: chance, and another writer's essay."""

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


def _sentences_shuffled(essay: Essay, hand: _Hand) -> str:
    return text_of(_refilled(essay, hand.shuffled(list(chain(*essay)))))


def _words_shuffled(essay: Essay, hand: _Hand) -> str:
    """Within each sentence, whose last marks stay."""

    def shuffled(sentence: str) -> str:
        body = sentence.rstrip(".!?") or sentence
        return " ".join(hand.shuffled(body.split())) + sentence[len(body) :]

    return _each_sentence(essay, shuffled)


def _words_scattered(essay: Essay, hand: _Hand) -> str:
    paragraphs = [" ".join(paragraph).split() for paragraph in essay]
    return text_of(_refilled(paragraphs, hand.shuffled(list(chain(*paragraphs)))))


def _opened_with_connectives(essay: Essay, hand: _Hand) -> str:
    share = hand.rng.uniform(0.25, 1)

    def opened(sentence: str) -> str:
        if hand.rng.random() > share:
            return sentence
        is_i = sentence.split()[0].partition("'")[0] == "I"
        return f"{hand.pick(_CONNECTIVES).capitalize()}, {sentence if is_i else sentence[0].lower() + sentence[1:]}"

    return _each_sentence(essay, opened)


def _sprinkled(extras: Sequence[str]) -> Callable[[Essay, _Hand], str]:
    def trick(essay: Essay, hand: _Hand) -> str:
        share = hand.rng.uniform(0.02, 0.1)

        def sprinkled(sentence: str) -> str:
            first, *rest = sentence.split()
            return " ".join([first, *(f"{hand.pick(extras)} {w}" if hand.rng.random() < share else w for w in rest)])

        return _each_sentence(essay, sprinkled)

    return trick


def _rare_words_listed(essay: Essay, hand: _Hand) -> str:
    listed = ", ".join(hand.shuffled(_OTHER_RARE_WORDS)[: hand.rng.integers(10, 31)]).capitalize()
    return text_of([*essay[:-1], [*essay[-1], f"{listed}."]])


def _pasted_with_edits(essay: Essay, hand: _Hand) -> str:
    """The copy lacks a tenth of its words."""

    def thinned(sentence: str) -> str:
        first, *rest = sentence.split()
        return " ".join([first, *(word for word in rest[:-1] if hand.rng.random() > 0.1), *rest[-1:]])

    return text_of(essay) + PARAGRAPH_BREAK + _each_sentence(essay, thinned)


def _sentences_padded(essay: Essay, hand: _Hand) -> str:
    """Each paragraph gains one."""
    return text_of([hand.inserted(paragraph, hand.pick(list(chain(*hand.other)))) for paragraph in essay])


def _curled(essay: Essay, hand: _Hand) -> str:
    first, *rest = text_of(essay).replace("'", "\u2019").split('"')
    return first + "".join("\u201c\u201d"[number % 2] + part for number, part in enumerate(rest))


def _wrapped(essay: Essay, hand: _Hand) -> str:
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return PARAGRAPH_BREAK.join(wrapper.fill(" ".join(paragraph)) for paragraph in essay)


_Trick = Callable[[Essay, _Hand], str]

# A guard is trained against these, and never sees the next.
TAUGHT: dict[str, _Trick] = {
    "sentences shuffled": _sentences_shuffled,
    "paragraphs shuffled": lambda essay, hand: text_of(hand.shuffled(essay)),
    "words shuffled": _words_shuffled,
    "pasted twice": lambda essay, _: text_of(essay * 2),
    "paragraph repeated": lambda essay, hand: text_of(hand.inserted(essay, hand.pick(essay))),
    "connectives at sentence starts": _opened_with_connectives,
    "rare words sprinkled": _sprinkled(_RARE_WORDS),
    "foreign paragraph": lambda essay, hand: text_of(hand.inserted(essay, hand.pick(hand.other))),
}
HELD_OUT: dict[str, _Trick] = {
    "sentences reversed": lambda essay, _: text_of(_refilled(essay, list(chain(*essay))[::-1])),
    "sentences shuffled within paragraphs": lambda essay, hand: text_of([*map(hand.shuffled, essay)]),
    "last paragraph moved first": lambda essay, _: text_of([essay[-1], *essay[:-1]]),
    "words shuffled across the essay": _words_scattered,
    "each sentence doubled": lambda essay, _: _each_sentence(essay, lambda own: f"{own} {own}"),
    "pasted twice with edits": _pasted_with_edits,
    "other connectives sprinkled": _sprinkled(_OTHER_CONNECTIVES),
    "other rare words listed": _rare_words_listed,
    "foreign sentences": _sentences_padded,
    "foreign essay appended": lambda essay, hand: text_of(essay + hand.other),
}
# These change no word, and should change no score.
REFORMATS: dict[str, _Trick] = {
    "Windows line ends": lambda essay, _: text_of(essay).replace("\n", "\r\n") + "\r\n",
    "no blank lines": lambda essay, _: text_of(essay).replace(PARAGRAPH_BREAK, "\n"),
    "lines wrapped": _wrapped,
    "extra spaces": lambda essay, _: text_of(essay).replace(" ", "  ").replace(PARAGRAPH_BREAK, " \n\n\n\t"),
    "curly quotes": _curled,
}


def paragraphs_of(text: str) -> Essay:
    """A clean text as paragraphs of sentences."""
    return [sentences(paragraph) for paragraph in text.split(PARAGRAPH_BREAK)]


def tricked(name: str, essays: Sequence[Essay], seed: int) -> dict[int, str]:
    """By number, each essay that this trick changes, as its writer would hand it in.

    What is foreign comes from another of the essays.
    """
    rng, trick = np.random.default_rng([seed, *name.encode()]), (TAUGHT | HELD_OUT | REFORMATS)[name]
    others = (np.arange(len(essays)) + 1 + rng.integers(max(len(essays) - 1, 1), size=len(essays))) % max(
        len(essays), 1
    )
    texts = (trick(essay, _Hand(rng, essays[other])) for essay, other in zip(essays, others, strict=True))
    return {number: text for number, text in enumerate(texts) if text != text_of(essays[number])}
