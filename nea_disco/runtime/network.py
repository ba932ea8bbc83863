"""The forward pass of `models/`, in NumPy around the runtime's LSTM. A parity test holds every branch to Keras's."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nea_disco.data.inputs import Arrays
from nea_disco.io.metadata import Feature, ScorerSpec
from nea_disco.io.model_file import ModelFile, Weights
from nea_disco.runtime.lstm import lstm_states

# The log of an error rate is taken above this.
LEAST_ERROR_RATE = 1e-4
# Continuity degrees are a few hundredths. Unscaled, they would leave a new convolution's output all but constant.
CONTINUITY_GAIN = 20.0
# That of a sentence, in tokens.
USUAL_LOG_LENGTH = 3.0
_NEA_DEFAULT = "regp", "lstm", "mot", 0, False


def can_run(model: ModelFile) -> bool:
    """Of NEA's encoders, only the default one: an LSTM under a mean over time."""
    nea = model.nea
    return nea is None or (nea.model_type, nea.rec_unit, nea.aggregation, nea.cnndim, not nea.rnndim) == _NEA_DEFAULT


def encode(model: ModelFile, batch: Arrays) -> Arrays:
    return {Feature.MEAN_OVER_TIME: _mean_over_time(_encoder_states(model, batch), _lengths(batch["tokens"]))}


def score(model: ModelFile, batch: Arrays) -> Arrays:
    """Gives "scores", with 0 and 1 at the ends of each scale."""
    assert model.spec is not None
    spec, heads, features = model.spec, model.heads, _features(model, model.spec, batch)
    top = joined = np.hstack([features[name] for name in spec.features], dtype=np.float64)
    if spec.head.hidden_units:
        top = np.tanh(_dense(joined, *heads["hidden"]))
    scores = _sigmoid(_dense(top, *heads["scores"])) if spec.head.sigmoid else _dense(top, *heads["scores"])
    if spec.head.rbf_units:
        scores += _rbf(joined, *heads["rbf"])
    if spec.head.word_buckets:
        scores += _bag_of_words(batch["word_buckets"], *heads["bag_of_words"])
    if spec.order_traits:
        seen = np.hstack([features[name] for name in spec.adversarial_features], dtype=np.float64)
        hidden = np.logaddexp(0, _dense(seen, *heads["adversarial_hidden"]))
        scores += np.tanh(_dense(np.c_[seen, hidden], *heads["adversarial_output"])) @ heads["adversarial_scale"][0]
    return {"scores": scores.astype(np.float32)}


def _features(model: ModelFile, spec: ScorerSpec, batch: Arrays) -> Arrays:
    """The batch brings the encoder's features if a tagger on the same encoder has found them."""
    head, heads, lengths, features = spec.head, model.heads, _lengths(batch["tokens"]), dict(batch)
    if head.local_coherence or not features.keys() >= set(spec.encoder_features):
        features |= _moments(states := _encoder_states(model, batch), lengths)
    if head.error_rates:
        features[Feature.ERROR_RATES] = _error_rates(states, lengths, heads)
    if spec.pfe:
        labels = batch["paragraph_functions"]
        read = lstm_states(labels, heads["pfe_embedding"][0], heads["pfe_bilstm"])
        features[Feature.PFE] = _final_state(read, _lengths(labels))
    if spec.prompt_branch:
        prompts, pooling = batch["prompt_tokens"], _mean_over_time if head.prompt_mean else _final_state
        read = lstm_states(prompts, heads["prompt_embedding"][0], heads["prompt_lstm"])
        features[Feature.PROMPT] = pooling(read, _lengths(prompts))
    if head.local_coherence:
        read = states if head.local_coherence == "states" else [model.word_vectors[batch["tokens"].T]]
        essays = ((np.hstack([part[:, at] for part in read]), spans) for at, spans in enumerate(batch["sentences"]))
        vectors = [_local_coherence(*essay, *heads["local_coherence"]) for essay in essays]
        features[Feature.LOCAL_COHERENCE] = np.stack(vectors)
    return features


def tag(model: ModelFile, batch: Arrays) -> tuple[Arrays, Arrays]:
    """What a tagger gives for each segment, as (batch, segments, units), and for each essay."""
    heads, lengths, read = model.heads, batch["segments"], _encoder_states(model, batch)
    essays, is_real = _moments(read, _lengths(batch["tokens"])), lengths > 0
    # A row a real segment, after one for the padding.
    joined = np.hstack([*_segment_pooling(model, batch, read), batch["segment_measures"][is_real]], dtype=np.float32)
    table = np.pad(np.maximum(_dense(joined, *heads["segment_dense"]), 0), ((1, 0), (0, 0)))
    numbers = np.cumsum(is_real).reshape(is_real.shape) * is_real
    for layer in segment_layers(model):
        table[1:] += np.hstack([states.swapaxes(0, 1)[is_real] for states in lstm_states(numbers, table, heads[layer])])
    states, shares = table[numbers], (lengths / lengths.sum(axis=1, keepdims=True)).astype(np.float32)
    essays[Feature.SEGMENT_MEANS] = (shares[:, None] @ states)[:, 0]
    essay = np.hstack([essays[Feature.SEGMENT_MEANS], essays[Feature.MEAN_OVER_TIME]])
    essays[Feature.TAGGER_SCORES] = _sigmoid(_dense(essay, *heads["scores"]))
    segments = {
        "types": _softmax(_dense(states, *heads["types"])),
        "boundaries": _sigmoid(_dense(states, *heads["boundaries"])),
        "ratings": states @ heads["rating_segment"][0] + _dense(essay, *heads["rating_essay"])[:, None],
    }
    return segments, essays


def segment_layers(model: ModelFile) -> list[str]:
    return sorted(name for name in model.heads if name.startswith("segment_bilstm"))


def effectiveness(model: ModelFile, ratings: np.ndarray, lengths: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The probabilities for each of one essay's spans, from its segments' "ratings" and lengths."""
    heads, places, bounds = model.heads, np.cumsum(lengths), spans[:, :2]
    holders = np.searchsorted(places, bounds)
    totals = np.cumsum(ratings * lengths[:, None], axis=0)[holders]
    sums = totals - ratings[holders] * (places[holders] - bounds)[:, :, None]
    sizes, (by_type, by_length) = np.diff(bounds), np.split(heads["rating_span"][0], 2)
    hidden = (sums[:, 1] - sums[:, 0]) / sizes + by_type[spans[:, 2] - 1]
    hidden += by_length[spans[:, 2] - 1] * (np.log1p(sizes) - USUAL_LOG_LENGTH)
    return _softmax(_dense(np.maximum(hidden, 0), *heads["effectiveness"]))


def _segment_pooling(model: ModelFile, batch: Arrays, states: Sequence[np.ndarray]) -> list[np.ndarray]:
    """A row a real segment."""
    lengths = batch["segments"]
    essays, sizes, ends = np.nonzero(lengths)[0], lengths[lengths > 0], np.cumsum(lengths, axis=1)[lengths > 0]
    means = [np.empty((len(sizes), source.shape[-1]), np.float32) for source in (*states, model.word_vectors)]
    # Segments of one size are summed at once, which is several times as fast as `np.add.reduceat`.
    for size in np.unique(sizes).tolist():
        rows = np.flatnonzero(sizes == size)
        steps, of = ends[rows] - np.arange(1, size + 1)[:, None], essays[rows]
        parts = *(direction[steps, of] for direction in states), model.word_vectors[batch["tokens"][of, steps]]
        for mean, part in zip(means, parts, strict=True):
            mean[rows] = part.sum(axis=0) / size
    return [*means, states[0][ends - 1, essays], states[1][ends - sizes, essays]]


def _moments(states: Sequence[np.ndarray], lengths: np.ndarray) -> Arrays:
    means = _mean_over_time(states, lengths)
    squares = np.hstack([np.einsum("tbu,tbu->bu", direction, direction) for direction in states])
    return {Feature.MEAN_OVER_TIME: means, Feature.VARIANCES: squares / lengths[:, None] - means**2}


def _encoder_states(model: ModelFile, batch: Arrays) -> list[np.ndarray]:
    return lstm_states(batch["tokens"], model.word_vectors, model.encoder["recurrent" if model.nea else "bilstm"])


def _lengths(tokens: np.ndarray) -> np.ndarray:
    return np.asarray(np.count_nonzero(tokens, axis=1))


def _mean_over_time(states: Sequence[np.ndarray], lengths: np.ndarray) -> np.ndarray:
    return np.asarray(np.hstack([direction.sum(axis=0) for direction in states]) / lengths[:, None], np.float32)


def _final_state(states: Sequence[np.ndarray], lengths: np.ndarray) -> np.ndarray:
    return np.hstack([states[0][lengths - 1, np.arange(len(lengths))], *(backward[0] for backward in states[1:])])


def _dense(inputs: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    return np.asarray(inputs @ kernel + bias)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 80))))


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def _error_rates(states: Sequence[np.ndarray], lengths: np.ndarray, heads: Weights) -> np.ndarray:
    kernel, bias = heads["error_hidden"]
    hidden = bias
    for direction, rows in zip(states, np.split(kernel, len(states)), strict=True):
        hidden = np.add(product := direction @ rows, hidden, out=product)
    logits = _dense(np.maximum(hidden, 0, out=hidden), *heads["error_logits"])
    shares = ((np.arange(len(logits))[:, None] < lengths) / lengths)[:, :, None]
    rates, means = (np.sum(shares * values, axis=0) for values in (_sigmoid(logits), logits))
    return np.c_[np.log(np.c_[rates, rates.sum(axis=1)] + LEAST_ERROR_RATE), means, means.sum(axis=1)]  # type: ignore[no-any-return]


def _local_coherence(states: np.ndarray, spans: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    relations = []
    for first, second in pairwise(states[start : start + length] for start, length in spans if length):
        u, v = divmod(np.abs(first @ second.T).argmax(), len(second))
        relations.append((first[u] + second[v]) / 2)
    if len(relations) < 2:
        return np.zeros_like(bias)
    degrees = CONTINUITY_GAIN * np.abs([np.mean(one * following) for one, following in pairwise(relations)])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(degrees, len(kernel) - 1), len(kernel))
    return np.asarray(np.tanh(_dense(windows, kernel, bias)).mean(axis=0))


def _rbf(
    features: np.ndarray, origin: np.ndarray, gains: np.ndarray, centres: np.ndarray, kernel: np.ndarray
) -> np.ndarray:
    points, centres = (features - origin) * gains, centres.astype(np.float64)
    norms = np.sum(points**2, axis=1, keepdims=True) + np.sum(centres**2, axis=1)
    return np.asarray(np.exp(2 * points @ centres.T - norms) @ kernel)


def _bag_of_words(buckets: np.ndarray, idf: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    weights = idf[buckets].astype(np.float64)
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-6)
    return np.asarray(np.einsum("bw,bwt->bt", weights, kernel[buckets]))
