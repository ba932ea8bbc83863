"""ONNX Runtime, as we use it: on the calling thread alone, and reporting to no one."""

import os
from typing import TypeAlias

# Its official builds otherwise report their use to Microsoft, and keep a device id in the user's home.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession


def session_of(graph: bytes, optimises: bool = True) -> Session:
    """A step is too small to share out, so each call keeps to its own thread."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    # Batches differ in shape, so a plan of one's memory is of no use to the next.
    options.enable_mem_pattern = False
    if not optimises:
        # Its fused residual and normalisation is five times as slow as the two apart.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return Session(graph, options, providers=["CPUExecutionProvider"])
