"""The trained branches: the paragraph functions, the prompt, and local coherence."""

from collections import deque
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import dense, final_state, mean_over_time, padded_lengths
from nea_disco.features.runtime.lstm import Window, lstm_states
from nea_disco.model_file.contents import ModelFile, Weights
from nea_disco.model_file.spec import Feature, ScorerSpec

# Continuity degrees are a few hundredths. Unscaled, they would leave a new convolution's output all but constant.
CONTINUITY_GAIN = 20.0
# Two very long sentences are compared in parts.
_MOST_PRODUCTS = 2**22


def branch_features(model: ModelFile, spec: ScorerSpec, batch: Arrays) -> Arrays:
    """The output of each branch that the scorer has, and that does not read the encoder's states."""
    features: Arrays = {}
    if spec.pfe:
        features[Feature.PFE] = _paragraph_functions(model.heads, batch["paragraph_functions"])
    if spec.prompt_branch:
        features[Feature.PROMPT] = _prompt(model.heads, batch["prompt_tokens"], takes_mean=spec.branches.prompt_mean)
    return features


def _paragraph_functions(heads: Weights, labels: np.ndarray) -> np.ndarray:
    states = lstm_states(labels, heads["pfe_embedding"][0], heads["pfe_bilstm"])
    return final_state(states, padded_lengths(labels))


def _prompt(heads: Weights, tokens: np.ndarray, takes_mean: bool) -> np.ndarray:
    states = lstm_states(tokens, heads["prompt_embedding"][0], heads["prompt_lstm"])
    pooling = mean_over_time if takes_mean else final_state
    return pooling(states, padded_lengths(tokens))


class LocalCoherence:
    """That of a batch's essays, gathered from the encoder's states a window at a time."""

    def __init__(self, model: ModelFile, batch: Arrays) -> None:
        self._model = model
        self._tokens = batch["tokens"]
        self._essays = [_Relations(spans) for spans in batch["sentences"]]

    def add(self, window: Window) -> None:
        states = window.states
        if self._model.scorer_spec.branches.local_coherence == "embeddings":
            states = [self._model.word_vectors[self._tokens.T[window.steps]]]
        for number, essay in enumerate(self._essays):
            essay.add(np.hstack([direction[:, number] for direction in states]))

    def features(self) -> Arrays:
        weights = self._model.heads["local_coherence"]
        return {Feature.LOCAL_COHERENCE: np.stack([_convolved(essay.degrees, *weights) for essay in self._essays])}


class _Relations:
    """One essay's `degrees` of continuity. It holds only the states of the two sentences that it has yet to relate."""

    def __init__(self, spans: np.ndarray) -> None:
        self.degrees: list[float] = []
        self._sentences = deque(spans[spans[:, 1] > 0].tolist())
        self._held: list[np.ndarray] = []
        self._held_from = 0
        self._steps = 0
        self._last_relation: np.ndarray | None = None

    def add(self, states: np.ndarray) -> None:
        if len(self._sentences) < 2:
            return
        self._held.append(states)
        self._steps += len(states)
        if not self._holds_a_pair():
            return
        held = np.concatenate(self._held)
        while self._holds_a_pair():
            pair = self._sentences.popleft(), self._sentences[0]
            relation = _relation(*(held[start - self._held_from :][:length] for start, length in pair))
            if self._last_relation is not None:
                self.degrees.append(np.mean(self._last_relation * relation))
            self._last_relation = relation
        next_start = self._sentences[0][0]
        self._held = [held[next_start - self._held_from :]]
        self._held_from = next_start

    def _holds_a_pair(self) -> bool:
        return len(self._sentences) > 1 and sum(self._sentences[1]) <= self._steps


def _relation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean of the two states, one of each sentence, whose product is furthest from zero."""
    rows = max(_MOST_PRODUCTS // len(second), 1)
    best = []
    for part in np.split(first, range(rows, len(first), rows)):
        products = np.abs(part @ second.T)
        u, v = divmod(products.argmax(), len(second))
        best.append((products[u, v], (part[u] + second[v]) / 2))
    return np.asarray(max(best, key=itemgetter(0))[1])


def _convolved(degrees: Sequence[float], kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    if not degrees:
        return np.zeros_like(bias)
    padded = np.pad(CONTINUITY_GAIN * np.abs(degrees), len(kernel) - 1)
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(kernel))
    return np.asarray(np.tanh(dense(windows, kernel, bias)).mean(axis=0))
