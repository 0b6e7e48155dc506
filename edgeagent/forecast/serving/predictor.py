"""The frozen predictor: a window of steps in, every member's median and the blend's interval out.

Each learner fits only what the factory model gets wrong at its station. A learner that knows nothing
therefore repeats the factory model, and the ridge pulls it back there. Corrections are in widths of the
factory model's interval, so that calm and wild hours teach alike. What they correct on the first day,
they correct at the same hour of the second.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeagent.forecast.serving.correction import Correction
from edgeagent.forecast.serving.extremes import CEILING, bounded, smoothed, strangeness
from edgeagent.forecast.serving.factory import air_hidden, air_quantiles, dense, shipped_layers
from edgeagent.forecast.serving.features import (
    Floats,
    Layout,
    pm25_features,
    site_feature_count,
    site_features,
)
from edgeagent.forecast.serving.trace import Tensor
from edgeagent.forecast.serving.weather import WeatherWeights
from edgeagent.models import Network
from edgeagent.readings import ALL_HORIZONS, HORIZONS

BASELINES = ("persistence", "factory")
"""The models without learners. They take no neighbours."""
# The factory's data is hourly, so what the last minutes mean is set here: the air wanders on from where the
# hour ended, not from its mean.
_TAIL_PULL = np.asarray(np.outer([0.3, 0.3, 0], 0.3 + 0.7 * 0.6 ** np.arange(ALL_HORIZONS)), np.float32)
_DISTANCES = np.array([[-1, 1, 0], [-1, 0, 1], [0, -1, 1]], np.float32)
"""From three quantiles: the median less the low one, the high less the low, and the high less the median."""
_PM25, _MIDDLE = np.array(0), np.array(1)
_SUMMARY = 1.5 * np.eye(ALL_HORIZONS, dtype=np.float32)[:, [0, 2, 5, 8, 11, 15, 19, 23]]


class Weights(NamedTuple):
    """All that differs between stations. The members' networks stand side by side."""

    direct: Floats
    hidden: Floats
    bias: Floats
    readout: Floats
    intercept: Floats
    on_factory: Floats
    """[member, 1]: 1 where the member corrects the factory model, 0 for persistence."""
    shares: Floats
    """[member, horizon]"""
    widths: Floats
    """[(low, median, high), horizon]: signed factors on the factory model's distances. The median's is 0."""


class Frozen(NamedTuple):
    """A predictor as it serves from one freeze to the next."""

    model: str
    columns: tuple[str, ...]
    members: tuple[str, ...]
    weights: Weights
    origin: int
    """The step at which it was frozen."""
    weather: WeatherWeights
    neighbours: Correction

    def lacks_weather(self) -> str | None:
        """Why the weather has no bearing on this predictor, if it has none."""
        return "persistence takes no weather" if self.model == "persistence" else None

    def only(self, member: str) -> "Frozen":
        """The same predictor with all the weight on one member."""
        shares = np.zeros_like(self.weights.shares)
        shares[self.members.index(member)] = 1
        return self._replace(model=member, weights=self.weights._replace(shares=shares))


def input_count(columns: tuple[str, ...]) -> int:
    """How many inputs the learners get from these columns."""
    return int(_SUMMARY.shape[1] + len(shipped_layers()["air_nodes_bias"]) + site_feature_count(columns))


def predict(window: Tensor, origin: Tensor, layout: Layout, weights: Weights) -> tuple[Tensor, ...]:
    """Forecast from the arguments of `site_features`.

    Returns, each behind the batch axis:
    - the points, [(low, median, high), horizon] in µg/m³;
    - each member's median, [member, horizon of the first day];
    - what a sample needs to know: (scale, offset, the factory's medians, its intervals' widths, the inputs);
    - the `Situation`, packed, which the later stages need.
    """
    batch, layers = window.shape[0], shipped_layers()
    features, precedents, situation = pm25_features(window.take(_PM25, axis=1))
    scale, offset, peak, *_ = situation
    tails, calendar, covariates = site_features(window, origin, layout, situation)

    hidden = air_hidden(layers, features, precedents)
    quantiles = air_quantiles(layers, hidden)
    distances = (_DISTANCES @ quantiles).clip(0.005, 4)
    median = quantiles.take(_MIDDLE, axis=1) + tails @ _TAIL_PULL
    width = distances.take(_MIDDLE, axis=1)[:, :HORIZONS]

    learned = dense(layers, "air_nodes", hidden)
    x = np.concatenate([median @ _SUMMARY, learned, 4 * tails, calendar, covariates], axis=1).clip(-4, 4)
    row = x.reshape(batch, 1, -1)
    nodes = np.tanh(row @ weights.hidden + weights.bias)
    corrections = nodes @ weights.readout + (row @ weights.direct + weights.intercept)
    corrections = corrections.clip(-1, 1).reshape(batch, -1, HORIZONS) * width.reshape(batch, 1, HORIZONS)
    corrections = np.concatenate([corrections, corrections], axis=2)
    change = median.reshape(batch, 1, ALL_HORIZONS) * weights.on_factory + corrections
    sizes = [each.reshape(batch, 1) for each in (scale, offset)]
    seen = np.concatenate([*sizes, median[:, :HORIZONS], width, x], axis=1)

    members = scale * np.exp(change)
    blend = (members * weights.shares).sum(axis=1, keepdims=True)
    levels = smoothed(blend * np.exp(distances * weights.widths), strangeness(scale, offset))
    medians = (members[:, :, :HORIZONS] - offset).clip(0, CEILING)
    return bounded(levels - offset, peak), medians, seen, situation.pack()


def side_by_side(
    networks: Sequence[Network | None], inputs: int
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Join the members' networks into the first five `Weights`. None corrects nothing.

    A network that was fitted before a column appeared ignores the new inputs.
    """
    nodes = sum(len(network.bias) for network in networks if network is not None)
    nodes += -nodes % 32  # onnxruntime keeps a memory plan for every shape that it has seen
    targets = len(networks) * HORIZONS
    shapes = ((inputs, targets), (inputs, nodes), (1, nodes), (nodes, targets), (1, targets))
    direct, hidden, bias, readout, intercept = (np.zeros(shape, np.float32) for shape in shapes)
    first = 0
    for member, network in enumerate(networks):
        if network is not None:
            own = slice(member * HORIZONS, (member + 1) * HORIZONS)
            own_nodes = slice(first, first + len(network.bias))
            first = own_nodes.stop
            direct[: len(network.direct), own] = network.direct
            hidden[: len(network.hidden), own_nodes] = network.hidden
            bias[0, own_nodes] = network.bias
            readout[own_nodes, own] = network.readout
            intercept[0, own] = network.offset
    return direct, hidden, bias, readout, intercept
