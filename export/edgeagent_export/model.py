"""Write a graph as an ONNX model."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edgeagent_export.graph import IR_VERSION, OPSET, PRODUCER, Graph


def serialize(graph: Graph) -> bytes:
    """Return a self-contained model that has passed onnx's checker, types and shapes included."""
    return bytes(_checked(graph).SerializeToString())


def make_template(graph: Graph) -> bytes:
    """The checked graph without its inputs and outputs, for `template.fill`."""
    body = _checked(graph).graph
    body.ClearField("input")
    body.ClearField("output")
    return bytes(body.SerializeToString())


def _checked(graph: Graph) -> onnx.ModelProto:
    needed = set(graph.outputs)
    nodes = []
    for operator, inputs, output, attributes in reversed(graph.operations):
        if output in needed:
            needed.update(inputs)
            nodes.append(helper.make_node(operator, inputs, [output], **attributes))
    initializers = []
    for name, array in graph.constants.items():
        if name not in needed:
            continue
        if array.dtype == np.float32 and array.size > 256 and _fits_half(array):
            initializers.append(numpy_helper.from_array(array.astype(np.float16), f"{name}_half"))
            nodes.append(helper.make_node("Cast", [f"{name}_half"], [name], to=TensorProto.FLOAT))
        else:
            initializers.append(numpy_helper.from_array(array, name))
    body = helper.make_graph(
        nodes[::-1],
        "edgeagent",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)
            for name, (kind, shape) in graph.inputs.items()
        ],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, dims)
            for name, dims in graph.outputs.items()
        ],
        initializers,
    )
    model = helper.make_model(
        body, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)], producer_name=PRODUCER
    )
    onnx.checker.check_model(model, full_check=True)
    return model


def _fits_half(array: np.typing.NDArray[np.float32]) -> bool:
    """Whether float16 holds the values exactly, in half the bytes."""
    with np.errstate(over="ignore"):
        return bool((array.astype(np.float16) == array).all())
