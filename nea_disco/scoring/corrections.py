"""What is taken off a network's scores: for padding, and for not answering the prompt. Scores run from 0 to 1 here."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from nea_disco.features.corpus import Corpus
from nea_disco.features.relevance import Bag, bags_of, log_odds
from nea_disco.io.labels.scales import Scales
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.reading import shipped_relevance
from nea_disco.model_file.spec import PaddingHead

SHARPNESS = 3.0
# In deviations of the raters' scores.
MOST_TAKEN = 2.0
# An essay that is surely off its prompt loses this share of its points above the scale's lowest.
_OFF_TOPIC_LOSS = 0.45
# The log-odds of being on the prompt at which it loses half of that.
_HALF_LOST = -2.0
# How quickly the loss sets in.
_STEEPNESS = 2.5
_FEW = 0.015


def padding_units(standardized: np.ndarray, thresholds: np.ndarray, by_length: np.ndarray) -> np.ndarray:
    """Each measure's softplus. It sets in sooner for a long essay."""
    return np.asarray(np.logaddexp(0, SHARPNESS * (standardized + by_length * standardized[:, -1:] - thresholds)))


def padding_penalty(head: PaddingHead, measures: np.ndarray) -> np.ndarray:
    """A column a trait. Its mean over the training essays is zero."""
    standardized = (measures - head.means) / head.deviations
    units = padding_units(standardized, np.array(head.thresholds), np.array(head.by_length))
    return np.asarray(np.tanh(units @ head.kernel) * head.scale - head.offset)


def relevance_of(model: ModelFile, corpus: Corpus, prompts: Sequence[str]) -> tuple[np.ndarray, Sequence[Bag | None]]:
    """The log-odds that each essay is on its prompt, and its bag. A model may carry its own relevance model."""
    if not any(prompts):
        return np.full(len(corpus), np.nan), [None] * len(corpus)
    relevance = model.relevance or shipped_relevance()
    allowances = model.spec.allowances if model.spec else {}
    bags = bags_of(corpus, relevance)
    found = log_odds(bags, prompts, relevance)
    return (found + [allowances.get(_key(prompt), 0) for prompt in prompts] if allowances else found), bags


def _key(prompt: str) -> str:
    return f"{crc32(' '.join(prompt.lower().split()).encode(errors='replace')):08x}"


def allowances_of(prompts: Sequence[str], on_prompt: np.ndarray) -> dict[str, float]:
    """For each training prompt that says too little of its essays: what to add, so that few of them lose anything."""
    keys = np.array(list(map(_key, prompts)))
    found = {}
    for key in np.unique(keys[~np.isnan(on_prompt)]).tolist():
        allowance = _HALF_LOST + 1 - np.nanquantile(on_prompt[keys == key], _FEW, method="higher")
        if allowance > 0:
            found[key] = float(allowance)
    return found


def least_flagged_deductions(scales: Scales, groups: np.ndarray) -> np.ndarray:
    """A tenth of the scale's step, for each essay and trait. A scale with no steps is taken to have ten."""
    least = np.full((len(groups), len(scales.traits)), np.inf)
    for column, by_group in zip(least.T, scales.by_trait.values(), strict=True):
        for group, scale in by_group.items():
            column[groups == group] = (scale.step or (scale.high - scale.low) / 10) / 10
    return least


def lowered_if_off_topic(scores: np.ndarray, on_prompt: np.ndarray) -> np.ndarray:
    """Log-odds that are NaN cost nothing."""
    sureness = (1 + np.tanh(_STEEPNESS / 2 * np.where(np.isnan(on_prompt), -np.inf, _HALF_LOST - on_prompt))) / 2
    return np.asarray(scores * (1 - _OFF_TOPIC_LOSS * sureness[:, None]))
