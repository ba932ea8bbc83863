"""The pieces that each kind of shuffle moves: sentences, paragraphs or indicators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nea_disco.corpus.arrays import Corpus, Ragged
from nea_disco.progress import progress
from nea_disco.text.indicators import Indicators, Phrase
from nea_disco.text.tokenizer import UNKNOWN, Tokenizer

# The case that a slot gives to whatever moves into it; these are the rows of `Tokenizer.recased_ids`.
AS_IS, LOWER, CAPITAL = 0, 1, 2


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
        rows = []
        for essay in progress(range(len(corpus)), f"Finding {kind}s", unit="essay"):
            groups: dict[object, int] = {}
            row = [
                (start, length, groups.setdefault(group, len(groups)), case)
                for start, length, group, case in self._candidates(corpus.paragraphs(essay), kind)
            ]
            rows.append(np.array(row if len(groups) > 1 else [], np.int32).reshape(-1, 4))
        return Ragged.of(rows)

    def _candidates(self, paragraphs: list[list[list[str]]], kind: str) -> Iterator[tuple[int, int, object, int]]:
        start = 0
        for paragraph in paragraphs:
            for unit in [[token for sentence in paragraph for token in sentence]] if kind == "paragraph" else paragraph:
                if kind != "indicator":
                    yield start, len(unit), self.tokenizer.ids(unit).tobytes(), AS_IS
                else:
                    for at, phrase in self.indicators.find([token.lower() for token in unit]):
                        case = self._slot_case(unit[at : at + len(phrase)], phrase)
                        if case is not None:
                            group = self.indicators.senses[phrase] if self.by_sense else phrase
                            yield start + at, len(phrase), group, case
                start += len(unit)
            start += self.tokenizer.paragraph_tokens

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
