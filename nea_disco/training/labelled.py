"""Essays with the labels that a tagger learns from, read and checked before any training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nea_disco.errors import InputError
from nea_disco.features.corpus import Corpus, Ints, analyse
from nea_disco.io.essays import Essays
from nea_disco.io.labels.origins import prompts_of, writers_of
from nea_disco.io.labels.rubric import Rubric, check_one_scale, groups_of, optional_scores, scales_of
from nea_disco.io.labels.spans import read_labels
from nea_disco.io.problems import Problems
from nea_disco.io.tables.table import Readable
from nea_disco.scoring.clusters import clusters_of
from nea_disco.text.document import Document
from nea_disco.text.elements import ARGUMENT_STRENGTH, EFFECTIVENESS, Element, mean_effectiveness, types_of
from nea_disco.text.hashes import essay_hash


@dataclass(frozen=True)
class LabelledEssays:
    """The essays of all the files, in one list. Each may lack any kind of label.

    `rated` elements have their effectiveness, and need not be the same as `elements`. `scores` are from 0 to 1, or NaN.
    """

    documents: list[Document]
    elements: list[list[Element]]
    rated: list[list[Element]]
    scores: dict[str, np.ndarray]
    ids: Sequence[str] = ()
    places: Sequence[str] = ()
    writers: list[str] | None = None

    @cached_property
    def types(self) -> list[str]:
        return types_of(self.elements)

    @cached_property
    def corpus(self) -> Corpus:
        return analyse(self.documents)

    @cached_property
    def hashes(self) -> list[str]:
        return [essay_hash(document.text) for document in self.documents]

    @cached_property
    def clusters(self) -> Ints:
        return clusters_of(self.corpus, self.hashes, self.writers)


def labelled_essays(
    files: Sequence[Essays],
    spans: Readable,
    effectiveness: "Readable | None",
    rubric: Rubric | None,
    problems: Problems,
) -> tuple[LabelledEssays, list[Ints]]:
    """Also gives, for each file, the numbers of its essays that have some label."""
    files = [essays.usable(problems) for essays in files]
    ids = [name for essays in files for name in essays.ids]
    places = _places(files)
    documents = [document for essays in files for document in essays.documents]
    elements, rated = read_labels(spans, effectiveness, ids, [document.raw for document in documents], problems)
    strengths = (np.array(list(map(mean_effectiveness, rated))) - 1) / (len(EFFECTIVENESS) - 1)
    scores = _unit_scores(files, rubric, problems) if rubric else {}
    if any(rated):
        scores.setdefault(ARGUMENT_STRENGTH, strengths)
    is_labelled = np.any(
        [list(map(bool, elements)), *(~np.isnan(column) for column in [strengths, *scores.values()])], 0
    )
    for essay in np.flatnonzero(~is_labelled):
        problems.unused(places[essay], ids[essay], "no span and no score")
    file_of = np.repeat(np.arange(len(files)), [len(essays.ids) for essays in files])
    numbers = [np.flatnonzero(is_labelled & (file_of == file)) for file in range(len(files))]
    for essays, own in zip(files, numbers, strict=True):
        if not any(elements[essay] for essay in own):
            raise InputError(f"{spans}: no span is of an essay in {essays.table.path}.")
    return LabelledEssays(
        documents, elements, rated, scores, ids=ids, places=places, writers=writers_of(files)
    ), numbers


def _places(files: Sequence[Essays]) -> list[str]:
    return [essays.place(essay) for essays in files for essay in range(len(essays.ids))]


def _unit_scores(files: Sequence[Essays], rubric: Rubric, problems: Problems) -> dict[str, np.ndarray]:
    column = rubric.scale_column(files[0])
    scores = optional_scores(files, rubric, problems)
    groups = np.array([group for essays in files for group in groups_of(essays, column)])
    check_one_scale(files[0], rubric, scores, prompts_of(files))
    scales = scales_of(scores, groups, rubric.declared(groups, column))
    for trait, by_group in scales.by_trait.items():
        if any(scale.low == scale.high for scale in by_group.values()):
            raise InputError(f'{files[0].table.path}: the scores in column "{trait}" are all the same. Leave it out.')
    return dict(zip(rubric.names, scales.to_unit(scores, groups).T, strict=True))
