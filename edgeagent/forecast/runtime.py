"""Serving with onnxruntime.

All stations share one session, and a station's frozen weights are its inputs. A freeze then costs a solve
and a check, and the daemon needs neither the onnx package nor a session for each station.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgeagent.forecast.features import Features, Floats
from edgeagent.forecast.predictor import Weights, predict
from edgeagent.forecast.settings import HORIZONS
from edgeagent.forecast.trace import trace
from edgeagent.forecast.workshop import Workshop

_INPUTS: Mapping[str, Sequence[int | str]] = {
    "features": ("batch", "features"),
    "scale": ("batch", 1),
    "offset": ("batch", 1),
    "direct": ("inputs", "targets"),
    "hidden": ("inputs", "nodes"),
    "bias": ("nodes",),
    "readout": ("nodes", "targets"),
    "intercept": ("targets",),
    "on_factory": ("members", 1),
    "shares": ("members", HORIZONS),
    "widths": (3, HORIZONS),
}


class FreezeError(Exception):
    """An ONNX model does not give NumPy's numbers."""


def open_session(model: bytes) -> Any:
    """A session on one thread: a pool would spin for longer than these models take."""
    import onnxruntime  # 20 MB that the worker process, which imports this module too, does without

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False  # it keeps a plan for every shape that it has seen
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def require_agreement(served: Floats, expected: Floats) -> None:
    """Raise FreezeError unless the two agree to float32's accuracy. NaN agrees with nothing."""
    if not (np.abs(served - expected) <= 0.02 + 1e-4 * expected).all():
        raise FreezeError(f"onnxruntime and NumPy differ by {np.abs(served - expected).max():g} µg/m³")


def serving_model() -> bytes:
    """The predictor as an ONNX model that takes its weights as inputs."""
    from edgeagent_export.model import serialize  # imports onnx, which only the worker should hold

    inputs = {name: (np.float32, shape) for name, shape in _INPUTS.items()}
    graph = trace(lambda *tensors: [predict(*tensors)], inputs, {"pm25": ("batch", "rows", HORIZONS)})
    return serialize(graph, {})


class Runtime:
    """The session and the workshop that the stations of one process share."""

    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        self._session = open_session(workshop.submit(serving_model).result())

    def serve(self, features: Features, weights: Weights) -> Floats:
        """Return [(low, median, high, members...), horizon] for one row of features."""
        feed = dict(zip(_INPUTS, features + weights, strict=True))
        rows: Floats = self._session.run(["pm25"], feed)[0][0]
        return rows

    def check(self, features: Features, weights: Weights) -> None:
        """Raise FreezeError unless the weights are finite and serve as NumPy computes them."""
        if not all(np.isfinite(array).all() for array in weights):
            raise FreezeError("the weights are not finite")
        require_agreement(self.serve(features, weights), predict(*features, *weights)[0])
