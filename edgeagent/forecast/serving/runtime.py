"""Serving with onnxruntime.

All stations share one session for each stage, and a station's frozen weights are its inputs. A freeze then
costs a solve and a check, and the daemon needs neither the onnx package nor a session for each station.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from edgeagent.forecast.ring import WINDOW, Ring
from edgeagent.forecast.serving import graphs
from edgeagent.forecast.serving import neighbours as near
from edgeagent.forecast.serving.features import Floats, layout_of
from edgeagent.forecast.serving.neighbours import NeighbourView
from edgeagent.forecast.serving.predictor import Frozen
from edgeagent.forecast.serving.session import FreezeError, open_session, require_agreement
from edgeagent.forecast.serving.stages import STAGES
from edgeagent.forecast.serving.trace import Tensor
from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.weather.view import WeatherView


class Query(NamedTuple):
    """A forecast to be made from the end of a ring."""

    ring: Ring
    frozen: Frozen
    weather: WeatherView | None
    neighbours: NeighbourView | None


class Served(NamedTuple):
    """The results of `predict`, then `with_neighbours`, then `with_weather`."""

    points: Floats
    unaided: Floats
    """The points without the weather."""
    alone: Floats
    """The points without the neighbours either."""
    members: Floats
    seen: Floats
    weather: Sequence[Floats]
    """The other results of `with_weather`, each a batch of one. Empty where there was no weather."""
    neighbours: Floats | None
    """The other result of `with_neighbours`, where there were any."""

    @property
    def offset(self) -> float:
        return self.seen.item(1)


def serve(query: Query) -> Served:
    return _through_stages(query, _in_onnxruntime)


def serve_checked(query: Query) -> Served:
    """Raises FreezeError unless the weights are finite and serve as NumPy computes them."""
    frozen = query.frozen
    weights = *frozen.weights, *frozen.weather.arrays(), *frozen.neighbours
    if not all(np.isfinite(array).all() for array in weights):
        raise FreezeError("the weights are not finite")
    served = serve(query)
    require_agreement(served.points, _through_stages(query, _in_numpy).points)
    return served


@cache
def _session(stage: str) -> Any:
    return open_session(graphs.read(stage))


def _in_onnxruntime(stage: str, *inputs: Tensor) -> Sequence[Floats]:
    feed = dict(zip(STAGES[stage].inputs, inputs, strict=True))
    outputs = _session(stage).run(None, feed)
    return [output.copy() for output in outputs]  # or what a station keeps would pin onnxruntime's arena


def _in_numpy(stage: str, *inputs: Tensor) -> Sequence[Floats]:
    return STAGES[stage].function(*inputs)


def _through_stages(query: Query, run: Callable[..., Sequence[Floats]]) -> Served:
    """`run` takes a stage's name and its inputs. The stages work on batches, and this is a batch of one."""
    ring, frozen, weather, neighbours = query
    window = ring.values[None, : len(frozen.columns), -WINDOW:]
    origin = np.array([ring.last * STEP_SECONDS])
    layout = layout_of(frozen.columns)
    alone, members, seen, situation = run("predictor", window, origin, *layout, *frozen.weights)

    unaided, of_neighbours = alone, None
    if neighbours:
        hours = window[:, :1, -near.HOURS :], neighbours.values[None]
        weights = neighbours.usual, *frozen.neighbours
        unaided, (of_neighbours,) = run("neighbours", alone, situation, origin, *hours, *weights)

    points, of_weather = unaided, list[Floats]()
    if weather:
        inputs = weather.values[None], *frozen.weather.arrays()
        points, *of_weather = run("weather", unaided, situation, origin, *inputs)
    return Served(points[0], unaided[0], alone[0], members[0], seen[0], of_weather, of_neighbours)
