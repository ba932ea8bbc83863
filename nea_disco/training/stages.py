"""Which essays each stage of pre-training learns from, and which it is measured on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain

import numpy as np

from nea_disco.config import PathLike
from nea_disco.data.corpus import NO_ESSAYS, Corpus, Ints, analyse
from nea_disco.errors import InputError
from nea_disco.io.essays import Layout, essay_documents
from nea_disco.io.problems import Problems
from nea_disco.progress import log
from nea_disco.text.document import Document

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 500

Paths = Sequence[PathLike]


@dataclass(frozen=True)
class Stage:
    """Essay numbers into the corpus that all stages share. `source` names their files in messages."""

    name: str
    source: str
    essays: Ints


def read_stages(
    corpora: Paths, target: PathLike | None, exclude: Paths, layout: Layout, problems: Problems
) -> tuple[Corpus, list[Stage]]:
    """The distinct essays of all the files, and the stages over them. Texts are compared once cleaned, and not kept."""
    excluded = set(map(_digest, essay_documents(exclude, layout, Problems(skip=problems.skip))))
    numbers: dict[bytes, int] = {}
    stages: list[Stage] = []

    def unseen(name: str, paths: Paths) -> Iterator[Document]:
        source, kept, left_out = ", ".join(map(str, paths)), [], 0
        for document in essay_documents(paths, layout, problems):
            if (digest := _digest(document)) in excluded:
                left_out += 1
                continue
            if digest not in numbers:
                yield document
            kept.append(numbers.setdefault(digest, len(numbers)))
        essays = np.unique(np.array(kept, np.int64))
        exclusions = f"; {left_out:,} left out by --exclude" if exclude else ""
        repeats = f"; {len(kept) - len(essays):,} repeated texts counted once" if len(essays) < len(kept) else ""
        log.info(f"{source}: {len(kept) + left_out:,} essays{exclusions}{repeats}.")
        if len(essays) < 2:
            raise InputError(f"{source}: {len(essays)} distinct essays to use. Pre-training needs 2 or more.")
        stages.append(Stage(name, source, essays))

    corpus = analyse(chain(unseen("corpus", corpora), () if target is None else unseen("target", [target])))
    return corpus, stages


def _digest(document: Document) -> bytes:
    return blake2b(document.text.encode(), digest_size=16).digest()


def held_out_essays(stages: Sequence[Stage], corruptible: np.ndarray, seed: int) -> Ints:
    """The essays that no stage trains on: for each, a tenth of those that can be shuffled, and at most 500.

    They are chosen before any shuffle is made, so an essay and its negatives are always on one side.
    """
    held_out = decided = NO_ESSAYS
    usable = [stage.essays[corruptible[:, stage.essays].any(axis=0)] for stage in stages]
    # Stages may share essays. The smaller chooses first, or the larger could take all that it has to train on.
    for essays in sorted(usable, key=len):
        wanted = int(np.clip(round(len(essays) * _HELD_OUT_SHARE), 1, _MOST_HELD_OUT))
        free = np.random.default_rng(seed).permutation(np.setdiff1d(essays, decided))
        held_out = np.union1d(held_out, free[: wanted - np.isin(essays, held_out).sum()])
        decided = np.union1d(decided, essays)
    return held_out
