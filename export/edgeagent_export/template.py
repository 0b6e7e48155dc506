"""A model whose weights are filled in later. That needs no onnx, and takes no longer than copying them.

An ONNX file is a protobuf message, which is its fields in a row. So a template is a checked graph, to which
the fields for inputs, outputs and weights are added. Their numbers are those of onnx.proto.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeagent_export.graph import IR_VERSION, OPSET, PRODUCER, Shape

_MODEL_IR, _MODEL_PRODUCER, _MODEL_GRAPH, _MODEL_OPSET, _MODEL_METADATA = 1, 2, 7, 8, 14
_GRAPH_INITIALIZER, _GRAPH_INPUT, _GRAPH_OUTPUT = 5, 11, 12
_TENSOR_DIMS, _TENSOR_TYPE, _TENSOR_NAME, _TENSOR_DATA = 1, 2, 8, 9
_ELEMENT_TYPES = {"float32": 1, "int64": 7}


def fill(
    template: bytes,
    inputs: Mapping[str, tuple[type, Shape]],
    outputs: Mapping[str, Shape],
    weights: Mapping[str, NDArray[Any]],
    metadata: Mapping[str, str],
) -> bytes:
    """The self-contained model. Each input of the template's graph must be among `inputs` or `weights`."""
    graph = [
        template,
        *(_field(_GRAPH_INPUT, _value(name, kind, shape)) for name, (kind, shape) in inputs.items()),
        *(_field(_GRAPH_OUTPUT, _value(name, np.float32, shape)) for name, shape in outputs.items()),
        *(_field(_GRAPH_INITIALIZER, _tensor(name, array)) for name, array in weights.items()),
    ]
    model = [
        _field(_MODEL_IR, IR_VERSION),
        _field(_MODEL_PRODUCER, PRODUCER),
        _field(_MODEL_GRAPH, b"".join(graph)),
        _field(_MODEL_OPSET, _pair("", OPSET)),
        *(_field(_MODEL_METADATA, _pair(key, value)) for key, value in metadata.items()),
    ]
    return b"".join(model)


def _value(name: str, kind: type, shape: Shape) -> bytes:
    """A `ValueInfoProto`. An axis is a size in field 1, or a name in field 2."""
    axes = (_field(2 if isinstance(axis, str) else 1, axis) for axis in shape)
    tensor_type = _pair(_ELEMENT_TYPES[np.dtype(kind).name], b"".join(_field(1, axis) for axis in axes))
    return _pair(name, _field(1, tensor_type))


def _tensor(name: str, array: NDArray[Any]) -> bytes:
    fields = [
        *(_field(_TENSOR_DIMS, size) for size in array.shape),
        _field(_TENSOR_TYPE, _ELEMENT_TYPES[array.dtype.name]),
        _field(_TENSOR_NAME, name),
        _field(_TENSOR_DATA, np.asarray(array, array.dtype.newbyteorder("<")).tobytes()),
    ]
    return b"".join(fields)


def _pair(first: int | str, second: int | str | bytes) -> bytes:
    """A message of the fields 1 and 2."""
    return _field(1, first) + _field(2, second)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
