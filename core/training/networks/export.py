"""A trained network to a small ONNX file."""

import hashlib
import io
import logging
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnx.external_data_helper import set_external_data
from onnxruntime import quantization
from torch import nn

from core.support.types import Array
from core.training.networks.architectures import Mirrored
from core.training.networks.rounding import is_coded
from core.training.networks.trunks import ADAPTER_RANK

_INPUT = "picture"
_SMALLEST_HALVED = 256
_INTEGER_OPERATIONS = ("Conv", "Relu", "MaxPool", "AveragePool", "Concat")


def export(
    model: nn.Module, pictures: Sequence[Array], flips: int, integer: bool
) -> tuple[bytes, dict[str, bytes]]:
    """The ONNX file, and the file of its frozen weights by its path in the models folder.

    `pictures` are typical inputs, which set the ranges of an `integer` network. Large weights
    are always stored in 8 bits; the runtime widens them on loading unless `integer` is set.
    """
    batches = [np.atleast_3d(picture)[None].copy() for picture in pictures]
    graph = _trace(Mirrored(model, flips).eval(), torch.from_numpy(batches[0]))
    frozen = {
        _signature(_codes(weight.numpy(), 0)[0])
        for name, weight in model.named_parameters()
        if not weight.requires_grad and name.endswith("weight") and weight.ndim > 1
    }
    if integer:
        graph = _to_integer(graph, batches)
    _shrink_weights(graph.graph)
    shared = _move_out(graph.graph, frozen)
    return graph.SerializeToString(), shared


def export_any_size(model: nn.Module, example: Array) -> bytes:
    """The ONNX file of a fully convolutional network, which then takes RGB pictures of other sizes too."""
    traced = _trace(model.eval(), torch.from_numpy(example[None]))
    for value, first in ((traced.graph.input[0], 1), (traced.graph.output[0], -2)):
        for side, name in zip(value.type.tensor_type.shape.dim[first:], ("rows", "columns"), strict=False):
            side.dim_param = name
    _shrink_weights(traced.graph)
    return bytes(traced.SerializeToString())


def _trace(model: nn.Module, example: torch.Tensor) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()), torch.no_grad():
        names = list(model(example))
        program = torch.onnx.export(
            model, (example,), input_names=[_INPUT], output_names=names, opset_version=20, dynamo=True
        )
    assert program is not None
    traced: onnx.ModelProto = program.model_proto
    # The exporter's notes hold stack traces, and so the paths of the machine that trained.
    graph = traced.graph
    items: list[Any] = [traced, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for item in items:
        item.ClearField("metadata_props")
    graph.ClearField("value_info")
    return traced


def _codes(weight: Array, axis: int) -> tuple[Array, Array]:
    """8-bit codes, and the step that they count for each output channel."""
    others = tuple(other for other in range(weight.ndim) if other != axis)
    step = np.maximum(np.abs(weight).max(others, keepdims=True), 1e-30) / 127
    return np.rint(weight / step).astype(np.int8), step


def _signature(codes: Array) -> tuple[int, int]:
    """Recognises a weight after export has renamed it, transposed it or folded a norm into it."""
    return codes.size, int(np.abs(codes, dtype=np.int16).sum())


def _to_integer(model: onnx.ModelProto, batches: list[Array]) -> onnx.ModelProto:
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    products = [
        node.name
        for node in model.graph.node
        if node.op_type == "MatMul"
        and node.input[1] in weights
        and min(weights[node.input[1]].dims) > ADAPTER_RANK
    ]

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Array] | None:
            return {_INPUT: batches.pop()} if batches else None

    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        path = Path(folder, "network.onnx")
        if products:  # a transformer's ranges vary too much between pictures to be fixed
            quantization.quantize_dynamic(
                model, path, ["MatMul"], per_channel=True, nodes_to_quantize=products
            )
        else:
            trunk = [node.name for node in model.graph.node if node.op_type in _INTEGER_OPERATIONS][:-1]
            quantization.quantize_static(
                model,
                path,
                Reader(),
                quantization.QuantFormat.QOperator,
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=trunk,
            )
        logging.disable(logging.NOTSET)
        quantised = onnx.load(path)
    quantised.graph.ClearField("value_info")
    return quantised


def _shrink_weights(graph: onnx.GraphProto) -> None:
    channel_axes = {
        node.input[1]: int(node.op_type == "MatMul")
        for node in graph.node
        if node.op_type in ("Conv", "MatMul", "Gemm")
    }
    stored, widening = [], []
    for tensor in graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if (
            values.dtype != np.float32
            or values.size < _SMALLEST_HALVED
            or (values.ndim < 2 and "scale" in name)
        ):
            stored.append(numpy_helper.from_array(values, name))
        elif name in channel_axes and is_coded(values.shape):
            codes, step = _codes(values, channel_axes[name])
            stored += [
                numpy_helper.from_array(codes, f"{name}.q"),
                numpy_helper.from_array(step, f"{name}.s"),
            ]
            widening += [
                _widen(f"{name}.q", f"{name}.f"),
                helper.make_node("Mul", [f"{name}.f", f"{name}.s"], [name]),
            ]
        else:
            stored.append(numpy_helper.from_array(values.astype(np.float16), f"{name}.h"))
            widening.append(_widen(f"{name}.h", name))
    nodes = [*widening, *graph.node]
    for field, items in (("initializer", stored), ("node", nodes)):
        graph.ClearField(field)
        getattr(graph, field).extend(items)


def _widen(source: str, target: str) -> onnx.NodeProto:
    return helper.make_node("Cast", [source], [target], to=onnx.TensorProto.FLOAT)


def _move_out(graph: onnx.GraphProto, frozen: set[tuple[int, int]]) -> dict[str, bytes]:
    """Put the frozen weights in a file named after its content, so that equal ones are one file."""
    coded = [tensor for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.INT8]
    tensors = [tensor for tensor in coded if _signature(numpy_helper.to_array(tensor)) in frozen]
    if not tensors:
        return {}
    tensors.sort(key=lambda tensor: tensor.raw_data)
    content = b"".join(tensor.raw_data for tensor in tensors)
    name, offset = f"shared/{hashlib.sha256(content).hexdigest()[:12]}.weights", 0
    for tensor in tensors:
        set_external_data(tensor, name, offset, len(tensor.raw_data))
        offset += len(tensor.raw_data)
        tensor.ClearField("raw_data")
    return {name: content}
