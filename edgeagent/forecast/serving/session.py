"""Opening a model in onnxruntime, and checking it against NumPy's numbers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from edgeagent.forecast.serving.features import Floats


class FreezeError(Exception):
    """An ONNX model does not give NumPy's numbers."""


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """onnxruntime sends telemetry unless this variable is set as it starts. The old value is put back."""
    name = "ORT_DISABLE_TELEMETRY"
    before = os.environ.get(name)
    os.environ[name] = "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


def open_session(model: bytes) -> Any:
    """A session on one thread: a pool would spin for longer than these models take."""
    with _without_telemetry():
        import onnxruntime  # 20 MB, which a command that serves nothing does without

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def require_agreement(served: Floats, expected: Floats) -> None:
    """Raise FreezeError unless the two agree to float32's accuracy. NaN agrees with nothing."""
    if not (np.abs(served - expected) <= 0.02 + 1e-4 * expected).all():
        raise FreezeError(f"onnxruntime and NumPy differ by {np.abs(served - expected).max():g} µg/m³")
