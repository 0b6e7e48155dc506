"""The factory model: a small network that every station starts from. `make factory` trains it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.serving.trace import Tensor, relu, softmax
from edgeagent.readings import HORIZONS

PATH = Path(__file__).with_name("factory.npz")
DAYS = ("output", "second_day")
"""The output layers."""


@cache
def shipped_weights() -> dict[str, Floats]:
    """The weights in the package, stored as float16."""
    with np.load(PATH) as file:
        return {name: file[name].astype(np.float32) for name in file}


def factory_hidden(
    weights: Mapping[str, Floats],
    features: Tensor,
    precedents: Tensor,
    activations: list[Tensor] | None = None,
) -> Tensor:
    """Map PM2.5's `Features` to the last hidden layer.

    Each head looks for past days like this one, and recalls how they went on. Training collects in
    `activations` what it needs for the gradient.
    """
    batch = features.shape[0]
    today = features @ weights["input"] + weights["input_bias"]
    days = np.tanh(precedents @ weights["day"] + weights["day_bias"])
    queries = (today @ weights["query"] + weights["query_bias"]).reshape(batch, len(weights["age"]), -1)
    attention = softmax(queries @ days.transpose(0, 2, 1) + weights["age"])
    recalled = (attention @ days).reshape(batch, -1)
    state = recalled @ weights["recall"] + today
    gate = relu(state @ weights["gate"] + weights["gate_bias"])
    value = np.tanh(state @ weights["value"] + weights["value_bias"])
    if activations is not None:
        activations += [today, days, queries, attention, recalled, state, gate, value]
    return np.concatenate([state, gate * value], axis=1)


def factory_quantiles(weights: Mapping[str, Floats], hidden: Tensor, day: str) -> Tensor:
    """[batch, (10, 50, 90%), horizon]: the change of z at those quantiles, on one of `DAYS`."""
    return (hidden @ weights[day] + weights[f"{day}_bias"]).reshape(hidden.shape[0], 3, HORIZONS)
