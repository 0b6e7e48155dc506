"""A computation as plain data. Importing this does not import onnx."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

# onnx's own defaults are newer than any onnxruntime can load.
IR_VERSION = 8
OPSET = 17
PRODUCER = "edgeagent"

Shape = Sequence[int | str]
"""A named axis is dynamic."""


class Operation(NamedTuple):
    """One standard ONNX operator of opset 17, with a single output."""

    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]


class Graph(NamedTuple):
    """Operations in the order in which they can run. Outputs are float32."""

    inputs: dict[str, tuple[type, Shape]]
    outputs: dict[str, Shape]
    constants: dict[str, NDArray[Any]]
    operations: list[Operation]
