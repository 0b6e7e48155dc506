"""Serving with onnxruntime.

All stations share one session for each stage, and a station's frozen weights are its inputs. A freeze then
costs a solve and a check, and the daemon needs neither the onnx package nor a session for each station.
Most of a run's time is dispatch, so stations that close their hour together share the runs too.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edgeagent.forecast.ring import WINDOW, Ring
from edgeagent.forecast.serving import neighbours as near
from edgeagent.forecast.serving.features import Floats, layout_of
from edgeagent.forecast.serving.neighbours import NeighbourView
from edgeagent.forecast.serving.predictor import Frozen
from edgeagent.forecast.serving.session import FreezeError, open_session, require_agreement
from edgeagent.forecast.serving.stages import STAGES, serving_models
from edgeagent.forecast.serving.trace import Tensor
from edgeagent.forecast.serving.worker import Worker
from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.weather.view import WeatherView

BATCH = 16
"""The most stations in one run. More would gain little, and cost memory."""


class Served(NamedTuple):
    """One station's results of `predict`, then `with_neighbours`, then `with_weather`."""

    points: Floats
    unaided: Floats
    """The points without the weather."""
    alone: Floats
    """The points without the neighbours either."""
    members: Floats
    seen: Floats
    weather: tuple[Floats, Floats] | None
    """The other results of `with_weather`, where there was any."""
    neighbours: Floats | None
    """The other result of `with_neighbours`, where there were any."""

    @property
    def offset(self) -> float:
        return self.seen.item(1)


@dataclass(slots=True)
class Query:
    """A forecast to be made from the end of a ring."""

    ring: Ring
    frozen: Frozen
    weather: WeatherView | None
    neighbours: NeighbourView | None
    served: Served | None = None

    def kind(self) -> Hashable:
        """Queries of one kind can share a batch."""
        frozen = self.frozen
        return frozen.columns, frozen.weights.readout.shape, self.weather is None, self.neighbours is None


class Runtime:
    """The sessions and the worker that the stations of one process share."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self._models: dict[str, bytes] = worker.submit(serving_models).result()
        self._sessions = {"predictor": open_session(self._models.pop("predictor"))}

    def serve(self, query: Query) -> Served:
        """Its result, which `serve_together` or `check` may have found already."""
        return query.served or _through_stages([query], self._run)[0]

    def serve_together(self, queries: Iterable[Query]) -> None:
        """Give each query its result."""
        kinds = defaultdict[Hashable, list[Query]](list)
        for query in queries:
            if query.served is None:
                kinds[query.kind()].append(query)
        for alike in kinds.values():
            for first in range(0, len(alike), BATCH):
                batch = alike[first : first + BATCH]
                for query, served in zip(batch, _through_stages(batch, self._run), strict=True):
                    query.served = served

    def check(self, query: Query) -> None:
        """Raise FreezeError unless the weights are finite and serve as NumPy computes them."""
        frozen = query.frozen
        weights = *frozen.weights, *frozen.weather.correction, *frozen.neighbours
        if not all(np.isfinite(array).all() for array in weights):
            raise FreezeError("the weights are not finite")
        (expected,) = _through_stages([query], lambda stage, *inputs: STAGES[stage].function(*inputs))
        query.served = self.serve(query)
        require_agreement(query.served.points, expected.points)

    def _run(self, stage: str, *inputs: Tensor) -> Any:
        if stage not in self._sessions:
            self._sessions[stage] = open_session(self._models[stage])
        return self._sessions[stage].run(None, dict(zip(STAGES[stage].inputs, inputs, strict=True)))


def _through_stages(batch: Sequence[Query], run: Callable[..., Sequence[Floats]]) -> list[Served]:
    """`run` takes a stage's name and its inputs. The queries are of one kind."""
    columns = batch[0].frozen.columns
    window = np.array([query.ring.values[: len(columns), -WINDOW:] for query in batch])
    origin = np.array([query.ring.last * STEP_SECONDS for query in batch])
    weights = _stacked(query.frozen.weights for query in batch)
    alone, members, seen, situation = run("predictor", window, origin, *layout_of(columns), *weights)

    unaided, beside = alone, None
    if inputs := _stacked(
        (view.values, view.usual, *query.frozen.neighbours) for query in batch if (view := query.neighbours)
    ):
        own = window[:, :1, -near.HOURS :].copy()
        unaided, beside = run("neighbours", alone, situation, origin, own, *inputs)

    points, weather = unaided, None
    if inputs := _stacked(
        (query.weather.values, query.frozen.weather.usual, *query.frozen.weather.correction)
        for query in batch
        if query.weather
    ):
        points, *weather = run("weather", unaided, situation, origin, *inputs)

    # What a station keeps is copied, or it would hold on to the whole batch, in onnxruntime's arena.
    return [
        Served(
            points[at].copy(),
            unaided[at].copy(),
            alone[at],
            members[at].copy(),
            seen[at].copy(),
            None if weather is None else (weather[0][at], weather[1][at]),
            None if beside is None else beside[at],
        )
        for at in range(len(batch))
    ]


def _stacked(stations: Iterable[Sequence[Floats]]) -> list[Floats]:
    """From each station's arrays, each of those with the batch as its first axis."""
    return [np.array(arrays) for arrays in zip(*stations, strict=True)]
