"""RoBERTa's first layers as an ONNX graph, from a window's summed embeddings to its tokens' states."""

from collections.abc import Callable, Sequence

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from nea_disco.features.language_model.checkpoint import Checkpoint

_MICROSOFT = "com.microsoft"
# With eight bits, a processor that has only AVX2 would overflow as it adds pairs of products.
_LARGEST_WEIGHT = 63
_CHANNELS = np.array([-1])
_WINDOWS_AND_TOKENS = np.array([0, 1])

# From a value and a kernel to their product.
_Product = Callable[[str, np.ndarray], str]


class _Graph:
    """Values go by their names. The input is "embedded", as (1, tokens, channels)."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def apply(self, operator: str, *inputs: str | np.ndarray, **attributes: str | float) -> str:
        return self._add(operator, inputs, 1, attributes)[0]

    def split(self, value: str, parts: int) -> list[str]:
        return self._add("Split", [value], parts, {"axis": -1, "num_outputs": parts})

    def _add(
        self, operator: str, inputs: Sequence[str | np.ndarray], count: int, attributes: dict[str, str | float]
    ) -> list[str]:
        outputs = [f"{operator}_{len(self._nodes)}_{number}" for number in range(count)]
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))  # type: ignore[arg-type]
        return outputs

    def _constant(self, array: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def serialised(self, outputs: Sequence[str]) -> bytes:
        embedded = helper.make_tensor_value_info("embedded", TensorProto.FLOAT, [1, "tokens", "channels"])
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "roberta", [embedded], results, self._constants)
        operators = [helper.make_opsetid("", 18), helper.make_opsetid(_MICROSOFT, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString())


def peaks_graph(checkpoint: Checkpoint, layers: int) -> bytes:
    """In float32. For each product in turn, it gives the largest size that each channel of the input reaches."""
    graph = _Graph()
    peaks = []

    def product(value: str, kernel: np.ndarray) -> str:
        peaks.append(graph.apply("ReduceMax", graph.apply("Abs", value), _WINDOWS_AND_TOKENS, keepdims=0))
        return graph.apply("MatMul", value, kernel)

    _transformer(graph, checkpoint, layers, product)
    return graph.serialised(peaks)


def int8_graph(checkpoint: Checkpoint, levels: np.ndarray) -> bytes:
    """A few channels and a few tokens are far larger than the rest. In plain int8 they would set the scale for all,
    and so magnify a processor's rounding that scores would differ between computers.

    So each channel is divided by its level, and its weights are multiplied to match (SmoothQuant, Xiao et al. 2023).
    Each token is then divided by its own peak, and its result is multiplied back.
    """
    graph = _Graph()
    unused_levels = levels.ravel()

    def product(value: str, kernel: np.ndarray) -> str:
        nonlocal unused_levels
        own_levels, unused_levels = np.split(unused_levels, [len(kernel)])
        kernel = kernel * own_levels[:, None]
        scales = np.maximum(np.abs(kernel).max(axis=0) / _LARGEST_WEIGHT, np.finfo(np.float32).tiny)
        rounded = np.rint(kernel / scales).astype(np.int8)
        levelled = graph.apply("Mul", value, 1 / own_levels)
        peaks = graph.apply("ReduceMax", graph.apply("Abs", levelled), _CHANNELS)
        unit = graph.apply("Div", levelled, peaks)
        return graph.apply("Mul", graph.apply("DynamicQuantizeMatMul", unit, rounded, scales, domain=_MICROSOFT), peaks)

    return graph.serialised([_transformer(graph, checkpoint, len(levels), product)])


def _transformer(graph: _Graph, checkpoint: Checkpoint, layers: int, product: _Product) -> str:
    config = checkpoint.config

    def dense(value: str, *names: str) -> tuple[str, np.ndarray]:
        """The product with these layers' kernels side by side, and their biases, which are still to be added."""
        kernel = np.hstack([checkpoint.weight(f"{name}.weight").T for name in names])
        return product(value, kernel), np.hstack([checkpoint.weight(f"{name}.bias") for name in names])

    def normalised(value: str, name: str) -> str:
        gain, bias = (checkpoint.weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return graph.apply("LayerNormalization", value, gain, bias, epsilon=config.layer_norm_eps)

    def residual(states: str, value: str, name: str) -> str:
        change = graph.apply("Add", *dense(value, f"{name}.dense"))
        return normalised(graph.apply("Add", change, states), name)

    states = normalised("embedded", "embeddings")
    for number in range(layers):
        layer = f"encoder.layer.{number}"
        joined, bias = dense(states, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
        attended = graph.apply(
            "MultiHeadAttention", *graph.split(joined, 3), bias, num_heads=config.num_attention_heads, domain=_MICROSOFT
        )
        states = residual(states, attended, f"{layer}.attention.output")
        hidden = graph.apply("BiasGelu", *dense(states, f"{layer}.intermediate.dense"), domain=_MICROSOFT)
        states = residual(states, hidden, f"{layer}.output")
    return states
