"""The scoring head's forward pass, from a batch to its scores. A parity test holds it to the Keras model's."""

import numpy as np

from nea_disco.features.branches import branch_features
from nea_disco.features.encoder import encoder_states, moments
from nea_disco.features.error_rates import error_rates
from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import dense, padded_lengths, sigmoid
from nea_disco.model_file.contents import ModelFile, Weights
from nea_disco.model_file.spec import Feature, ScorerSpec


def score(model: ModelFile, batch: Arrays) -> Arrays:
    """Gives "scores", with 0 and 1 at the ends of each scale."""
    assert model.spec is not None
    spec = model.spec
    heads = model.heads
    features = _features(model, spec, batch)
    joined = np.hstack([features[name] for name in spec.features], dtype=np.float64)
    hidden = np.tanh(dense(joined, *heads["hidden"])) if spec.head.hidden_units else joined
    scores = dense(hidden, *heads["scores"])
    if spec.head.sigmoid:
        scores = sigmoid(scores)
    if spec.head.rbf_units:
        scores += _rbf(joined, *heads["rbf"])
    if spec.head.word_buckets:
        scores += _bag_of_words(batch["word_buckets"], *heads["bag_of_words"])
    if spec.order_traits:
        scores += _adversarial(
            np.hstack([features[name] for name in spec.adversarial_features], dtype=np.float64), heads
        )
    return {"scores": scores.astype(np.float32)}


def _features(model: ModelFile, spec: ScorerSpec, batch: Arrays) -> Arrays:
    """The batch brings the encoder's features if a tagger on the same encoder has found them."""
    features = dict(batch)
    lengths = padded_lengths(batch["tokens"])
    states = []
    if spec.head.local_coherence or not features.keys() >= set(spec.encoder_features):
        states = encoder_states(model, batch)
        features |= moments(states, lengths)
    if spec.head.error_rates:
        features[Feature.ERROR_RATES] = error_rates(states, lengths, model.heads)
    return features | branch_features(model, spec, batch, states)


def _adversarial(features: np.ndarray, heads: Weights) -> np.ndarray:
    hidden = np.logaddexp(0, dense(features, *heads["adversarial_hidden"]))
    bounded = np.tanh(dense(np.hstack([features, hidden]), *heads["adversarial_output"]))
    return np.asarray(bounded @ heads["adversarial_scale"][0])


def _rbf(
    features: np.ndarray, origin: np.ndarray, gains: np.ndarray, centres: np.ndarray, kernel: np.ndarray
) -> np.ndarray:
    points = (features - origin) * gains
    centres = centres.astype(np.float64)
    norms = np.sum(points**2, axis=1, keepdims=True) + np.sum(centres**2, axis=1)
    return np.asarray(np.exp(2 * points @ centres.T - norms) @ kernel)


def _bag_of_words(buckets: np.ndarray, idf: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    weights = idf[buckets].astype(np.float64)
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-6)
    return np.asarray(np.einsum("bw,bwt->bt", weights, kernel[buckets]))
