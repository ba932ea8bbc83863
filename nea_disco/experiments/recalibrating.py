"""Recalibrating a trained scorer on fresh scores from raters, and measuring what that gains out of fold."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nea_disco.errors import InputError
from nea_disco.evaluation.bootstrap import Sample
from nea_disco.evaluation.comparison import grade_measures, paired
from nea_disco.evaluation.findings import Figures, figures_of
from nea_disco.evaluation.study import Measures
from nea_disco.experiments import marks
from nea_disco.features.corpus import Ints
from nea_disco.io.essays import Essays
from nea_disco.io.labels.rubric import Rubric, scales_of
from nea_disco.io.labels.scales import Scale, Scales, in_order
from nea_disco.io.problems import Problems
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.progress import log
from nea_disco.scoring.calibration.ranges import FEWEST_ESSAYS, ranges_of
from nea_disco.scoring.calibration.recalibration import recalibrated, with_scale
from nea_disco.scoring.calibration.rescaling import as_score_type
from nea_disco.scoring.clusters import balanced_folds
from nea_disco.scoring.predictor import Prediction, ScorerPredictor
from nea_disco.text.hashes import essay_hash

_FOLDS = 10
_FEWEST_TO_RESCALE = 10
_OFF_SCALE_ADVICE = "If the raters used another scale, give it as --scale."


class Recalibration(NamedTuple):
    """`gains` are the paired figures of each trait and scale, under a title for each."""

    model: ModelFile
    gains: list[tuple[str, Figures]]


@dataclass(frozen=True)
class _Part:
    """The essays that calibrate one trait on one scale, and the raters' scores of them."""

    trait: str
    group: str
    scale: Scale
    essays: Ints
    human: np.ndarray

    @property
    def title(self) -> str:
        return _title(self.trait, self.group)


def recalibrate(scorer: ScorerPredictor, essays: Essays, rubric: Rubric, problems: Problems) -> Recalibration:
    """The scorer with its rescaling and ranges fitted to these essays. Other traits and scales stay as they are."""
    traits = marks.traits_of(rubric, scorer.outputs)
    human = marks.raters_scores(essays, rubric, scorer.spec.scales, problems)
    human[_trained_on(scorer.model, essays)] = np.nan
    is_used = ~np.isnan(human).all(axis=1)
    essays = essays.only(np.flatnonzero(is_used).tolist())
    clusters = marks.clusters_in(essays)
    parts = list(_parts(scorer, essays, rubric, dict(zip(traits, human[is_used].T, strict=True)), clusters))
    if not parts:
        fault = f"recalibrating needs scores for {_FEWEST_TO_RESCALE} different essays that are new to the scorer"
        raise InputError(f"{essays.table.path}: {fault}.", "Give more essays; 100 is a good number.")

    spec = scorer.spec
    for part in parts:
        spec = with_scale(spec, part.trait, part.group, part.scale)
    predictions = scorer.with_spec(spec).predict(essays.documents, scorer.contexts(essays))
    prompts = scorer.model.prompts
    gains = []
    for part in parts:
        own = [predictions[essay] for essay in part.essays]
        raw = np.array([prediction.scores[part.trait] for prediction in own])
        _warn_of_disorder(part, raw)
        gains.append((part.title, _gain(spec, part, own, raw=raw, clusters=clusters[part.essays])))
        spec = recalibrated(spec, part.trait, part.group, human=part.human, raw=raw)
        names = (name for prediction in own for name in (prediction.prompt, prediction.prompt_id))
        prompts = prompts and prompts.recalibrated_for(part.trait, names)
    used = {essay_hash(essays.texts[essay]) for part in parts for essay in part.essays}
    model = replace(scorer.model, prompts=prompts, calibration_essays=scorer.model.calibration_essays | used)
    return Recalibration(model.with_calibration(spec), gains)


def _trained_on(model: ModelFile, essays: Essays) -> np.ndarray:
    """A scorer's errors on its own training essays are too small to calibrate it."""
    if not model.training_essays:
        log.warning(f"the scorer {marks.UNKNOWN_TRAINING}")
    is_seen = np.array(list(map(model.was_trained_on, essays.texts)))
    if is_seen.all():
        fault = "the scorer was trained on every one of these essays, so its errors on them are too small to go by"
        raise InputError(f"{essays.table.path}: {fault}.", "Give essays that it has not seen, or train a new scorer.")
    if is_seen.any():
        log.warning(f"the scorer was trained on {is_seen.sum():,} of these essays, so only the others are used.")
    return is_seen


def _parts(
    scorer: ScorerPredictor, essays: Essays, rubric: Rubric, human: Mapping[str, np.ndarray], clusters: Ints
) -> Iterator[_Part]:
    """Each has the scale that the user gave, or else the scorer's, or else the one that its scores show."""
    own = scorer.spec.scales
    groups = np.array(scorer.groups_of(essays))
    for number, (trait, scores) in enumerate(human.items()):
        for group in in_order(groups[~np.isnan(scores)]):
            rows = np.flatnonzero((groups == group) & ~np.isnan(scores))
            title = _title(trait, group)
            if len(set(clusters[rows])) < _FEWEST_TO_RESCALE:
                log.warning(f"{title}: too few different essays have a score, so it is left as it is.")
                continue
            if np.ptp(scores[rows]) == 0:
                fault = f"every score for {title} is {scores[rows[0]]:g}"
                raise InputError(f"{essays.table.path}: {fault}.", "Check --score.")
            if len(rows) < FEWEST_ESSAYS:
                log.warning(f"{title}: with under {FEWEST_ESSAYS} essays the calibration is rough, and has no ranges.")
            scale = rubric.known_scale(number, own.column, group) or own.by_trait[trait].get(group)
            # All the prompts share a trait's levels.
            scale = scale or own.labelled.get(trait)
            if scale is None:
                scale = scales_of(scores[rows, None], groups[rows], Scales({trait: {}})).by_trait[trait][group]
                flag = shlex.quote(f"{group}=LOW:HIGH:STEP")
                log.info(f"{title}: taking the scale to be {scale}. Give --scale {flag} if it is another.")
            marks.check_on_scale(essays.table.path, trait, scores, groups, {group: scale}, _OFF_SCALE_ADVICE)
            yield _Part(trait, group, scale, rows, scores[rows])


def _warn_of_disorder(part: _Part, raw: np.ndarray) -> None:
    """Matching the raters' mean lowers the errors even then, which would pass for a gain."""
    if np.cov(part.human, raw)[0, 1] <= 0:
        log.warning(
            f"the scorer's scores for {part.title} do not rise with the raters', and recalibrating cannot mend that. "
            "Check that --score names the right column, and that a higher score is a better one."
        )


def _title(trait: str, group: str) -> str:
    return f"{trait}, prompt {group}" if group else trait


def _gain(
    spec: ScorerSpec, part: _Part, predictions: Sequence[Prediction], *, raw: np.ndarray, clusters: Ints
) -> Figures:
    """The scorer as it is, against calibrations that were each fitted without the essay that they score."""
    sample = Sample.of_clusters(clusters)

    def measures(scaled: np.ndarray, ranges: np.ndarray) -> Measures:
        low, high = ranges.T
        _, coverage = sample.means(np.where(np.isnan(low), np.nan, (low <= part.human) & (part.human <= high)))
        return grade_measures(part.human, scaled, part.scale.rounded(scaled), sample) | {"coverage": coverage}

    before = measures(
        np.array([prediction.scaled[part.trait] for prediction in predictions]),
        np.array([prediction.ranges[part.trait] for prediction in predictions]),
    )
    after = measures(*_out_of_fold(spec, part, raw, clusters))
    return {"measured_essays": len(raw), **figures_of(paired(before, after))}


def _out_of_fold(spec: ScorerSpec, part: _Part, raw: np.ndarray, clusters: Ints) -> tuple[np.ndarray, np.ndarray]:
    """Each essay's scaled score and range."""
    folds = balanced_folds(clusters, np.random.default_rng(0).permutation(np.unique(clusters)), _FOLDS)
    scales = Scales({part.trait: {part.group: part.scale}})
    scaled = np.empty(len(raw))
    ranges = np.empty((len(raw), 2))
    for fold in range(_FOLDS):
        is_out = folds == fold
        fitted = recalibrated(spec, part.trait, part.group, human=part.human[~is_out], raw=raw[~is_out])
        left_out = raw[is_out, None], np.full(is_out.sum(), part.group), scales
        scaled[is_out] = as_score_type("scaled", *left_out, fitted.rescaling)[:, 0]
        own_ranges = {group: rows for group, rows in fitted.ranges.get(part.trait, {}).items() if group == part.group}
        ranges[is_out] = ranges_of(*left_out, {part.trait: own_ranges})[:, 0]
    return scaled, ranges
