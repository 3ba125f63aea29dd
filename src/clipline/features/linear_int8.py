"""The linear layers of an exported transformer in int8.

A transformer's activations have a few channels and a few tokens that dwarf the rest, so plain rounding loses too much.
Each layer's input is therefore centred and evened out by channel, as in SmoothQuant (Xiao et al., ICML 2023), and then
scaled token by token. The weights and the bias undo all three steps, so they change nothing but the rounding.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from clipline.runtime.sessions import open_session

RUNTIME_OPERATORS = "com.microsoft"
TINY = np.array(1e-6, np.float32)


@dataclass(frozen=True)
class _Evened:
    """A tensor that is ready to be rounded: (the original - `mean`) / `spread` / `peaks`."""

    name: str
    mean: np.ndarray  # of each channel
    spread: np.ndarray  # of each channel
    peaks: str  # the tensor of each token's largest size


class _Graph:
    """Collects nodes, and the constants that they use."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, output: str = "", domain: str = "") -> str:
        output = output or f"int8 node {len(self.nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain))
        return output

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"int8 constant {len(self.constants)}"))
        return self.constants[-1].name


def quantise_linear(exact: Path, target: Path, examples: tuple[np.ndarray, ...]) -> None:
    """The channels that stand out belong to the network and not to the footage, so the examples show them."""
    model = onnx.load(exact)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    linear = [node for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in stored]
    samples = _values(model, list(dict.fromkeys(node.input[0] for node in linear)), examples)

    graph = _Graph()
    evened: dict[str, _Evened] = {}
    for node in model.graph.node:
        if node not in linear:
            graph.nodes.append(node)
            continue
        source, weights = node.input
        if source not in evened:  # queries, keys and values share theirs
            evened[source] = _even_out(graph, source, samples[source])
        _multiply(graph, evened[source], numpy_helper.to_array(stored[weights]), node.output[0])

    used = {name for node in graph.nodes for name in node.input}
    constants = [tensor for name, tensor in stored.items() if name in used] + graph.constants
    rewritten = helper.make_graph(graph.nodes, model.graph.name, model.graph.input, model.graph.output, constants)
    operator_sets = [*model.opset_import, helper.make_opsetid(RUNTIME_OPERATORS, 1)]
    onnx.save(helper.make_model(rewritten, ir_version=model.ir_version, opset_imports=operator_sets), target)


def _values(model: onnx.ModelProto, tensors: list[str], examples: tuple[np.ndarray, ...]) -> dict[str, np.ndarray]:
    """What these tensors hold for the examples."""
    feed = {slot.name: array for slot, array in zip(model.graph.input, examples, strict=True)}
    outputs = len(model.graph.output)
    model.graph.output.extend(onnx.ValueInfoProto(name=tensor) for tensor in tensors)
    values = open_session(model.SerializeToString()).run(tensors, feed)
    del model.graph.output[outputs:]
    return dict(zip(tensors, values, strict=True))


def _even_out(graph: _Graph, source: str, sample: np.ndarray) -> _Evened:
    tokens = sample.reshape(-1, sample.shape[-1])
    mean = tokens.mean(0)
    reach = np.abs(tokens - mean).max(0) + TINY
    # The root leaves half of the unevenness to the weights. A channel that is quiet here may be loud on real footage.
    spread = np.sqrt(np.maximum(reach, np.median(reach)))
    even = graph.add("Mul", graph.add("Sub", source, mean), 1 / spread)
    peaks = graph.add("ReduceMax", graph.add("Abs", even), np.array([-1]))
    peaks = graph.add("Add", peaks, TINY)
    return _Evened(graph.add("Div", even, peaks), mean, spread, peaks)


def _multiply(graph: _Graph, source: _Evened, weights: np.ndarray, output: str) -> None:
    scaled = weights * source.spread[:, None]
    steps = np.abs(scaled).max(0) / 127 + TINY**2
    rounded = np.rint(scaled / steps).astype(np.int8)
    product = graph.add("DynamicQuantizeMatMul", source.name, rounded, steps, domain=RUNTIME_OPERATORS)
    graph.add("Add", graph.add("Mul", product, source.peaks), source.mean @ weights, output=output)
