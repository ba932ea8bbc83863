"""The scored essays of a run: training, development and test, read and checked before any training."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nea_disco.corpus.arrays import Ints, offsets_of
from nea_disco.corpus.scales import ONE_GROUP, Scales
from nea_disco.errors import NeaDiscoError
from nea_disco.files import PathLike
from nea_disco.progress import log
from nea_disco.reading.corpora import read_folds
from nea_disco.reading.essays import Essays, Layout, read_essays
from nea_disco.reading.joins import id_key
from nea_disco.reading.problems import Problems
from nea_disco.reading.ratings import padded
from nea_disco.reading.rubric import Rubric, groups_of, rated_files, scales_of
from nea_disco.settings import ScorerSettings


@dataclass(frozen=True)
class ScorerJob:
    """What the user asks of `train-scorer`. With `folds`, the test essays are those of `fold`."""

    essays: PathLike
    rubric: Rubric
    layout: Layout = field(default_factory=Layout)
    skip_bad_rows: bool = False
    dev: PathLike | None = None
    test: PathLike | None = None
    folds: PathLike | None = None
    fold: int | None = None
    encoder: PathLike | None = None
    embeddings: PathLike | None = None
    freeze_encoder: bool = False
    pfe: bool = False
    prompt_encoder: bool = False


@dataclass(frozen=True)
class ScoredEssays:
    """All the files' essays in one list. `prompts` is None unless the scorer uses them. A missing score is NaN.

    `scales` are the scorer's. `test_scales` differ only where an inferred scale had to widen to hold a test score.
    """

    ids: list[str]
    texts: list[str]
    prompts: list[str] | None
    groups: np.ndarray
    scores: np.ndarray
    ratings: list[np.ndarray]
    scales: Scales
    test_scales: Scales
    train: Ints
    dev: Ints
    test: Ints
    problems: Problems


def read_scored(job: ScorerJob, settings: ScorerSettings, seed: int) -> ScoredEssays:
    if (job.folds is None) != (job.fold is None) or (job.folds and job.test):
        raise NeaDiscoError("--folds and --fold go together, and take the place of --test.")
    paths, problems = (job.essays, job.dev, job.test), Problems(job.skip_bad_rows)
    rated = rated_files([read_essays(path, job.layout) for path in paths if path], job.rubric, problems)
    files = [file.essays for file in rated]
    texts, scores = [text for essays in files for text in essays.texts], np.concatenate([file.scores for file in rated])
    for trait, columns in zip(job.rubric.names, rated[0].columns, strict=True):
        if '", "' in columns:
            log.info(f"{trait}: the {job.rubric.combine} of {columns}.")

    sizes = iter(len(essays.ids) for essays in files)
    train, dev, test = np.split(np.arange(len(texts)), offsets_of([next(sizes) if path else 0 for path in paths])[1:3])
    if job.folds:
        train, test = _by_fold(files[0], job.folds, job.fold, problems)
    if job.dev is None:
        size = int(np.clip(round(len(train) * settings.dev_share), 1, settings.most_dev_essays))
        dev, train = map(np.sort, np.split(np.random.default_rng(seed).permutation(train), [size]))
    if len(train) < 2:
        raise NeaDiscoError(
            f"{job.essays}: too few essays. A scorer needs 2 to train on and 1 for development, at the least."
        )
    learned = {texts[essay] for essay in train}
    for path, essays in ((job.dev, dev), (job.test or job.folds, test)):
        if path and (shared := sum(texts[essay] in learned for essay in essays)):
            log.warning(f"{path}: {shared:,} essays are also training essays, so its figures will be too good.")

    column = job.rubric.scale_column(files[0])
    groups = np.array([group for essays in files for group in groups_of(essays, column)])
    known = np.r_[train, dev]
    scales, widened = (scales_of(scores[at], groups[at], job.rubric, column) for at in (known, np.r_[known, test]))
    _check_scales(job, scales, widened, scores[train])
    if len(set(groups)) == 1:
        scales, widened, groups = scales.as_one(), widened.as_one(), np.full(len(groups), ONE_GROUP)
    ratings = [padded([row for file in rated for row in file.ratings[trait]]) for trait in range(scores.shape[1])]
    ids = [name for essays in files for name in essays.ids]
    prompts = _prompts(job, files)
    return ScoredEssays(ids, texts, prompts, groups, scores, ratings, scales, widened, train, dev, test, problems)


def _prompts(job: ScorerJob, files: Sequence[Essays]) -> list[str] | None:
    if job.prompt_encoder or (job.pfe and all(files[0].prompts())):
        needed_by = "--prompt-encoder" if job.prompt_encoder else f"--pfe, since {job.essays} has prompts,"
        return [prompt for essays in files for prompt in essays.prompts(needed_by)]
    if job.pfe and any(files[0].prompts()):
        log.warning(f"{job.essays}: some essays have no prompt, so the paragraph labels use none.")
    return None


def _by_fold(essays: Essays, path: PathLike, wanted: int | None, problems: Problems) -> tuple[Ints, Ints]:
    """The essays of the other folds, and those of the wanted one."""
    folds = {id_key(name): fold for name, fold in read_folds(path).items()}
    own = np.array([folds.get(id_key(name), -1) for name in essays.ids])
    if wanted not in own:
        found = ", ".join(map(str, sorted(set(own.tolist()) - {-1}))) or "none"
        raise NeaDiscoError(f"{path}: no scored essay is in fold {wanted}. The folds that have some: {found}.")
    for essay in np.flatnonzero(own < 0).tolist():
        problems.unused(essays.place(essay), essays.ids[essay], f"in no fold of {path}")
    for name in sorted(set(folds) - set(map(id_key, essays.ids))):
        problems.unused(str(path), name, "no scored essay has this id")
    return np.flatnonzero((own >= 0) & (own != wanted)), np.flatnonzero(own == wanted)


def _check_scales(job: ScorerJob, scales: Scales, widened: Scales, training_scores: np.ndarray) -> None:
    """No test score may shape the scorer's `scales`. `widened` hold the test scores too."""
    for (trait, own), scores in zip(scales.by_trait.items(), training_scores.T, strict=True):
        if np.sum(~np.isnan(scores)) < 2:
            raise NeaDiscoError(f'{job.essays}: fewer than 2 training essays have a score for "{trait}".')
        for group in widened.by_trait[trait]:
            where = f' where {scales.column} is "{group}"' if scales.column else ""
            if group not in own:
                raise NeaDiscoError(f'{job.essays}: no essay has a score for "{trait}"{where}, but a test essay has.')
            if own[group].low == own[group].high:
                raise NeaDiscoError(
                    f'{job.essays}: every score in column "{trait}" is {own[group].low:g}{where}. '
                    "Give essays whose scores differ."
                )
        if not job.rubric.scales:
            log.info(f"{trait}: taking the scale to be {scales.described(trait)}. Give --scale if it is another.")
            if widened.by_trait[trait] != own:
                log.warning(f'"{trait}" has test scores off that scale; measuring on {widened.described(trait)}.')
