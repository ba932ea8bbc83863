"""Mistakes of grammar, by a small head that names an edit for each word from the language model's states."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nea_disco.features.language_model.network import Network
from nea_disco.features.runtime.layers import dense, softmax
from nea_disco.model_file.grammar import GrammarHead
from nea_disco.proofreading.edits import KEEP, Action, Edit, correction_of
from nea_disco.proofreading.mistake import Kind
from nea_disco.proofreading.sentence import Correction
from nea_disco.proofreading.states import word_states

# A title or a greeting need not be a sentence.
_FEWEST_WORDS = 4


def edit_chances(head: GrammarHead, states: np.ndarray) -> np.ndarray:
    """A row for each word of a sentence, and a column for each of the head's edits."""
    words, (kernel, bias), edits = head.layers
    own = np.maximum(dense(np.pad(states, ((1, 1), (0, 0))), *words), 0)
    with_neighbours = np.hstack([own[:-2], own[1:-1], own[2:]])
    context = np.maximum(dense(with_neighbours, np.concatenate(kernel), bias), 0)
    return softmax(dense(context, *edits))


@dataclass(frozen=True)
class Thresholds:
    """A word is marked if it is wrong with the chance `mistake`, and if that of the likeliest kind reaches `kind`.

    The likeliest edit is suggested if it has the share `suggestion` of the chance that the word is wrong.
    """

    mistake: float = 0.75
    kind: float = 0.5
    suggestion: float = 0.55


@dataclass(frozen=True)
class GrammarReader:
    network: Network
    head: GrammarHead
    thresholds: Thresholds = Thresholds()

    @cached_property
    def _edits(self) -> list[Edit]:
        return [Edit(Action(action), argument) for action, argument in self.head.edits]

    def __call__(self, words: Sequence[str]) -> list[Correction]:
        """The surest first. Of two on neighbouring words only the surer is kept, as they are often one mistake."""
        if len(words) < _FEWEST_WORDS:
            return []
        chances = edit_chances(self.head, word_states(self.network, words))
        doubts = 1 - chances[:, self._edits.index(KEEP)]
        found: dict[int, Correction] = {}
        for place in sorted(np.flatnonzero(doubts >= self.thresholds.mistake).tolist(), key=lambda at: -doubts[at]):
            is_alone = place - 1 not in found and place + 1 not in found
            if is_alone and (correction := self._correction(words, place, chances[place], doubts[place])):
                found[place] = correction
        return list(found.values())

    def _correction(self, words: Sequence[str], place: int, chances: np.ndarray, doubt: float) -> Correction | None:
        """Several edits may come to the same correction, as a past tense and a participle often do."""
        corrections = defaultdict[Correction, float](float)
        kinds = defaultdict[Kind, float](float)
        for edit, chance in zip(self._edits, chances.tolist(), strict=True):
            if correction := correction_of(words, place, edit):
                corrections[correction] += chance
                kinds[correction.kind] += chance
        best = max(corrections, key=corrections.__getitem__)
        if kinds[best.kind] < self.thresholds.kind:
            return None
        return best if corrections[best] >= self.thresholds.suggestion * doubt else best._replace(suggestion="")
