"""From a scorer's network to a finished scorer: its features, the one fit, and calibration."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nea_disco.config import ScorerConfig
from nea_disco.features.corpus import Ints
from nea_disco.model_file.contents import ModelFile
from nea_disco.progress import log
from nea_disco.scoring.calibration.ranges import fitted_ranges
from nea_disco.scoring.calibration.rescaling import as_score_type, fitted_rescaling
from nea_disco.scoring.fitting.copies import copies_of
from nea_disco.scoring.fitting.head import fit_head
from nea_disco.scoring.fitting.new_prompts import with_widening
from nea_disco.scoring.fitting.store import FeatureStore
from nea_disco.scoring.head import scored
from nea_disco.scoring.scored import ScoredEssays, Split

# The size of training set at which the resistance to padding has been measured.
_ENOUGH_TO_RESIST = 400


class Tuning(NamedTuple):
    """What gradients did to a network. `best` holds the figures of the epoch that was kept.

    Under a head that started from ridge regression, `left_out_at_start` are the training essays' scores by that.
    """

    best: dict[str, float]
    left_out_at_start: np.ndarray | None = None


@dataclass(frozen=True)
class FittedScorer:
    """`held_out` has a row for each of the essays, with raw scores that owe nothing to its own marks, or NaN."""

    model: ModelFile
    data: ScoredEssays
    split: Split
    store: FeatureStore
    held_out: np.ndarray

    def with_widening(self, config: ScorerConfig) -> "FittedScorer":
        """With wider ranges for new prompts. That takes several more fits, which only a scorer that is saved needs."""
        model = with_widening(self.model, self.data, np.sort(self.split.known), self.store, config.rbf_units)
        return replace(self, model=model)

    def test_scores(self, essays: Ints) -> np.ndarray:
        """The raw and the scaled scores that `score` will give, as (2, essays, traits)."""
        found = scored(self.model, self.store.of(essays), self.data.groups[essays])
        return np.stack([found.scores, found.scaled])

    def held_out_scores(self, essays: Ints) -> np.ndarray:
        """Likewise, for essays that it has learned from."""
        spec = self.model.scorer_spec
        raw = self.held_out[essays]
        return np.stack([raw, as_score_type("scaled", raw, self.data.groups[essays], spec.scales, spec.rescaling)])


def fit_scorer(
    model: ModelFile,
    data: ScoredEssays,
    split: Split,
    *,
    config: ScorerConfig,
    store: FeatureStore,
    tuning: Tuning | None = None,
) -> FittedScorer:
    """Give the scorer its head, unless it keeps a trained one, and calibrate it."""
    held_out = np.full(data.scores.shape, np.nan)
    fitted = split.fitted if config.trained_head is None else split.train
    resists_padding = config.order_traits != ()
    if config.trained_head is None or resists_padding or model.relevance:
        features = store.of(fitted)
        copies = list(copies_of(model, store, data, fitted, resists_padding))
        model, left_out = fit_head(model, data, fitted, features=features, copies=copies, rbf_units=config.rbf_units)
        held_out[fitted] = left_out
    unfitted = np.setdiff1d(split.dev, fitted)
    if len(unfitted):
        held_out[unfitted] = scored(model, store.of(unfitted), data.groups[unfitted]).scores

    calibrating = split.held_out(is_tuned=tuning is not None)
    if config.trained_head is None and split.has_few_dev:
        calibrating = np.sort(split.known)
        if tuning and tuning.best["epoch"] > 0:
            # The network has now learned from these essays' marks, so their latest errors are too small.
            held_out[split.train] = tuning.left_out_at_start
    if len(calibrating):
        model = calibrated(model, data, calibrating, held_out[calibrating])
    return FittedScorer(model, data, split, store, held_out)


def note_attacks(scorer: FittedScorer, config: ScorerConfig) -> None:
    """Say what the scorer was trained to resist. This is for one that is saved, and not for each fold's."""
    if config.order_traits == ():
        return
    traits = ", ".join(scorer.model.scorer_spec.order_traits)
    order = f", and to lower its score for {traits} when an essay is shuffled" if traits else ""
    log.info(f"The scorer was trained to give no credit for repeated or padded text{order}.")
    if len(scorer.split.fitted) < _ENOUGH_TO_RESIST:
        log.info(f"It learned from fewer than {_ENOUGH_TO_RESIST} essays, so some padding may still gain points.")
    log.info("To see how well it resists such tricks, run nea-disco probe.")


def calibrated(model: ModelFile, data: ScoredEssays, essays: Ints, held_out: np.ndarray) -> ModelFile:
    """With its rescaling and its ranges, from people's scores of these essays and its own `held_out` ones."""
    spec = model.scorer_spec
    evidence = spec.scales, data.groups[essays], data.scores[essays], held_out
    return replace(model, spec=replace(spec, rescaling=fitted_rescaling(*evidence), ranges=fitted_ranges(*evidence)))


def dev_figures(data: ScoredEssays, split: Split, raw: np.ndarray) -> dict[str, float]:
    """From the development essays' `raw` scores. The loss lays each scale on 0 to 1, and each trait's MSE does not."""
    human = data.scores[split.dev]
    groups = data.groups[split.dev]
    is_known = ~np.isnan(human)
    errors = split.scales.to_unit(raw, groups) - split.scales.to_unit(human, groups)
    weights = np.ones(len(human)) if data.weights is None else data.weights[split.dev]
    cell_weights = np.broadcast_to(weights[:, None], human.shape)
    figures = {"dev_loss": float(np.average(errors[is_known] ** 2, weights=cell_weights[is_known]))}
    for trait, own_errors, known in zip(split.scales.traits, (raw - human).T, is_known.T, strict=True):
        if known.any():
            figures[f"dev_mse_{trait}"] = float(np.mean(own_errors[known] ** 2))
    return figures
