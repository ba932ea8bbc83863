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
# The least chance of a kind of mistake at which a word is marked. These were chosen on REALEC's even sentences.
_SURE = 0.65
_SURE_BY_KIND = {Kind.ARTICLE: 0.8, Kind.PREPOSITION: 0.8, Kind.RUN_ON: 0.85, Kind.EXTRA_WORD: 0.95}
_WORTH_SUGGESTING = 0.5


def edit_chances(head: GrammarHead, states: np.ndarray) -> np.ndarray:
    """A row for each word of a sentence, and a column for each of the head's edits."""
    words, (kernel, bias), edits = head.layers
    own = np.maximum(dense(np.pad(states, ((1, 1), (0, 0))), *words), 0)
    with_neighbours = np.hstack([own[:-2], own[1:-1], own[2:]])
    context = np.maximum(dense(with_neighbours, np.concatenate(kernel), bias), 0)
    return softmax(dense(context, *edits))


@dataclass(frozen=True)
class GrammarReader:
    """The `network` must be the language model that the `head` was trained on."""

    network: Network
    head: GrammarHead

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
        for place in sorted(np.flatnonzero(doubts >= _SURE).tolist(), key=lambda at: -doubts[at]):
            is_alone = place - 1 not in found and place + 1 not in found
            if is_alone and (correction := self._correction(words, place, chances[place])):
                found[place] = correction
        return list(found.values())

    def _correction(self, words: Sequence[str], place: int, chances: np.ndarray) -> Correction | None:
        """Several edits may come to the same correction, as a past tense and a participle often do."""
        corrections = defaultdict[Correction, float](float)
        kinds = defaultdict[Kind, float](float)
        for edit, chance in zip(self._edits, chances.tolist(), strict=True):
            if correction := correction_of(words, place, edit):
                corrections[correction] += chance
                kinds[correction.kind] += chance
        best = max(corrections, key=corrections.__getitem__, default=None)
        if best is None or kinds[best.kind] < _SURE_BY_KIND.get(best.kind, _SURE):
            return None
        return best if corrections[best] >= _WORTH_SUGGESTING else best._replace(suggestion="")
