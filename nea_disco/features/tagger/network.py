"""A tagger's forward pass. A parity test holds it to the Keras model's."""

from collections.abc import Sequence

import numpy as np

from nea_disco.features.encoder import Moments, encoder_windows
from nea_disco.features.inputs import Arrays
from nea_disco.features.runtime.layers import dense, padded_lengths, sigmoid, softmax
from nea_disco.features.runtime.lstm import Window, lstm_windows
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Feature

# That of a sentence, in tokens.
USUAL_LOG_LENGTH = 3.0


def tag(model: ModelFile, batch: Arrays) -> tuple[Arrays, Arrays]:
    """What a tagger gives for each segment, as (batch, segments, units), and for each essay."""
    heads = model.heads
    lengths = batch["segments"]
    # A row a segment, after one that stands for all padding. `states` is a view of it, and each layer adds to that.
    table = np.zeros((1 + lengths.size, len(heads["segment_dense"][1])), np.float32)
    states = table[1:].reshape(*lengths.shape, -1)
    numbers = np.arange(1, len(table)).reshape(lengths.shape) * (lengths > 0)
    moments = Moments(padded_lengths(batch["tokens"]))
    before = None
    for window in encoder_windows(model, batch):
        moments.add(window)
        is_whole, pooled = _pooled_segments(model, batch, window, before)
        states[is_whole] = _first_layer(model, batch, is_whole, pooled)
        before = window
    for layer in segment_layers(model):
        for window in lstm_windows(numbers, table, heads[layer]):
            states[:, window.steps] += np.concatenate(window.states, axis=2).swapaxes(0, 1)
    essays = moments.features()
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


def _first_layer(model: ModelFile, batch: Arrays, chosen: np.ndarray, pooled: Sequence[np.ndarray]) -> np.ndarray:
    """A row for each of the `chosen` segments."""
    joined = np.hstack([*pooled, batch["segment_measures"][chosen]], dtype=np.float32)
    hidden = dense(joined, *model.heads["segment_dense"])
    if model.language_model:
        kernel, centre, gains = model.heads["language_model_dense"]
        hidden += (batch["segment_states"][chosen] - centre) * gains @ kernel
    return np.asarray(np.maximum(hidden, 0))


def _pooled_segments(
    model: ModelFile, batch: Arrays, window: Window, before: Window | None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which segments end in this window, and a row for each of those. One may have begun in the window `before`."""
    lengths = batch["segments"]
    ends = np.cumsum(lengths, axis=1)
    is_whole = (lengths > 0) & (window.steps.start < ends) & (ends <= window.steps.stop)
    first_step = window.steps.start
    states = window.states
    if before:
        tails = [direction[-lengths.max() :] for direction in before.states]
        first_step -= len(tails[0])
        states = [np.concatenate(pair) for pair in zip(tails, states, strict=True)]
    tokens = batch["tokens"][:, first_step:]
    essays = np.nonzero(is_whole)[0]
    sizes = lengths[is_whole]
    ends = ends[is_whole] - first_step
    means = [np.empty((len(sizes), source.shape[-1]), np.float32) for source in (*states, model.word_vectors)]
    # Segments of one size are summed at once, which is several times as fast as `np.add.reduceat`.
    for size in np.unique(sizes).tolist():
        rows = np.flatnonzero(sizes == size)
        steps = ends[rows] - np.arange(1, size + 1)[:, None]
        of = essays[rows]
        parts = *(direction[steps, of] for direction in states), model.word_vectors[tokens[of, steps]]
        for mean, part in zip(means, parts, strict=True):
            mean[rows] = part.sum(axis=0) / size
    return is_whole, [*means, states[0][ends - 1, essays], states[1][ends - sizes, essays]]
