"""The trained branches: the paragraph functions, the prompt, and local coherence."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import dense, final_state, mean_over_time, padded_lengths
from nea_disco.features.runtime.lstm import lstm_states
from nea_disco.model_file.contents import ModelFile, Weights
from nea_disco.model_file.spec import Feature, ScorerSpec

# Continuity degrees are a few hundredths. Unscaled, they would leave a new convolution's output all but constant.
CONTINUITY_GAIN = 20.0


def branch_features(model: ModelFile, spec: ScorerSpec, batch: Arrays, states: Sequence[np.ndarray]) -> Arrays:
    """The output of each branch that the scorer has. Only local coherence reads the encoder's `states`."""
    features: Arrays = {}
    if spec.pfe:
        features[Feature.PFE] = _paragraph_functions(model.heads, batch["paragraph_functions"])
    if spec.prompt_branch:
        features[Feature.PROMPT] = _prompt(model.heads, batch["prompt_tokens"], takes_mean=spec.branches.prompt_mean)
    if spec.branches.local_coherence:
        if spec.branches.local_coherence == "embeddings":
            states = [model.word_vectors[batch["tokens"].T]]
        vectors = []
        for essay, spans in enumerate(batch["sentences"]):
            own_states = np.hstack([direction[:, essay] for direction in states])
            vectors.append(_local_coherence(own_states, spans, *model.heads["local_coherence"]))
        features[Feature.LOCAL_COHERENCE] = np.stack(vectors)
    return features


def _paragraph_functions(heads: Weights, labels: np.ndarray) -> np.ndarray:
    states = lstm_states(labels, heads["pfe_embedding"][0], heads["pfe_bilstm"])
    return final_state(states, padded_lengths(labels))


def _prompt(heads: Weights, tokens: np.ndarray, takes_mean: bool) -> np.ndarray:
    states = lstm_states(tokens, heads["prompt_embedding"][0], heads["prompt_lstm"])
    pooling = mean_over_time if takes_mean else final_state
    return pooling(states, padded_lengths(tokens))


def _local_coherence(states: np.ndarray, spans: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    relations = []
    for first, second in pairwise(states[start : start + length] for start, length in spans if length):
        u, v = divmod(np.abs(first @ second.T).argmax(), len(second))
        relations.append((first[u] + second[v]) / 2)
    if len(relations) < 2:
        return np.zeros_like(bias)
    degrees = CONTINUITY_GAIN * np.abs([np.mean(one * following) for one, following in pairwise(relations)])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(degrees, len(kernel) - 1), len(kernel))
    return np.asarray(np.tanh(dense(windows, kernel, bias)).mean(axis=0))
