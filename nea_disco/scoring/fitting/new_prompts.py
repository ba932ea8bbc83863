"""How much larger a scorer's errors are on a new prompt, measured by leaving its training prompts out in turn."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nea_disco.features.corpus import Ints
from nea_disco.model_file.contents import ModelFile
from nea_disco.scoring.calibration.ranges import COVERAGE, FEWEST_ESSAYS
from nea_disco.scoring.clusters import balanced_folds, first_places
from nea_disco.scoring.fitting.head import fit_head
from nea_disco.scoring.fitting.store import FeatureStore
from nea_disco.scoring.head import scored
from nea_disco.scoring.scored import ScoredEssays

# Each fold costs one fit of the head. With more prompts than this, several are left out together.
_MOST_FOLDS = 5
# A range is never taken to be narrower than this share of its scale.
_LEAST_ERROR = 0.01


def with_widening(model: ModelFile, data: ScoredEssays, essays: Ints, store: FeatureStore, rbf_units: int) -> ModelFile:
    """The scorer, with the widening that makes its ranges hold on the prompts of these essays when they are left out.

    There is none if each prompt has a scale of its own, since a new prompt then gets no score.
    """
    spec = model.scorer_spec
    if model.prompts is None or data.prompt_labels is None or len(essays) < FEWEST_ESSAYS:
        return model
    prompts = first_places(data.prompt_labels[essays].tolist())
    count = len(set(prompts.tolist()))
    if count <= len(spec.scales.groups):
        return model
    folds = balanced_folds(prompts, np.unique(prompts), min(count, _MOST_FOLDS))
    errors = np.full(data.scores.shape, np.nan)
    for left_out, own_errors in _relative_errors(model, data, essays, folds, store=store, rbf_units=rbf_units):
        errors[left_out] = own_errors
    # Few prompts understate how far the next one can stray, so a larger share of their errors is covered.
    share = COVERAGE + (1 - COVERAGE) / (count + 1)
    widening = {
        trait: round(max(float(np.nanquantile(own, share)), 1.0), 3)
        for trait, own in zip(spec.scales.traits, errors.T, strict=True)
        if np.isfinite(own).sum() >= FEWEST_ESSAYS
    }
    return replace(model, prompts=replace(model.prompts, widening=widening))


def _relative_errors(
    model: ModelFile, data: ScoredEssays, essays: Ints, folds: Ints, *, store: FeatureStore, rbf_units: int
) -> Iterator[tuple[Ints, np.ndarray]]:
    """Each fold's essays, and the sizes of their errors under a head that is fitted to the other folds.

    The unit is the error that a range allows on that head's own prompts. Only this ratio is kept, so a plain ridge
    regression can stand in for a head that was trained by gradients or against attacks.
    """
    headless = replace(model, spec=replace(model.scorer_spec, terms=()))
    scales = model.scorer_spec.scales

    def sizes(rows: Ints, raw: np.ndarray) -> np.ndarray:
        groups = data.groups[rows]
        return np.asarray(np.abs(scales.to_unit(raw, groups) - scales.to_unit(data.scores[rows], groups)))

    for fold in np.unique(folds):
        kept = essays[folds != fold]
        left_out = essays[folds == fold]
        is_learned = np.isfinite(data.scores[kept]).sum(axis=0) >= FEWEST_ESSAYS / 2
        if not is_learned.any():
            continue
        # A trait that only the prompts left out were scored on gets a stand-in, and its errors are dropped.
        filled = replace(data, scores=np.where(is_learned, data.scores, 0))
        head, held_out = fit_head(headless, filled, kept, features=store.of(kept), rbf_units=rbf_units)
        usual = np.maximum(np.nanquantile(sizes(kept, held_out)[:, is_learned], COVERAGE, axis=0), _LEAST_ERROR)
        errors = sizes(left_out, scored(head, store.of(left_out), data.groups[left_out]).scores)
        errors[:, is_learned] /= usual
        errors[:, ~is_learned] = np.nan
        yield left_out, errors
