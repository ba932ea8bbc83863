"""An embedding and an LSTM on ONNX Runtime, by the graph of lstm.onnxtxt."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from nea_disco.io.model_file import SHUT
from nea_disco.text.tokenizer import PAD

# Its official builds otherwise report their use to Microsoft, and keep a device id in the user's home.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime


@cache
def _session() -> onnxruntime.InferenceSession:
    """A step is too small to share out, so each call keeps to its own thread."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level, options.enable_cpu_mem_arena = 1, 4, False
    # Batches differ in shape, so a plan of one's memory is of no use to the next.
    options.enable_mem_pattern = False
    graph = Path(__file__).with_name("lstm.onnx").read_bytes()
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def lstm_states(tokens: np.ndarray, vectors: np.ndarray, weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each direction's states, as (steps, batch, units) and zero on padding. `weights` are Keras's, three for each."""
    units = len(weights[1])
    shapes = [(vectors.shape[1], 4 * units), (units, 4 * units), (4 * units,)]
    if [array.shape for array in weights] not in (shapes, 2 * shapes):
        raise ValueError("an LSTM's weights do not fit each other")
    ids, rows = np.unique(tokens.T, return_inverse=True)
    shared = {
        "embedded": vectors[ids],
        "is_padding": (ids == PAD).astype(np.float32)[:, None],
        "shut": np.repeat(np.array([SHUT, SHUT, 0, SHUT], np.float32), units),
        "zeros": np.zeros((len(tokens), units), np.float32),
    }
    states = []
    for start, order in zip(range(0, len(weights), 3), (1, -1), strict=False):
        inputs = dict(zip(("kernel", "recurrent_kernel", "bias"), weights[start:], strict=False))
        inputs["rows"] = np.ascontiguousarray(rows.reshape(tokens.T.shape)[::order], np.int64)
        states.append(_session().run(None, shared | inputs)[0][::order])
    return states
