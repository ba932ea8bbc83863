"""The pieces that each kind of shuffle moves: sentences, paragraphs, indicators or clauses."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from nea_disco.features.corpus import Corpus, Ragged, offsets_of
from nea_disco.progress import progress
from nea_disco.text.indicators import Indicators, Phrase
from nea_disco.text.tokenizer import UNKNOWN, Tokenizer

# The case that a slot gives to whatever moves into it; these are the rows of `Tokenizer.recased_ids`.
AS_IS = 0
LOWER = 1
CAPITAL = 2

# A piece whose group has no number yet.
_Candidate = tuple[int, int, object, int]
_Finder = Callable[[list[str]], list[_Candidate]]

# Indicators that join two clauses whose order matters, as it does not around "but".
_CAUSAL = {"because", "since", "so that", "therefore"}
_CONCESSIVE = {"although", "though", "even though"}
_CONDITIONAL = {"if", "even if", "only if", "unless", "as long as", "when"}
_JOINERS = {tuple(phrase.split()) for phrase in _CAUSAL | _CONCESSIVE | _CONDITIONAL}
_SHORTEST_CLAUSE = 3


@dataclass(frozen=True)
class PieceFinder:
    """Finds pieces in the ids that `tokenizer` gives.

    A piece is four numbers: start, length, group and case. Pieces of one group are interchangeable, so that moving
    them corrupts nothing: they read the same or, with `by_sense`, are indicators of one sense.
    """

    tokenizer: Tokenizer
    indicators: Indicators
    by_sense: bool

    def pieces(self, corpus: Corpus, unit: str) -> Ragged:
        """One row of pieces an essay, empty where they are too few to corrupt it. Clauses come in pairs."""
        if unit in ("sentence", "paragraph"):
            essays = self._passages(corpus, unit)
        else:
            finder = self._clauses if unit == "clause" else partial(self._indicators, cache(self._slot_case))
            essays = self._by_sentence(corpus, finder)
        values = array("i")
        lengths = []
        for candidates in progress(essays, f"Finding {unit}s", len(corpus), unit="essay"):
            groups: dict[object, int] = {}
            row = [(at, size, groups.setdefault(group, len(groups)), case) for at, size, group, case in candidates]
            lengths.append(len(row) if len(groups) > 1 else 0)
            values.extend(chain.from_iterable(row[: lengths[-1]]))
        return Ragged(np.asarray(values).reshape(-1, 4), offsets_of(lengths))

    def pieces_of_each(self, corpus: Corpus, units: Sequence[str]) -> list[Ragged]:
        """A unit that several kinds move is looked for once."""
        found = {unit: self.pieces(corpus, unit) for unit in dict.fromkeys(units)}
        return [found[unit] for unit in units]

    def _passages(self, corpus: Corpus, unit: str) -> Iterator[list[_Candidate]]:
        word_ids = self.tokenizer.ids(corpus.words)
        essays = corpus.word_numbers()
        for essay in range(len(corpus)):
            ids = word_ids[essays[essay]]
            found: list[_Candidate] = []
            for number, bounds in enumerate(corpus.sentence_bounds(essay)):
                breaks = number * self.tokenizer.paragraph_tokens
                spans = pairwise(bounds) if unit == "sentence" else [(bounds[0], bounds[-1])]
                found += [(start + breaks, end - start, ids[start:end].tobytes(), AS_IS) for start, end in spans]
            yield found

    def _by_sentence(self, corpus: Corpus, finder: _Finder) -> Iterator[list[_Candidate]]:
        for essay in range(len(corpus)):
            start = 0
            found: list[_Candidate] = []
            for paragraph in corpus.paragraphs(essay):
                for sentence in paragraph:
                    found += [(start + at, size, group, case) for at, size, group, case in finder(sentence)]
                    start += len(sentence)
                start += self.tokenizer.paragraph_tokens
            yield found

    def _indicators(self, slot_case: Callable[..., int | None], sentence: list[str]) -> list[_Candidate]:
        found: list[_Candidate] = []
        for at, phrase in self.indicators.find([token.lower() for token in sentence]):
            case = slot_case(tuple(sentence[at : at + len(phrase)]), phrase)
            if case is not None:
                found.append((at, len(phrase), self.indicators.senses[phrase] if self.by_sense else phrase, case))
        return found

    def _clauses(self, sentence: list[str]) -> list[_Candidate]:
        """The two sides of the sentence's first joiner that has a clause on each. Commas and the last marks stay."""
        end = max((at + 1 for at, token in enumerate(sentence) if token[-1].isalnum()), default=0)
        for at, phrase in self.indicators.find([token.lower() for token in sentence[:end]]):
            after = at + len(phrase)
            has_comma = at > 0 and sentence[at - 1] in (",", ";")
            start = after + (sentence[after : after + 1] == [","])
            sides = sentence[: at - has_comma], sentence[start:end]
            if phrase in _JOINERS and min(map(len, sides)) >= _SHORTEST_CLAUSE:
                groups = [self.tokenizer.ids(word.lower() for word in side).tobytes() for side in sides]
                if groups[0] != groups[1] and (cases := self._clause_cases(sides[0][0], sides[1][0])):
                    return [(0, len(sides[0]), groups[0], cases[0]), (start, len(sides[1]), groups[1], cases[1])]
        return []

    def _clause_cases(self, first: str, second: str) -> tuple[int, int] | None:
        """For each slot, the case of the word that moves in. None if the vocabulary would betray the move."""
        if not (first[0].isalnum() and second[0].isalnum()):
            return None
        if self.tokenizer.lowercase or not first[0].isupper():
            return AS_IS, AS_IS
        written, lower, raised = self.tokenizer.ids([first, first.lower(), second.capitalize()]).tolist()
        keeps_capital = lower == UNKNOWN or first.partition("'")[0] == "I"
        # The vocabulary runs from common to rare. A word that is commoner with its capital may or may not be a name.
        if (second[0].islower() and raised == UNKNOWN) or (not keeps_capital and UNKNOWN < written < lower):
            return None
        return CAPITAL if second[0].islower() else AS_IS, AS_IS if keeps_capital else LOWER

    def _slot_case(self, written: Sequence[str], phrase: Phrase) -> int | None:
        """The slot's case, or None for an indicator that would betray a move by its case or an unknown word."""
        if UNKNOWN in self.tokenizer.ids([*written, phrase[0], phrase[0].capitalize()]):
            return None
        if self.tokenizer.lowercase:
            return AS_IS
        has_capital = any(token not in (lower, "I") for token, lower in zip(written[1:], phrase[1:], strict=True))
        if phrase[0] == "i" or has_capital:
            return None
        return {phrase[0].capitalize(): CAPITAL, phrase[0]: LOWER}.get(written[0])


def corruptible(pieces: Sequence[Ragged]) -> NDArray[np.bool_]:
    """For each kind (rows) and essay (columns), whether the kind can corrupt it."""
    return np.stack([kind.lengths > 0 for kind in pieces])
