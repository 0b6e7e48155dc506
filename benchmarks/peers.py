"""Other forecasters, to be scored on the same origins. Each imports its library only when it runs."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from benchmarks.scoring import Forecasts, Hourly, sampled_origins
from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS
from edgeagent.sources.weather.issue import BEHIND, WEATHER
from edgeagent.sources.weather.view import Weather

_INTERCEPT = {"one": 1.0}
_CONTEXT = 1024


def river_steps(pm25: Iterable[float]) -> Iterator[list[float]]:
    """A Bayesian SNARIMAX with 26 lags learns each hour, and yields the next 24 as ln(pm25 + 3)."""
    from river import linear_model, time_series

    model = time_series.SNARIMAX(p=26, d=0, q=0, regressor=linear_model.BayesianLinearRegression())
    last = 0.0
    for value in pm25:
        last = last if math.isnan(value) else value
        model.learn_one(math.log(last + 3), _INTERCEPT)
        yield model.forecast(HORIZONS, [_INTERCEPT] * HORIZONS)


def river(site: Hourly, weather: Weather | None) -> Forecasts:
    """It takes PM2.5 alone, and gives no interval."""
    first = int(np.isfinite(site.pm25).argmax())
    z = np.array(list(river_steps(site.pm25[first:].tolist())))
    points = np.full((*z.shape, 3), np.nan)
    points[..., 1] = np.exp(z.clip(math.log(3), 8)) - 3
    return Forecasts(np.arange(first, len(site.pm25)), points)


def chronos(site: Hourly, weather: Weather | None) -> Forecasts:
    """Chronos-2 on the sampled origins, with the other columns as covariates, and the weather as known."""
    from chronos import Chronos2Pipeline

    origins = sampled_origins(site.pm25)
    quantiles, _ = Chronos2Pipeline.from_pretrained("amazon/chronos-2").predict_quantiles(
        [_task(site, weather, origin) for origin in origins.tolist()],
        prediction_length=HORIZONS,
        quantile_levels=[0.1, 0.5, 0.9],
        batch_size=32,
    )
    return Forecasts(origins, np.array([each[0].numpy() for each in quantiles], float).clip(0))


def _task(site: Hourly, weather: Weather | None, origin: int) -> dict[str, object]:
    past = {name: values[: origin + 1][-_CONTEXT:] for name, values in site.columns.items()}
    future: dict[str, Array] = {}
    if weather:
        view = weather.at(site.first + origin)
        for row, name in enumerate(WEATHER):
            if name in past and name != "pm25":
                future[name] = np.full(HORIZONS, np.nan)
                if view:
                    future[name][:] = view.values[row, BEHIND + 1 :][:HORIZONS]
    return {"target": past.pop("pm25"), "past_covariates": past, "future_covariates": future}


PEERS: dict[str, Callable[[Hourly, Weather | None], Forecasts]] = {"river": river, "chronos-2": chronos}
