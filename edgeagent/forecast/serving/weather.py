"""Revise a forecast by the weather: the factory model proposes, and the station's own read-out corrects."""

from typing import NamedTuple

import numpy as np

from edgeagent.forecast.serving.correction import (
    CONTEXT,
    MODULATIONS,
    Correction,
    context_of,
    correct,
    width_of,
)
from edgeagent.forecast.serving.factory import shipped_layers
from edgeagent.forecast.serving.factory_weather import REGRESSIONS, Fit, columns_of, revise, rows_of
from edgeagent.forecast.serving.features import PAST, Floats, Situation
from edgeagent.forecast.serving.trace import Tensor
from edgeagent.forecast.serving.weather_features import (
    LEADING,
    PATHS,
    SITE_FEATURES,
    series_of,
    weather_features,
)
from edgeagent.readings import ALL_HORIZONS

_KNOTS = np.log([1, 3, 7, 14, 26, ALL_HORIZONS])
HORIZON_FEATURES = np.array(
    [np.interp(np.log(np.arange(1, ALL_HORIZONS + 1)), _KNOTS, knot) for knot in np.eye(len(_KNOTS))],
    np.float32,
).T
"""[horizon, feature]: how near each horizon is to each of a few."""
_MOVES = 1 + REGRESSIONS + 2
"""The factory model's own move, and the signals that it has weighed."""


class WeatherWeights(NamedTuple):
    """What a station has learned of the weather."""

    usual: Floats
    """The sums of `Series.remembered`, over the recent forecasts."""
    fit: Fit
    correction: Correction

    def arrays(self) -> tuple[Tensor, ...]:
        return self.usual, *self.fit, *self.correction


def correction_columns() -> int:
    """How many inputs the station's read-out gets."""
    return int(_MOVES + _plain_columns() + PATHS + CONTEXT + 1 + MODULATIONS * len(LEADING))


def _plain_columns() -> int:
    """The first of the regressions' inputs: the feature nodes, and what only a site can interpret."""
    return len(shipped_layers()["nodes_bias"]) + SITE_FEATURES


def pm25_inputs(situation: Situation, usual: Tensor) -> tuple[Tensor, Tensor]:
    """The `context` and the `levels` that `revise` takes. `usual` is `Series.usual`."""
    level = np.log(situation.scale) - usual[:, -1:]
    parts = [level, np.log(situation.scale / situation.offset) / 2, situation.means, situation.past]
    context = np.concatenate(parts, axis=1).clip(-4, 4).mT
    levels = (level + situation.past[:, : len(PAST)]).clip(-4, 4)
    return context, levels


def with_weather(
    points: Tensor, packed: Tensor, origin: Tensor, weather: Tensor, weights: WeatherWeights
) -> tuple[Tensor, ...]:
    """The results of `correct`, then the origin's rows for the regressions, and what it adds to `usual`.

    `packed` is a `Situation`, and `weather` is [batch, quantity, hour], as in a `WeatherView`.
    """
    layers, situation = shipped_layers(), Situation.unpack(packed)
    series = series_of(weather, np.log(situation.scale))
    usual = series.usual(weights.usual)
    features = weather_features(series, usual, origin)
    columns = columns_of(layers, features)
    context, levels = pm25_inputs(situation, usual)
    z = situation.changes(points)
    revision = revise(layers, z.mT, HORIZON_FEATURES, context, levels, columns, weights.fit)

    proposed = revision.quantiles.mT
    moves = np.concatenate([2 * (proposed[:, 1:2] - z[:, 1:2]), revision.signals.mT], axis=1)
    ahead = features[:, len(PAST) :]
    own, modulations = context_of(z, situation, origin)
    leading = ahead.take(LEADING, axis=2).mT
    inputs = [
        2 * moves / width_of(proposed),
        0.4 * columns[:, len(PAST) :, : _plain_columns()].mT,
        0.5 * (ahead[:, :, :PATHS] - features[:, :1, :PATHS]).mT,
        own,
        3 * series.regional_over(points[:, 1:2]),
        *(leading * modulation for modulation in modulations),
    ]
    corrected = correct(
        z, proposed, situation, np.concatenate(inputs, axis=1).clip(-6, 6), series.reach, weights.correction
    )
    return *corrected, rows_of(columns, levels), series.remembered()
