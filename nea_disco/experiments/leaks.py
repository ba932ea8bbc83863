"""Essays that cannot fairly test a scorer, because it has learned from them or from their writers."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from nea_disco.config import System
from nea_disco.evaluation.evidence import TRAINED_ON
from nea_disco.features.corpus import Ints
from nea_disco.io.problems import Problems
from nea_disco.model_file.reading import holds_tagger, read_model
from nea_disco.scoring.scored import ScoredEssays


@dataclass(frozen=True)
class Leaks:
    """The essays whose scores were learned from, which no figure counts, and caveats on those that are left."""

    trained_on: Ints
    caveats: list[str]


def learned_by_taggers(systems: Iterable[System]) -> set[str]:
    """The hashes of the essays whose labels these systems' starting models learned from. An encoder has seen none."""
    paths = {path for system in systems for path in (system.encoder, system.pfe_tagger) if path}
    taggers = (read_model(path, "tagger") for path in paths if holds_tagger(path))
    return {one for tagger in taggers for one in tagger.training_essays}


def leaks_of(
    data: ScoredEssays, splits: Iterable[tuple[Ints, Ints]], learned: Collection[str], problems: Problems
) -> Leaks:
    """Each split is the essays that a scorer learns from, and those that measure it.

    The essays that it has seen, in the split or among those `learned` before, are added to the `problems`.
    """
    trained_on: list[int] = []
    related = 0
    for known, measured in splits:
        seen = {data.hashes[essay] for essay in known}
        is_seen = np.array([data.hashes[essay] in seen or data.hashes[essay] in learned for essay in measured], bool)
        trained_on += measured[is_seen].tolist()
        related += int(np.isin(data.clusters[measured[~is_seen]], data.clusters[known]).sum())
    for essay in sorted(trained_on):
        problems.unused(data.places[essay], data.ids[essay], TRAINED_ON)
    caveats = []
    if related:
        kin = (
            "a near-copy, a writer or a value of --rank-within"
            if data.families is not None
            else "a near-copy or a writer"
        )
        caveats.append(
            f"In the split that you gave, {related:,} test essays have {kin} among the training essays. "
            "The figures are too good for new writers. Use crossval with --folds 5 to measure on those."
        )
    return Leaks(np.array(trained_on, np.int64), caveats)
