"""The encoder's states, and their mean and variance over time."""

from collections.abc import Iterator

import numpy as np

from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import mean_over_time, padded_lengths
from nea_disco.features.runtime.lstm import Window, lstm_windows
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Feature

_NEA_DEFAULT = "regp", "lstm", "mot", 0, False


def can_run(model: ModelFile) -> bool:
    """Of NEA's encoders, only the default one: an LSTM under a mean over time."""
    nea = model.nea
    return nea is None or (nea.model_type, nea.rec_unit, nea.aggregation, nea.cnndim, not nea.rnndim) == _NEA_DEFAULT


def encode(model: ModelFile, batch: Arrays) -> Arrays:
    lengths = padded_lengths(batch["tokens"])
    means = [mean_over_time(window.states, lengths) for window in encoder_windows(model, batch)]
    return {Feature.MEAN_OVER_TIME: np.sum(means, axis=0)}


def encoder_windows(model: ModelFile, batch: Arrays) -> Iterator[Window]:
    return lstm_windows(batch["tokens"], model.word_vectors, model.encoder["recurrent" if model.nea else "bilstm"])


class Moments:
    """The mean and the variance of the states of essays with these `lengths`, gathered a window at a time."""

    def __init__(self, lengths: np.ndarray) -> None:
        self._lengths = lengths
        self._means: list[np.ndarray] = []
        self._squares: list[np.ndarray] = []

    def add(self, window: Window) -> None:
        self._means.append(mean_over_time(window.states, self._lengths))
        self._squares.append(np.hstack([np.einsum("tbu,tbu->bu", states, states) for states in window.states]))

    def features(self) -> Arrays:
        means = np.sum(self._means, axis=0)
        mean_squares = np.sum(self._squares, axis=0) / self._lengths[:, None]
        return {Feature.MEAN_OVER_TIME: means, Feature.VARIANCES: mean_squares - means**2}
