"""A tagger's forward pass. A parity test holds it to the Keras model's."""

from collections.abc import Sequence

import numpy as np

from nea_disco.features.encoder import encoder_states, moments
from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import dense, padded_lengths, sigmoid, softmax
from nea_disco.features.runtime.lstm import lstm_states
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Feature

# That of a sentence, in tokens.
USUAL_LOG_LENGTH = 3.0


def tag(model: ModelFile, batch: Arrays) -> tuple[Arrays, Arrays]:
    """What a tagger gives for each segment, as (batch, segments, units), and for each essay."""
    heads = model.heads
    lengths = batch["segments"]
    read = encoder_states(model, batch)
    essays = moments(read, padded_lengths(batch["tokens"]))
    is_real = lengths > 0
    # A row a real segment, after one for the padding.
    joined = np.hstack([*_segment_pooling(model, batch, read), batch["segment_measures"][is_real]], dtype=np.float32)
    hidden = dense(joined, *heads["segment_dense"])
    if model.language_model:
        kernel, centre, gains = heads["language_model_dense"]
        hidden += (batch["segment_states"][is_real] - centre) * gains @ kernel
    table = np.pad(np.maximum(hidden, 0), ((1, 0), (0, 0)))
    numbers = np.cumsum(is_real).reshape(is_real.shape) * is_real
    for layer in segment_layers(model):
        table[1:] += np.hstack([states.swapaxes(0, 1)[is_real] for states in lstm_states(numbers, table, heads[layer])])
    states = table[numbers]
    shares = (lengths / lengths.sum(axis=1, keepdims=True)).astype(np.float32)
    essays[Feature.SEGMENT_MEANS] = (shares[:, None] @ states)[:, 0]
    essay = np.hstack([essays[Feature.SEGMENT_MEANS], essays[Feature.MEAN_OVER_TIME]])
    essays[Feature.TAGGER_SCORES] = sigmoid(dense(essay, *heads["scores"]))
    segments = {
        "types": softmax(dense(states, *heads["types"])),
        "boundaries": sigmoid(dense(states, *heads["boundaries"])),
        "ratings": states @ heads["rating_segment"][0] + dense(essay, *heads["rating_essay"])[:, None],
    }
    return segments, essays


def segment_layers(model: ModelFile) -> list[str]:
    return sorted(name for name in model.heads if name.startswith("segment_bilstm"))


def effectiveness(model: ModelFile, ratings: np.ndarray, lengths: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The probabilities for each of one essay's spans, from its segments' "ratings" and lengths."""
    heads = model.heads
    places = np.cumsum(lengths)
    bounds = spans[:, :2]
    holders = np.searchsorted(places, bounds)
    totals = np.cumsum(ratings * lengths[:, None], axis=0)[holders]
    sums = totals - ratings[holders] * (places[holders] - bounds)[:, :, None]
    sizes = np.diff(bounds)
    by_type, by_length = np.split(heads["rating_span"][0], 2)
    hidden = (sums[:, 1] - sums[:, 0]) / sizes + by_type[spans[:, 2] - 1]
    hidden += by_length[spans[:, 2] - 1] * (np.log1p(sizes) - USUAL_LOG_LENGTH)
    return softmax(dense(np.maximum(hidden, 0), *heads["effectiveness"]))


def _segment_pooling(model: ModelFile, batch: Arrays, states: Sequence[np.ndarray]) -> list[np.ndarray]:
    """A row a real segment."""
    lengths = batch["segments"]
    essays = np.nonzero(lengths)[0]
    sizes = lengths[lengths > 0]
    ends = np.cumsum(lengths, axis=1)[lengths > 0]
    means = [np.empty((len(sizes), source.shape[-1]), np.float32) for source in (*states, model.word_vectors)]
    # Segments of one size are summed at once, which is several times as fast as `np.add.reduceat`.
    for size in np.unique(sizes).tolist():
        rows = np.flatnonzero(sizes == size)
        steps = ends[rows] - np.arange(1, size + 1)[:, None]
        of = essays[rows]
        parts = *(direction[steps, of] for direction in states), model.word_vectors[batch["tokens"][of, steps]]
        for mean, part in zip(means, parts, strict=True):
            mean[rows] = part.sum(axis=0) / size
    return [*means, states[0][ends - 1, essays], states[1][ends - sizes, essays]]
