"""The encoder's states, and their mean and variance over time."""

from collections.abc import Sequence

import numpy as np

from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import mean_over_time, padded_lengths
from nea_disco.features.runtime.lstm import lstm_states
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Feature

_NEA_DEFAULT = "regp", "lstm", "mot", 0, False


def can_run(model: ModelFile) -> bool:
    """Of NEA's encoders, only the default one: an LSTM under a mean over time."""
    nea = model.nea
    return nea is None or (nea.model_type, nea.rec_unit, nea.aggregation, nea.cnndim, not nea.rnndim) == _NEA_DEFAULT


def encode(model: ModelFile, batch: Arrays) -> Arrays:
    return {Feature.MEAN_OVER_TIME: mean_over_time(encoder_states(model, batch), padded_lengths(batch["tokens"]))}


def encoder_states(model: ModelFile, batch: Arrays) -> list[np.ndarray]:
    return lstm_states(batch["tokens"], model.word_vectors, model.encoder["recurrent" if model.nea else "bilstm"])


def moments(states: Sequence[np.ndarray], lengths: np.ndarray) -> Arrays:
    means = mean_over_time(states, lengths)
    squares = np.hstack([np.einsum("tbu,tbu->bu", direction, direction) for direction in states])
    return {Feature.MEAN_OVER_TIME: means, Feature.VARIANCES: squares / lengths[:, None] - means**2}
