"""Which essays each stage of pre-training learns from, and which it is measured on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.corpus.arrays import Ints
from nea_disco.corpus.essays import read_essays
from nea_disco.errors import NeaDiscoError
from nea_disco.files import PathLike
from nea_disco.progress import log

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 500


@dataclass(frozen=True)
class Stage:
    """Essay numbers into the texts that all stages share. `source` names their files in messages."""

    name: str
    source: str
    essays: Ints


def read_stages(
    corpora: Sequence[PathLike], target: PathLike | None, exclude: Sequence[PathLike]
) -> tuple[list[str], list[Stage]]:
    """The distinct texts of all the files, and the stages over them. Texts are compared once cleaned."""
    excluded = {text for path in exclude for text in read_essays(path).texts}
    numbers: dict[str, int] = {}
    stages = []
    for name, paths in (("corpus", corpora), ("target", [] if target is None else [target])):
        if paths:
            source = ", ".join(map(str, paths))
            texts = [text for path in paths for text in read_essays(path).texts]
            kept = [numbers.setdefault(text, len(numbers)) for text in texts if text not in excluded]
            essays = np.unique(np.array(kept, np.int64))
            left_out = f"; {len(texts) - len(kept):,} left out by --exclude" if exclude else ""
            repeats = f"; {len(kept) - len(essays):,} repeated texts counted once" if len(essays) < len(kept) else ""
            log.info(f"{source}: {len(texts):,} essays{left_out}{repeats}.")
            if len(essays) < 2:
                raise NeaDiscoError(f"{source}: {len(essays)} distinct essays to use. Pre-training needs 2 or more.")
            stages.append(Stage(name, source, essays))
    return list(numbers), stages


def held_out_essays(stages: Sequence[Stage], corruptible: np.ndarray, seed: int) -> Ints:
    """The essays that no stage trains on: for each, a tenth of those that can be shuffled, and at most 500.

    They are chosen before any shuffle is made, so an essay and its twins are always on one side.
    """
    held_out = decided = np.zeros(0, np.int64)
    usable = [stage.essays[corruptible[:, stage.essays].any(axis=0)] for stage in stages]
    # Stages may share essays. The smaller chooses first, or the larger could take all that it has to train on.
    for essays in sorted(usable, key=len):
        wanted = int(np.clip(round(len(essays) * _HELD_OUT_SHARE), 1, _MOST_HELD_OUT))
        free = np.random.default_rng(seed).permutation(np.setdiff1d(essays, decided))
        held_out = np.union1d(held_out, free[: wanted - np.isin(essays, held_out).sum()])
        decided = np.union1d(decided, essays)
    return held_out
