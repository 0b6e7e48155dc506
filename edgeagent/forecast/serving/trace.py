"""Record NumPy code as a list of ONNX operations, so that features and predictors are written once.

A function that uses only what `Symbol` supports runs at full speed on arrays, and on symbols it leaves
the plain data that `edgeagent_export` turns into a model. The first axis is always the batch.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from edgeagent_export.graph import Graph, Operation

Tensor = Any
"""A NumPy array, or a `Symbol` that stands for one."""

_UFUNCS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "floor_divide": "Div",  # of positive integers only
    "remainder": "Mod",
    "matmul": "MatMul",
    "absolute": "Abs",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "tanh": "Tanh",
    "sin": "Sin",
    "minimum": "Min",
    "isnan": "IsNaN",
    "reciprocal": "Reciprocal",
}
_END = np.iinfo(np.int64).max


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """A tensor of a graph that is being recorded."""

    shape = (0,)  # to ONNX's Reshape, 0 means "as in the input"

    def __init__(self, graph: Graph, name: str) -> None:
        self._graph = graph
        self.name = name

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "Symbol":
        if method == "reduce" and ufunc is np.maximum:  # in opset 17 its axes are still an attribute
            return self._record(
                "ReduceMax", *inputs, axes=[options["axis"]], keepdims=int(options["keepdims"])
            )
        return self._record(_UFUNCS[ufunc.__name__], *inputs)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> "Symbol":
        match function.__name__:
            case "concatenate":
                return self._record("Concat", *args[0], axis=options["axis"])
            case "where":
                return self._record("Where", *args)
        raise NotImplementedError(f"numpy.{function.__name__} cannot be recorded")

    def __getitem__(self, key: tuple[slice, ...]) -> "Symbol":
        starts = np.array([part.start or 0 for part in key])
        ends = np.array([_END if part.stop is None else part.stop for part in key])
        return self._record("Slice", self, starts, ends)

    def take(self, indices: Any, axis: int) -> "Symbol":
        return self._record("Gather", self, indices, axis=axis)

    def clip(self, low: float, high: float) -> "Symbol":
        return self._record("Clip", self, low, high)

    def reshape(self, *shape: int) -> "Symbol":
        return self._record("Reshape", self, np.array(shape))

    def sum(self, axis: int, keepdims: bool = False) -> "Symbol":
        return self._record("ReduceSum", self, np.array([axis]), keepdims=int(keepdims))

    @property
    def mT(self) -> "Symbol":
        """For a tensor of three axes."""
        return self._record("Transpose", self, perm=[0, 2, 1])

    def _record(self, operator: str, *inputs: Any, **attributes: Any) -> "Symbol":
        operations = self._graph.operations
        output = f"t{len(operations)}"
        operations.append(Operation(operator, [self._name(value) for value in inputs], output, attributes))
        return Symbol(self._graph, output)

    def _name(self, value: Any) -> str:
        if isinstance(value, Symbol):
            return value.name
        constants = self._graph.constants
        for name, known in constants.items():
            if known is value:
                return name
        name = f"c{len(constants)}"
        constants[name] = np.array(value, np.float32) if type(value) in (int, float) else np.asarray(value)
        return name


def rows_at(table: Any, indices: Tensor) -> Tensor:
    """`table[indices]`, for indices that may be a symbol."""
    if isinstance(indices, Symbol):
        return indices._record("Gather", table, indices, axis=0)
    return table[indices]


def trace(
    function: Callable[..., Sequence[Tensor]],
    inputs: Mapping[str, tuple[type, Sequence[int | str]]],
    outputs: Mapping[str, Sequence[int | str]],
) -> Graph:
    """Record `function`, called with one symbol for each input. Outputs are float32."""
    graph = Graph(dict(inputs), dict(outputs), {}, [])
    results = function(*(Symbol(graph, name) for name in inputs))
    for name, result in zip(outputs, results, strict=True):
        graph.operations.append(Operation("Identity", [result.name], name, {}))
    return graph
