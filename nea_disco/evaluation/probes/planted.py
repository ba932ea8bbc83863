"""Whether `explain` points at a sentence of another essay that has been planted in one."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nea_disco.evaluation.findings import Figures, mean_figures
from nea_disco.evaluation.probes.links import link_strengths
from nea_disco.evaluation.probes.passages import outputs_of, passages_of, without
from nea_disco.scoring.attacks.text import Essay, text_of
from nea_disco.scoring.predictor import Context, Predictor
from nea_disco.text.document import Document

_FEWEST_SENTENCES = 4
# Each of these may be scored once for each of its sentences.
_MOST_RESCORED = 200


class _Planted(NamedTuple):
    """An essay with a foreign sentence at this `place` among its sentences."""

    essay: Essay
    document: Document
    context: Context
    place: int

    def passages(self) -> list[range]:
        """The foreign sentence's first. The rest follow from short to long, since a short one adds least."""
        lengths = [len(sentence) for sentence in chain(*self.essay)]
        return sorted(passages_of(self.essay), key=lambda own: (self.place not in own, sum(lengths[at] for at in own)))


def planted_figures(model: Predictor, documents: Sequence[Document], contexts: Sequence[Context], seed: int) -> Figures:
    """How often the "weakest_link" touches the sentence, and how often it has the "lowest_effect" on the output."""
    rng = np.random.default_rng([seed, 3])
    cases = list(_planted([document.sentence_texts() for document in documents], contexts, rng))
    corpus = model.analyse(case.document for case in cases)
    links = zip(cases, link_strengths(model.model, corpus), strict=True)
    touched = [(case.place - strengths.argmin() in (0, 1), 2 / len(strengths)) for case, strengths in links]
    rescored = [cases[at] for at in rng.permutation(len(cases))[:_MOST_RESCORED]]
    return {"weakest_link": _shares(touched), "lowest_effect": _shares(_lowest_effects(model, rescored))}


def _lowest_effects(model: Predictor, cases: Sequence[_Planted]) -> list[tuple[float, float]]:
    """For each essay: whether it scores highest without the foreign sentence, and the chance of that. Ties share.

    Its passages are left out in rounds of growing size, until one of them proves to have the lower effect.
    """
    passages = [case.passages() for case in cases]
    outputs = [list[float]() for _ in cases]
    undecided = list(range(len(cases)))
    done = 0
    while undecided:
        size = max(done // 2, 2)
        trials = [(at, passage) for at in undecided for passage in passages[at][done : done + size]]
        documents = (without(cases[at].essay, passage) for at, passage in trials)
        found = outputs_of(model, documents, [cases[at].context for at, _ in trials], model.probed_outputs[0])
        for (at, _), output in zip(trials, found, strict=True):
            outputs[at].append(output)
        done += size
        undecided = [at for at in undecided if done < len(passages[at]) and outputs[at][0] == max(outputs[at])]
    scored = [(own, len(every)) for own, every in zip(outputs, passages, strict=True) if not np.isnan(own).any()]
    return [((own[0] == max(own)) / own.count(max(own)), 1 / count) for own, count in scored]


def _shares(rows: Sequence[tuple[float, float]]) -> Figures:
    found, chance = np.array(rows, float).reshape(-1, 2).T
    return mean_figures(found=found, chance=chance)


def _planted(essays: Sequence[Essay], contexts: Sequence[Context], rng: np.random.Generator) -> Iterator[_Planted]:
    """Between two of the essay's own. One that lacks a closing mark would run into a neighbour, and is left out."""
    for number, essay in enumerate(essays):
        slots = [(row, at) for row, paragraph in enumerate(essay) for at in range(1, len(paragraph) + 1)]
        if len(slots) >= _FEWEST_SENTENCES:
            foreign = list(chain(*essays[(number + 1 + int(rng.integers(len(essays) - 1))) % len(essays)]))
            before = int(rng.integers(len(slots) - 1))
            row, at = slots[before]
            paragraph = [*essay[row][:at], foreign[int(rng.integers(len(foreign)))], *essay[row][at:]]
            planted = [*essay[:row], paragraph, *essay[row + 1 :]]
            document = Document(text_of(planted))
            if document.sentence_texts() == planted:
                yield _Planted(planted, document, contexts[number], place=before + 1)
