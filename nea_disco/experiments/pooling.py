"""Reading the scored essays of several files as one training set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nea_disco.config import PathLike, System
from nea_disco.errors import InputError
from nea_disco.features.corpus import Ints
from nea_disco.io.essays import Layout, read_essays
from nea_disco.io.labels.mixed_scales import mixed_scales
from nea_disco.io.labels.rubric import Rubric
from nea_disco.io.pool import Paths, Pool, distinct_paths
from nea_disco.io.problems import Problems
from nea_disco.progress import log
from nea_disco.scoring.scored import ScoredEssays, scored_essays


def read_pooled(
    paths: Paths,
    rubric: Rubric,
    layout: Layout,
    *,
    problems: Problems,
    others: Sequence[PathLike] = (),
    systems: Sequence[System] = (),
    subgroups: Sequence[str] = (),
) -> tuple[ScoredEssays, Pool, list[Ints]]:
    """The essays of the `paths` come first, and are the pool. Also gives the numbers of the `others`' essays."""
    pooled = distinct_paths(paths)
    files = [read_essays(path, layout) for path in (*pooled, *others)]
    Pool(files[: len(pooled)]).check_join()
    data, kept, numbers = scored_essays(files, rubric, problems, systems, subgroups)
    pool = Pool(kept[: len(pooled)])
    data = replace(data, source=pool.source, name=", ".join(pool.names), ids=pool.ids + data.ids[len(pool.ids) :])
    if len(pooled) > 1:
        _check_one_scale(data, pool, rubric)
        _note_shared_essays(data, numbers[: len(pooled)])
    return data, pool, numbers[len(pooled) :]


def _check_one_scale(data: ScoredEssays, pool: Pool, rubric: Rubric) -> None:
    """Stop if the files plainly have different scales. A scorer would learn only to tell the files apart."""
    if not rubric.leaves_scales_open or data.declared.column:
        return
    names = np.repeat(np.array(pool.names, object), [len(essays.ids) for essays in pool.files])
    for trait, scores in zip(rubric.names, data.scores[: len(names)].T, strict=True):
        if mixed_scales([trait], scores[:, None], names):
            by_file = {name: scores[(names == name) & ~np.isnan(scores)] for name in pool.names}
            spans = [f"from {own.min():g} to {own.max():g} in {name}" for name, own in by_file.items() if len(own)]
            raise InputError(
                f'The scores for "{trait}" run {" and ".join(spans)}, so their scales seem to differ.',
                "Name a column that tells the scales apart as --scale-by, or give the one that they share as --scale.",
            )


def _note_shared_essays(data: ScoredEssays, files: Sequence[Ints]) -> None:
    counts = Counter(key for essays in files for key in {data.hashes[essay] for essay in essays})
    shared = sum(count > 1 for count in counts.values())
    if shared:
        log.warning(f"{shared:,} essays are in more than one file. Each copy counts, and all stay in the same fold.")
