"""The words that two drafts share, and those that were taken out or added."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

Change = Literal["same", "removed", "added"]

# A mark is a token of its own, so that a clause that is added before a full stop takes no word out.
_TOKEN = re.compile(r"\w+(?:['-]\w+)*|\S")
_SENTENCE_ENDS = frozenset(".!?")
# The longest common subsequence takes a bit of memory for each pair of tokens. Edit distance takes far less.
_MOST_PAIRS = 10**9


class Stretch(NamedTuple):
    change: Change
    text: str


def stretches(before: str, after: str) -> list[Stretch]:
    """Without those that were added they give `before`, and without those that were removed, `after`.

    As many words and marks as possible are the same, so a draft that only adds has nothing removed.
    """
    old, new = (list(_TOKEN.finditer(text)) for text in (before, after))
    found: list[Stretch] = []
    old_end = new_end = 0
    for old_at, new_at in _shared([token[0] for token in old], [token[0] for token in new]):
        found += _between(before[old_end : old[old_at].start()], after[new_end : new[new_at].start()])
        found.append(Stretch("same", new[new_at][0]))
        old_end = old[old_at].end()
        new_end = new[new_at].end()
    found += _between(before[old_end:], after[new_end:])
    runs = groupby((stretch for stretch in found if stretch.text), key=lambda stretch: stretch.change)
    return [Stretch(change, "".join(stretch.text for stretch in run)) for change, run in runs]


def _between(old: str, new: str) -> list[Stretch]:
    """What stands between two shared tokens. White space that both have at an end is the same."""
    start = _shared_space(old, new)
    old = old.removeprefix(start)
    new = new.removeprefix(start)
    end = _shared_space(old[::-1], new[::-1])[::-1]
    return [
        Stretch("same", start),
        Stretch("removed", old.removesuffix(end)),
        Stretch("added", new.removesuffix(end)),
        Stretch("same", end),
    ]


def _shared_space(one: str, other: str) -> str:
    space, other_space = (text[: len(text) - len(text.lstrip())] for text in (one, other))
    return space if space == other_space else ""


def _shared(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the shared tokens. Unchanged sentences are kept whole, unless that would share fewer."""
    old_cuts, new_cuts = _sentence_cuts(old), _sentence_cuts(new)
    old_sentences = [" ".join(old[first:last]) for first, last in pairwise(old_cuts)]
    new_sentences = [" ".join(new[first:last]) for first, last in pairwise(new_cuts)]
    kept = [(-1, -1)]
    for old_at, new_at in _matches(old_sentences, new_sentences):
        kept += zip(range(*old_cuts[old_at : old_at + 2]), range(*new_cuts[new_at : new_at + 2]), strict=True)
    by_sentences = []
    for (old_last, new_last), (old_next, new_next) in pairwise([*kept, (len(old), len(new))]):
        gaps = old[old_last + 1 : old_next], new[new_last + 1 : new_next]
        by_sentences += [(old_last + 1 + old_at, new_last + 1 + new_at) for old_at, new_at in _matches(*gaps)]
        by_sentences.append((old_next, new_next))
    return max(by_sentences[:-1], list(_matches(old, new)), key=len)


def _sentence_cuts(tokens: Sequence[str]) -> list[int]:
    return sorted({0, *(at for at, token in enumerate(tokens, 1) if token in _SENTENCE_ENDS), len(tokens)})


def _matches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    opcodes = Indel.opcodes(old, new) if len(old) * len(new) <= _MOST_PAIRS else Levenshtein.opcodes(old, new)
    for block in opcodes.as_matching_blocks():
        yield from ((block.a + at, block.b + at) for at in range(block.size))
