"""The shipped graphs are what their source gives. If one is not, run `make graphs`."""

import numpy as np
import onnx
from onnx import numpy_helper

from edgeagent.forecast.serving import graphs
from scripts.graphs import build


def parts(name, data):
    """The graph without its constants, and those, whose last digit may differ between processors."""
    graph = onnx.GraphProto.FromString(data) if name == graphs.TEMPLATE else onnx.load_from_string(data).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    graph.ClearField("initializer")
    return graph, constants


def test_each_shipped_graph_matches_its_source():
    built = build()
    assert {graphs.path(name) for name in built} == set(graphs.path("any").parent.glob("*.pb"))
    for name, data in built.items():
        (graph, constants), (shipped, shipped_constants) = parts(name, data), parts(name, graphs.read(name))
        assert graph == shipped, name
        assert constants.keys() == shipped_constants.keys()
        for key, values in constants.items():
            np.testing.assert_allclose(shipped_constants[key], values, rtol=1e-5, atol=1e-7, strict=True)
