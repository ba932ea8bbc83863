"""The encoder for other projects: a graph of stock layers that Keras 2.15 and Keras 3 both load, and its tokenizer.

Keras masks cannot be used: some releases drop them in `Bidirectional`, and others cannot load them from HDF5. Nor can
Keras write the file, since each release adds arguments that older ones refuse. So the graph is written out here, in
Keras 2's dialect, and handles padding by arithmetic:

- A flag, 1 on padding, is joined to each word vector. Its row of the LSTM kernel shuts the input and forget gates,
  which holds the state at zero on padding in both directions. The gates saturate, so training leaves the row alone.
- A softmax over -1e9 times the flag weighs the real tokens equally and the padding not at all.

Both would overflow float16, so each layer names its dtype, which a host's mixed-precision policy then leaves alone.
"""

import ast
import inspect
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nea_disco.errors import ModelFileError, OutputError
from nea_disco.io.files import write_bytes
from nea_disco.io.model_file import ModelFile, read_model
from nea_disco.io.outputs import OutputFolder
from nea_disco.text import cleaning, standalone, tokenizer


def _layer(kind: str, name: str, sources: Sequence[str], dtype: str = "float32", **config: Any) -> dict[str, Any]:
    nodes = [[[source, 0, 0, {}] for source in sources]] if sources else []
    config = {"name": name, "dtype": dtype, **config}
    return {"class_name": kind, "name": name, "config": config, "inbound_nodes": nodes}


def _keras_graph(words: int, width: int, units: int) -> dict[str, Any]:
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
    ends = {"input_layers": [["tokens", 0, 0]], "output_layers": ["mean_over_time", 0, 0]}
    return {"class_name": "Functional", "config": {"name": "encoder", "layers": layers, **ends}}


def model_bytes(model: ModelFile) -> bytes:
    """A scorer gets no graph: plain Keras would load its bare encoder, and give vectors where scores were expected."""
    if model.spec:
        return model.to_bytes()
    words, width = model.word_vectors.shape
    return model.to_bytes(_keras_graph(words, width, units=model.vector_size // 2))


def export(encoder: ModelFile, outputs: OutputFolder) -> None:
    """Another model in the folder may be the only copy of a long run's result, or a tuned encoder's original."""
    path = outputs.folder / "encoder.h5"
    content = model_bytes(encoder)
    if path.is_file():
        if _as_exported(path) != content:
            raise OutputError(f"{path}: another model is there, and would be lost. Remove it, or give another --out.")
        content = path.read_bytes()
    with outputs.writing() as staging:
        write_bytes(staging / path.name, content)
        write_bytes(staging / "essay_tokenizer.py", _standalone_tokenizer().encode())


def _as_exported(path: Path) -> bytes | None:
    with suppress(ModelFileError):
        return model_bytes(read_model(path, "encoder"))
    return None


def _standalone_tokenizer() -> str:
    """The source of three modules of ours, end to end, under the last one's docstring and all their outside imports."""
    imports, bodies = set(), []
    for module in (cleaning, tokenizer, standalone):
        source = inspect.getsource(module)
        found = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
        imports |= {ast.unparse(node) for node in found if "nea_disco" not in ast.unparse(node)}
        bodies.append("\n".join(source.splitlines()[found[-1].end_lineno :]).strip())
    header = f'"""{standalone.__doc__}"""\n\n' + "\n".join(sorted(imports))
    return "\n\n\n".join([header, *bodies]) + "\n"
