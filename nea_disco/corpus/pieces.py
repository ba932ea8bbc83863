"""The pieces that each kind of shuffle moves: sentences, paragraphs or indicators."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from nea_disco.corpus.arrays import Corpus, Ragged, offsets_of
from nea_disco.progress import progress
from nea_disco.text.indicators import Indicators, Phrase
from nea_disco.text.tokenizer import UNKNOWN, Tokenizer

# The case that a slot gives to whatever moves into it; these are the rows of `Tokenizer.recased_ids`.
AS_IS, LOWER, CAPITAL = 0, 1, 2

# A piece whose group has no number yet.
_Candidate = tuple[int, int, object, int]


@dataclass(frozen=True)
class PieceFinder:
    """Finds pieces in the ids that `tokenizer` gives.

    A piece is four numbers: start, length, group and case. Pieces of one group are interchangeable, so that moving
    them corrupts nothing: they read the same or, with `by_sense`, are indicators of one sense.
    """

    tokenizer: Tokenizer
    indicators: Indicators
    by_sense: bool

    def pieces(self, corpus: Corpus, kind: str) -> Ragged:
        """One row of pieces an essay, empty where this kind cannot corrupt it."""
        essays = self._indicators(corpus) if kind == "indicator" else self._passages(corpus, kind)
        values, lengths = array("i"), []
        for candidates in progress(essays, f"Finding {kind}s", len(corpus), unit="essay"):
            groups: dict[object, int] = {}
            row = [(at, size, groups.setdefault(group, len(groups)), case) for at, size, group, case in candidates]
            lengths.append(len(row) if len(groups) > 1 else 0)
            values.extend(chain.from_iterable(row[: lengths[-1]]))
        return Ragged(np.asarray(values).reshape(-1, 4), offsets_of(lengths))

    def _passages(self, corpus: Corpus, kind: str) -> Iterator[list[_Candidate]]:
        word_ids, essays = self.tokenizer.ids(corpus.words), corpus.word_numbers()
        for essay in range(len(corpus)):
            ids = word_ids[essays[essay]]
            found: list[_Candidate] = []
            for number, bounds in enumerate(corpus.sentence_bounds(essay)):
                breaks = number * self.tokenizer.paragraph_tokens
                spans = pairwise(bounds) if kind == "sentence" else [(bounds[0], bounds[-1])]
                found += [(start + breaks, end - start, ids[start:end].tobytes(), AS_IS) for start, end in spans]
            yield found

    def _indicators(self, corpus: Corpus) -> Iterator[list[_Candidate]]:
        slot_case = cache(self._slot_case)
        for essay in range(len(corpus)):
            start = 0
            found: list[_Candidate] = []
            for paragraph in corpus.paragraphs(essay):
                for sentence in paragraph:
                    for at, phrase in self.indicators.find([token.lower() for token in sentence]):
                        case = slot_case(tuple(sentence[at : at + len(phrase)]), phrase)
                        if case is not None:
                            group = self.indicators.senses[phrase] if self.by_sense else phrase
                            found.append((start + at, len(phrase), group, case))
                    start += len(sentence)
                start += self.tokenizer.paragraph_tokens
            yield found

    def _slot_case(self, written: Sequence[str], phrase: Phrase) -> int | None:
        """The slot's case, or None for an indicator that would betray a move by its case or an unknown word."""
        if UNKNOWN in self.tokenizer.ids([*written, phrase[0], phrase[0].capitalize()]):
            return None
        if self.tokenizer.lowercase:
            return AS_IS
        if phrase[0] == "i" or any(
            token != lower and token != "I" for token, lower in zip(written[1:], phrase[1:], strict=True)
        ):
            return None
        return {phrase[0].capitalize(): CAPITAL, phrase[0]: LOWER}.get(written[0])


def corruptible(pieces: Sequence[Ragged]) -> NDArray[np.bool_]:
    """For each kind (rows) and essay (columns), whether the kind can corrupt it."""
    return np.stack([kind.lengths > 0 for kind in pieces])
