"""From a language model's files to the arrays of its `Network`."""

from pathlib import Path

import numpy as np

from nea_disco.features.inputs import Arrays
from nea_disco.features.language_model.checkpoint import Checkpoint
from nea_disco.features.language_model.graph import int8_graph, peaks_graph
from nea_disco.features.language_model.network import Network
from nea_disco.io.essays import Layout, read_essays

# Later layers cost time, and score essays no better.
_LAYERS = 8
_SAMPLE = Path(__file__).parents[2] / "sample/train.csv"
_MEASURED_ESSAYS = 6
_LEAST_PEAK = 0.5
# The share of a channel's size, on a log scale, that its weights take over.
_MIGRATION = 0.8
# Levels are rounded to so many steps for each doubling, so that processors nearly always agree on them.
_STEPS = 2


def measured_levels(folder: Path) -> np.ndarray:
    """From each channel's peak on a few of the sample's essays."""
    checkpoint = Checkpoint(folder)
    layers = min(_LAYERS, checkpoint.config.num_hidden_layers)
    network = Network.of(_arrays(checkpoint, peaks_graph(checkpoint, layers)))
    peaks = []
    for document in read_essays(_SAMPLE, Layout()).documents[:_MEASURED_ESSAYS]:
        ids = np.array(network.tokenizer.encode(document.text, add_special_tokens=False).ids)
        peaks += [np.concatenate(network.run(window)) for window in network.windows(ids)]
    exponents = _MIGRATION * np.log2(np.max(peaks, axis=0, initial=_LEAST_PEAK))
    return np.asarray(np.exp2(np.rint(exponents * _STEPS) / _STEPS), np.float32).reshape(layers, -1)


def converted(folder: Path, levels: np.ndarray) -> Arrays:
    checkpoint = Checkpoint(folder)
    return _arrays(checkpoint, int8_graph(checkpoint, levels))


def _arrays(checkpoint: Checkpoint, graph: bytes) -> Arrays:
    """RoBERTa was trained in float16, so its word embeddings lose nothing at that size."""
    config = checkpoint.config
    first_position = config.pad_token_id + 1
    positions = checkpoint.weight("embeddings.position_embeddings.weight")[first_position:]
    return {
        "graph": np.frombuffer(graph, np.uint8),
        "tokenizer": np.frombuffer(checkpoint.tokenizer().to_str().encode(), np.uint8),
        "embeddings": checkpoint.weight("embeddings.word_embeddings.weight").astype(np.float16),
        "positions": positions + checkpoint.weight("embeddings.token_type_embeddings.weight")[0],
        "ends": np.array([config.bos_token_id, config.eos_token_id]),
    }
