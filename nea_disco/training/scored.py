"""The scored essays of a run: training, development and test, read and checked before any training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nea_disco.corpus.arrays import Ints, offsets_of
from nea_disco.corpus.essays import read_essays
from nea_disco.corpus.scales import Scale, inferred_scale, read_scores
from nea_disco.errors import NeaDiscoError
from nea_disco.files import PathLike
from nea_disco.progress import log
from nea_disco.settings import ScorerSettings


@dataclass(frozen=True)
class ScorerJob:
    """What the user asks of `train-scorer`. `scales` has one entry, one a trait, or none if they are to be inferred."""

    essays: PathLike
    traits: Sequence[str]
    scales: Sequence[Scale] = ()
    dev: PathLike | None = None
    test: PathLike | None = None
    encoder: PathLike | None = None
    embeddings: PathLike | None = None
    freeze_encoder: bool = False
    pfe: bool = False
    prompt_encoder: bool = False


@dataclass(frozen=True)
class ScoredEssays:
    """All the files' essays in one list, with the test essays last. `prompts` is None unless the scorer uses them.

    `scales` are the scorer's. `test_scales` differ only where an inferred scale had to widen to hold a test score.
    """

    ids: list[str]
    texts: list[str]
    prompts: list[str] | None
    scores: np.ndarray
    scales: dict[str, Scale]
    test_scales: dict[str, Scale]
    train: Ints
    dev: Ints
    test: Ints


def read_scored(job: ScorerJob, settings: ScorerSettings, seed: int) -> ScoredEssays:
    if taken := {"essay_id", "flags"}.intersection(job.traits):
        raise NeaDiscoError(f'--score "{taken.pop()}": the output has a column of that name already. Rename the trait.')
    if len(job.scales) not in (0, 1, len(job.traits)):
        raise NeaDiscoError(
            f"--scale gives {len(job.scales)} scales for {len(job.traits)} traits. Give one, or one a trait."
        )
    given = list(job.scales) * len(job.traits) if len(job.scales) == 1 else list(job.scales)
    paths = (job.essays, job.dev, job.test)
    slots = [None if path is None else read_essays(path) for path in paths]
    files = [essays for essays in slots if essays]
    scores = np.concatenate([read_scores(essays.table, job.traits, given) for essays in files])
    texts = [text for essays in files for text in essays.texts]

    prompts = None
    if job.prompt_encoder or (job.pfe and all(files[0].prompts())):
        needed_by = "--prompt-encoder" if job.prompt_encoder else f"--pfe, since {job.essays} has prompts,"
        prompts = [prompt for essays in files for prompt in essays.prompts(needed_by)]
    elif job.pfe and any(files[0].prompts()):
        log.warning(f"{job.essays}: some essays have no prompt, so the paragraph labels use none.")

    bounds = offsets_of([len(essays.texts) if essays else 0 for essays in slots])
    train, dev, test = np.split(np.arange(len(texts)), bounds[1:3])
    if job.dev is None:
        size = int(np.clip(round(len(train) * settings.dev_share), 1, settings.most_dev_essays))
        dev, train = map(np.sort, np.split(np.random.default_rng(seed).permutation(train), [size]))
    if len(train) < 2:
        raise NeaDiscoError(
            f"{job.essays}: too few essays. A scorer needs 2 to train on and 1 for development, at the least."
        )
    learned = {texts[essay] for essay in train}
    for path, essays in ((job.dev, dev), (job.test, test)):
        if path and (shared := sum(texts[essay] in learned for essay in essays)):
            log.warning(f"{path}: {shared:,} essays are also training essays, so its figures will be too good.")

    scales = dict(zip(job.traits, given, strict=False))
    test_scales = dict(scales)
    for trait, column in zip(job.traits, scores.T, strict=True):
        if not given:
            scales[trait], test_scales[trait] = _inferred(job, trait, column, known=int(bounds[2]))
    ids = [name for essays in files for name in essays.ids]
    return ScoredEssays(ids, texts, prompts, scores, scales, test_scales, train, dev, test)


def _inferred(job: ScorerJob, trait: str, scores: np.ndarray, known: int) -> tuple[Scale, Scale]:
    """The scale of the first `known` scores, which no test score may shape, and the scale of them all."""
    scale, widened = inferred_scale(scores[:known]), inferred_scale(scores)
    if scale.low == scale.high:
        raise NeaDiscoError(
            f'{job.essays}: every score in column "{trait}" is {scale.low:g}. Give essays whose scores differ.'
        )
    log.info(f"{trait}: taking the scale to be {scale}. Give --scale LOW:HIGH:STEP if it is another.")
    if widened != scale:
        log.warning(f'{job.test}: column "{trait}" has scores off the training scale {scale}; measuring on {widened}.')
    return scale, widened
