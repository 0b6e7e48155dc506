"""The factory model: a small network that every station starts from. `make factory` trains it.

This half forecasts from PM2.5 alone, and `factory_weather` revises that by the weather. Both run on NumPy's
arrays and on the symbols of `trace`. Training gives them PyTorch's tensors, and PyTorch as `xp`.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np

from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.serving.trace import Tensor
from edgeagent.readings import ALL_HORIZONS

PATH = Path(__file__).with_name("factory.npz")

Layers = Mapping[str, Tensor]
"""The factory model's weights, by name."""

_SHARPEST = 40
"""An attention score beyond this would overflow float32."""


@cache
def shipped_layers() -> dict[str, Floats]:
    """The weights in the package, stored as float16."""
    with np.load(PATH) as file:
        return {name: file[name].astype(np.float32) for name in file}


def dense(layers: Layers, name: str, inputs: Tensor) -> Tensor:
    return inputs @ layers[name] + layers[f"{name}_bias"]


def gated(layers: Layers, name: str, state: Tensor, xp: ModuleType) -> Tensor:
    """The state, and beside it a gated layer's view of it."""
    gate, value = (dense(layers, f"{name}_{part}", state) for part in ("gate", "value"))
    return xp.concatenate([state, gate.clip(0, np.inf) * xp.tanh(value)], axis=-1)


def air_hidden(layers: Layers, features: Tensor, precedents: Tensor, xp: ModuleType = np) -> Tensor:
    """Map PM2.5's `Features` to the last hidden layer.

    Each head of attention looks for past days like this one, and recalls how they went on.
    """
    batch = features.shape[0]
    today = dense(layers, "today", features)
    days = xp.tanh(dense(layers, "day", precedents))
    queries = dense(layers, "query", today).reshape(batch, len(layers["age"]), -1)
    odds = xp.exp((queries @ days.mT + layers["age"]).clip(-_SHARPEST, _SHARPEST))
    recalled = (odds @ days / odds.sum(axis=2, keepdims=True)).reshape(batch, -1)
    return gated(layers, "air", today + dense(layers, "recall", recalled), xp)


def air_quantiles(layers: Layers, hidden: Tensor) -> Tensor:
    """[batch, (10, 50, 90%), horizon]: the change of z at those quantiles."""
    return dense(layers, "quantiles", hidden).reshape(hidden.shape[0], 3, ALL_HORIZONS)
