"""The encoder as a graph of stock Keras layers, in the HDF5 layout that Keras 2.15 and Keras 3 both load.

Keras masks cannot be used: some releases drop them in `Bidirectional`, and others cannot load them from HDF5. Nor can
Keras write the file, since each release adds arguments that older ones refuse. So the graph is written out here, in
Keras 2's dialect, and handles padding by arithmetic:

- A flag, 1 on padding, is joined to each word vector. Its row of the LSTM kernel shuts the input and forget gates,
  which holds the state at zero on padding in both directions. The gates saturate, so training leaves the row alone.
- A softmax over -1e9 times the flag weighs the real tokens equally and the padding not at all.
"""

import json
from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np

_SHUT = -1e4
_LSTM_WEIGHTS = ("kernel", "recurrent_kernel", "bias")
_WEIGHTS = {
    "words": ["words/embeddings"],
    "bilstm": [f"bilstm/{way}_lstm/{name}" for way in ("forward", "backward") for name in _LSTM_WEIGHTS],
}
_KERNELS = (1, 4)


def _layer(kind: str, name: str, sources: Sequence[str], **config: Any) -> dict[str, Any]:
    nodes = [[[source, 0, 0, {}] for source in sources]] if sources else []
    return {"class_name": kind, "name": name, "config": {"name": name, **config}, "inbound_nodes": nodes}


def _graph(words: int, width: int, units: int) -> list[dict[str, Any]]:
    lstm_config = {"name": "lstm", "units": units, "return_sequences": True}
    lstm = {"module": "keras.layers", "class_name": "LSTM", "config": lstm_config}
    return [
        _layer("InputLayer", "tokens", [], batch_input_shape=[None, None], dtype="int32"),
        _layer("Embedding", "words", ["tokens"], input_dim=words, output_dim=width),
        _layer("Reshape", "id_column", ["tokens"], target_shape=[-1, 1]),
        _layer("Rescaling", "one_minus_id", ["id_column"], scale=-1.0, offset=1.0),
        _layer("ReLU", "is_padding", ["one_minus_id"]),
        _layer("Concatenate", "flagged_words", ["words", "is_padding"], axis=-1),
        _layer("Bidirectional", "bilstm", ["flagged_words"], layer=lstm, merge_mode="concat"),
        _layer("Rescaling", "padding_penalty", ["is_padding"], scale=-1e9, offset=0.0),
        _layer("Softmax", "token_shares", ["padding_penalty"], axis=1),
        _layer("Dot", "mean", ["token_shares", "bilstm"], axes=1),
        _layer("Flatten", "vector", ["mean"]),
    ]


def write_graph(file: h5py.File, weights: Sequence[np.ndarray]) -> None:
    """Store the encoder's weights so that `keras.models.load_model` finds a whole model."""
    units = weights[2].shape[0]
    layers = _graph(len(weights[0]), weights[0].shape[1], units)
    config = {
        "name": "encoder",
        "layers": layers,
        "input_layers": [["tokens", 0, 0]],
        "output_layers": ["vector", 0, 0],
    }
    file.attrs["model_config"] = json.dumps({"class_name": "Functional", "config": config})
    flag_row = np.repeat(np.array([[_SHUT, _SHUT, 0, 0]], np.float32), units, axis=1)
    flagged = (np.vstack([array, flag_row]) if at in _KERNELS else array for at, array in enumerate(weights))
    group = file.create_group("model_weights")
    for holder in (file, group):
        holder.attrs.update(keras_version="2.15.0", backend="tensorflow")
    group.attrs["layer_names"] = list(_WEIGHTS)
    for layer, names in _WEIGHTS.items():
        group.create_group(layer).attrs["weight_names"] = names
        for name in names:
            group[layer].create_dataset(name, data=next(flagged), fletcher32=True)


def read_graph(file: h5py.File) -> list[np.ndarray]:
    """The weights that `write_graph` was given."""
    stored = [file["model_weights"][layer][name][()] for layer, names in _WEIGHTS.items() for name in names]
    return [array[:-1] if at in _KERNELS else array for at, array in enumerate(stored)]
