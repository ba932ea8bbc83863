"""A check on `explain`: whether it points at a sentence of another essay that has been planted in one."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nea_disco.evaluation.attacks import Essay, text_of
from nea_disco.evaluation.explanation import can_explain, link_strengths, sentence_effects
from nea_disco.evaluation.findings import Figures, mean_figures
from nea_disco.progress import progress
from nea_disco.runtime.predictor import Context, Predictor
from nea_disco.text.document import Document

_FEWEST_SENTENCES = 4
# Each of these is scored once for each of its sentences.
_MOST_RESCORED = 200


class _Planted(NamedTuple):
    """The essay of this `number`, with a foreign sentence at `place` among its `sentences`."""

    number: int
    document: Document
    place: int
    sentences: int


def planted_figures(model: Predictor, documents: Sequence[Document], contexts: Sequence[Context], seed: int) -> Figures:
    """How often the "weakest_link" touches the sentence, and how often it has the "lowest_effect" on the output."""
    rng = np.random.default_rng([seed, 3])
    cases = list(_planted([document.sentence_texts() for document in documents], rng))
    corpus = model.analyse(case.document for case in cases)
    links = zip(cases, link_strengths(model.model, corpus), strict=True)
    touched = [(case.place - strengths.argmin() in (0, 1), 2 / len(strengths)) for case, strengths in links]
    lowest = []
    for at in progress(rng.permutation(len(cases))[:_MOST_RESCORED], "Planting", unit="essay"):
        if can_explain((case := cases[at]).document.sentence_texts()):
            effects = sentence_effects(model, case.document, contexts[case.number], model.probed_outputs[0])[1]
            if not np.isnan(effects).any():
                is_lowest = effects == effects.min()
                lowest.append((is_lowest[case.place] / is_lowest.sum(), 1 / case.sentences))
    return {"weakest_link": _shares(touched), "lowest_effect": _shares(lowest)}


def _shares(rows: Sequence[tuple[float, float]]) -> Figures:
    found, chance = np.array(rows, float).reshape(-1, 2).T
    return mean_figures(found=found, chance=chance)


def _planted(essays: Sequence[Essay], rng: np.random.Generator) -> Iterator[_Planted]:
    """Between two of the essay's own. One that lacks a closing mark would run into a neighbour, and is left out."""
    for number, essay in enumerate(essays):
        slots = [(row, at) for row, paragraph in enumerate(essay) for at in range(1, len(paragraph) + 1)]
        if len(slots) >= _FEWEST_SENTENCES:
            foreign = list(chain(*essays[(number + 1 + int(rng.integers(len(essays) - 1))) % len(essays)]))
            row, at = slots[before := int(rng.integers(len(slots) - 1))]
            paragraph = [*essay[row][:at], foreign[int(rng.integers(len(foreign)))], *essay[row][at:]]
            planted = [*essay[:row], paragraph, *essay[row + 1 :]]
            if (document := Document(text_of(planted))).sentence_texts() == planted:
                yield _Planted(number, document, before + 1, len(slots) + 1)
