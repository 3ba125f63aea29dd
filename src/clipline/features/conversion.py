"""From a torch module to an ONNX file, and from that to int8. Imported only the first time a network is needed."""

import json
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization

from clipline.features.linear_int8 import quantise_linear
from clipline.runtime.sessions import open_session

QUANTISED_OPERATORS = ["Conv", "Relu", "Add", "MaxPool"]


@contextmanager
def _quiet() -> Iterator[None]:
    """The converters chatter about their own internals, which a user can do nothing about."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


def export(module: torch.nn.Module, examples: tuple[np.ndarray, ...], target: Path, free_axes: int = 1) -> None:
    """So many leading axes of every input may have any size."""
    inputs = tuple(map(torch.from_numpy, examples))
    free = tuple(dict.fromkeys(range(free_axes), torch.export.Dim.DYNAMIC) for _ in inputs)
    with _quiet():
        program = torch.onnx.export(module.eval(), inputs, dynamic_shapes=free, dynamo=True, verbose=False)
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with the paths of the machine that exported it
        program.save(target, external_data=False)


def quantise(exact: Path, target: Path, ranges_file: Path | None, examples: tuple[np.ndarray, ...]) -> None:
    """The convolutions if there are ranges for them, and otherwise the linear layers."""
    if ranges_file:
        _quantise_convolutions(exact, target, ranges_file, examples)
    else:
        quantise_linear(exact, target, examples)


def _quantise_convolutions(exact: Path, target: Path, ranges_file: Path, examples: tuple[np.ndarray, ...]) -> None:
    """Activations take the shipped ranges, so that every machine gets the same network without any footage."""
    model = onnx.load(exact)
    ranges = json.loads(ranges_file.read_text())
    overrides = {
        tensor: [{"rmin": np.array(ranges[label][0], np.float32), "rmax": np.array(ranges[label][1], np.float32)}]
        for label, tensor in _activations(model).items()
        if label in ranges
    }
    feeds = iter([{model.graph.input[0].name: examples[0][:1]}])

    class OneExample(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(feeds, None)

    with _quiet():
        quantization.quantize_static(
            model,
            target,
            OneExample(),
            op_types_to_quantize=QUANTISED_OPERATORS,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"TensorQuantOverrides": overrides},
        )


def calibrate(exact: Path, batches: Iterable[np.ndarray]) -> dict[str, tuple[float, float]]:
    """The ranges for `quantise`: the mean over batches of each activation's least and greatest value."""
    model = onnx.load(exact)
    activations = _activations(model)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=tensor) for tensor in activations.values())
    session = open_session(model.SerializeToString())
    outputs = (session.run(None, {model.graph.input[0].name: batch}) for batch in batches)
    extremes = np.mean([[(values.min(), values.max()) for values in output] for output in outputs], axis=0)
    return {
        label: (round(low, 4), round(high, 4))
        for label, (low, high) in zip(activations, extremes.tolist(), strict=True)
    }


def _activations(model: onnx.ModelProto) -> dict[str, str]:
    """Tensor names by labels such as `layer1.0.conv3.weight Add`, which do not depend on the exporter's version."""
    labels: dict[str, str] = {}
    weight = ""
    for node in model.graph.node:
        if node.op_type == "Conv":
            labels.setdefault("input", node.input[0])
            weight = node.input[1]
        if weight and node.op_type in QUANTISED_OPERATORS:
            labels[f"{weight} {node.op_type}"] = node.output[0]
    # A ReLU is folded into the operator before it, so that one's output takes the ReLU's range.
    rectified = {node.input[0] for node in model.graph.node if node.op_type == "Relu"}
    return {label: tensor for label, tensor in labels.items() if tensor not in rectified}
