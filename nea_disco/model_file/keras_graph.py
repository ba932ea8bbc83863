"""The encoder as a graph of stock layers, which Keras 2.15 and Keras 3 both load.

Keras masks cannot be used: some releases drop them in `Bidirectional`, and others cannot load them from HDF5. Nor can
Keras write the file, since each release adds arguments that older ones refuse. So the graph is written out here, in
Keras 2's dialect, and handles padding by arithmetic:

- A flag, 1 on padding, is joined to each word vector. Its row of the LSTM kernel shuts the input and forget gates,
  which holds the state at zero on padding in both directions. The gates saturate, so training leaves the row alone.
- A softmax over -1e9 times the flag weighs the real tokens equally and the padding not at all.

Both would overflow float16, so each layer names its dtype, which a host's mixed-precision policy then leaves alone.
"""

from collections.abc import Sequence
from typing import Any


def _layer(kind: str, name: str, sources: Sequence[str], dtype: str = "float32", **config: Any) -> dict[str, Any]:
    nodes = [[[source, 0, 0, {}] for source in sources]] if sources else []
    config = {"name": name, "dtype": dtype, **config}
    return {"class_name": kind, "name": name, "config": config, "inbound_nodes": nodes}


def keras_graph(words: int, width: int, units: int) -> dict[str, Any]:
    lstm_config = {"name": "lstm", "units": units, "return_sequences": True, "dtype": "float32"}
    lstm = {"module": "keras.layers", "class_name": "LSTM", "config": lstm_config}
    layers = [
        _layer("InputLayer", "tokens", [], "int32", batch_input_shape=[None, None]),
        _layer("Embedding", "embedding", ["tokens"], input_dim=words, output_dim=width),
        _layer("Reshape", "id_column", ["tokens"], target_shape=[-1, 1]),
        _layer("Rescaling", "one_minus_id", ["id_column"], scale=-1.0, offset=1.0),
        _layer("ReLU", "is_padding", ["one_minus_id"]),
        _layer("Concatenate", "join_padding_flag", ["embedding", "is_padding"], axis=-1),
        _layer("Bidirectional", "bilstm", ["join_padding_flag"], layer=lstm, merge_mode="concat"),
        _layer("Rescaling", "padding_penalty", ["is_padding"], scale=-1e9, offset=0.0),
        _layer("Softmax", "token_weights", ["padding_penalty"], axis=1),
        _layer("Dot", "weighted_sum", ["token_weights", "bilstm"], axes=1),
        _layer("Flatten", "mean_over_time", ["weighted_sum"]),
    ]
    # A list of one input would make Keras 3 warn whenever the model is called on a bare array.
    ends = {"input_layers": ["tokens", 0, 0], "output_layers": ["mean_over_time", 0, 0]}
    return {"class_name": "Functional", "config": {"name": "encoder", "layers": layers, **ends}}
