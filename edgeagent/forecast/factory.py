"""The factory model: a small gated network that every station starts from. `make factory` trains it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from edgeagent.forecast.features import Floats
from edgeagent.forecast.trace import Tensor

PATH = Path(__file__).with_name("factory.npz")


@cache
def shipped_weights() -> dict[str, Floats]:
    """The weights in the package, stored as float16."""
    with np.load(PATH) as file:
        return {name: file[name].astype(np.float32) for name in file}


def factory_quantiles(
    weights: Mapping[str, Floats], features: Tensor, activations: list[Tensor] | None = None
) -> Tensor:
    """Map PM2.5 features to [batch, 72]: the change of z at the 10, 50 and 90% quantile, by horizon.

    Training collects in `activations` what it needs for the gradient.
    """
    state = features @ weights["input"] + weights["input_bias"]
    gate = (state @ weights["gate"] + weights["gate_bias"]).clip(0, np.inf)
    value = np.tanh(state @ weights["value"] + weights["value_bias"])
    hidden = np.concatenate([state, gate * value], axis=1)
    if activations is not None:
        activations += [state, gate, value, hidden]
    return hidden @ weights["output"] + weights["output_bias"]
