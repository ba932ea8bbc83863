"""Folds of scored essays: drawn at random, read from files, or one a prompt. No score has a say in them."""

from dataclasses import dataclass, replace

import numpy as np

from nea_disco.config import PathLike, ScorerConfig
from nea_disco.errors import InputError
from nea_disco.features.corpus import NO_ESSAYS, Ints
from nea_disco.io.essays import Essays
from nea_disco.io.labels import scales
from nea_disco.io.labels.folds import all_ids, read_folds
from nea_disco.io.pool import Pool
from nea_disco.io.problems import Problems
from nea_disco.io.tables import joins
from nea_disco.io.tables.names import PROMPT_ID
from nea_disco.progress import log
from nea_disco.scoring.clusters import balanced_folds, first_clusters, first_places
from nea_disco.scoring.scored import ScoredEssays, Split, split_of


@dataclass(frozen=True)
class Fold:
    """Essay numbers, in order. `dev` is empty unless the user has named those essays."""

    name: str
    train: Ints
    dev: Ints
    test: Ints

    @property
    def known(self) -> Ints:
        return np.union1d(self.train, self.dev)


def random_folds(data: ScoredEssays, count: int, seed: int) -> list[Fold]:
    """Each cluster goes whole to the fold that is smallest so far, and each scale's group is dealt out evenly."""
    sizes = np.bincount(data.clusters)
    clusters = np.random.default_rng(seed).permutation(np.unique(data.clusters))
    if count > len(clusters):
        found = f"{len(clusters):,} different essays cannot fill {count:,} folds"
        raise InputError(f"{data.source}: {found}. {_kept_together(data)}", "Give fewer folds, or more essays.")
    clusters = clusters[np.argsort(-sizes[clusters], kind="stable")]
    clusters = clusters[np.argsort(data.groups[clusters], kind="stable")]
    return _each_left_out((balanced_folds(data.clusters, clusters, count) + 1).astype(str))


def _kept_together(data: ScoredEssays) -> str:
    said = "Near-copies count as one"
    if data.families is not None:
        said += ", as do texts that share a value of --rank-within"
    if data.writers and any(data.writers):
        said += ", as do one writer's essays"
    return f"{said}."


def prompt_folds(data: ScoredEssays, essays: Pool) -> list[Fold]:
    """A prompt is known by its scale's column, its id or its text: the first that all the files have."""
    cells = data.groups.tolist() if data.declared.column else _prompt_cells(essays)
    prompts = np.array([" ".join(cell.split()) for cell in cells], object)
    if "" in prompts:
        raise InputError(f"{essays.place(list(prompts).index(''))}: this essay names no prompt. Fill it in.")
    if len(set(prompts)) < 2:
        raise InputError(f"{data.source}: all the essays are of one prompt, so none can be left out. Use --folds 5.")
    folds = _each_left_out(prompts)
    if max(len(fold.name) for fold in folds) <= 40:
        return folds
    return [replace(fold, name=f"{at}: {fold.name[:36]}") for at, fold in enumerate(folds, 1)]


def _prompt_cells(essays: Pool) -> list[str]:
    columns = [file.find(PROMPT_ID) or [] for file in essays.files]
    if not all(columns):
        columns = [file.prompts("--folds prompt") for file in essays.files]
    return [cell for cells in columns for cell in cells]


def _each_left_out(labels: np.ndarray) -> list[Fold]:
    names = scales.in_order(labels)
    return [Fold(name, np.flatnonzero(labels != name), NO_ESSAYS, np.flatnonzero(labels == name)) for name in names]


def folds_of_files(essays: Essays | Pool, path: PathLike, problems: Problems) -> list[Fold]:
    """Those that test some essay."""
    listed = read_folds(path)
    ids = [joins.id_key(name) for name in essays.ids]
    known = all_ids(listed)
    for essay, name in enumerate(ids):
        if name not in known:
            problems.unused(essays.place(essay), essays.ids[essay], f"in no fold of {path}")
    for name in sorted(known - set(ids)):
        problems.unused(str(path), name, "no scored essay has this id")
    folds = []
    for number, fold in listed.items():
        train, dev, test = (np.flatnonzero([name in part for name in ids]) for part in fold.parts)
        folds.append(Fold(str(number), train, dev, test))
    empty = [fold.name for fold in folds if not len(fold.test)]
    if empty:
        if len(empty) == len(folds):
            raise InputError(f'{path}: no scored essay is in any fold. Its ids must be like "{essays.ids[0]}".')
        log.warning(f"{path}: no scored essay is tested in fold {', '.join(empty)}.")
    return [fold for fold in folds if len(fold.test)]


def split_fold(data: ScoredEssays, fold: Fold, config: ScorerConfig, seed: int, size: int | None = None) -> Split:
    """With development essays out of the training ones, unless the fold names some. The fit leaves those alone.

    With a `size`, only so many scored essays serve for both. A smaller size's essays are among a larger one's.
    """
    train = fold.train
    dev = fold.dev
    where = f", fold {fold.name}" if fold.name else ""
    if size is not None:
        train = np.sort(_mixed(data, fold.known, np.random.default_rng([seed, 1]))[:size])
        dev = NO_ESSAYS
        where += f", with {size:,} scored essays"
    is_drawn = not len(dev)
    if is_drawn:
        count = int(np.clip(round(len(train) * config.dev_share), 1, config.most_dev_essays))
        dev = np.sort(first_clusters(_mixed(data, train, np.random.default_rng(seed)), data.clusters, count))
        if len(dev) == len(train) > 1:
            fault = "the essays are all of one writer, or near-copies, so none can be held back for development"
            raise InputError(f"{data.source}{where}: {fault}. {_kept_together(data)} Give more essays.")
        train = np.setdiff1d(train, dev)
    split = split_of(data, train, dev, fold.test, where)
    return replace(split, fits_dev=is_drawn and config.trained_head is None)


def _mixed(data: ScoredEssays, essays: Ints, rng: np.random.Generator) -> Ints:
    """In a random order, with each cluster together. Any beginning holds each scale's group in proportion."""
    essays = rng.permutation(essays)
    places = np.zeros(len(essays))
    groups = data.groups[essays]
    for group, count in zip(*np.unique(groups, return_counts=True), strict=True):
        places[groups == group] = (np.arange(count) + 0.5) / count
    firsts = first_places(data.clusters[essays].tolist())
    return essays[np.lexsort([firsts, places[firsts]])]
