"""The public `Forecaster`.

Each call works on a copy of the station. So a call that fails or is interrupted changes nothing, and a
forecast can close the last step while later rows may still add to it.
"""

import logging
import operator
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from edgeagent.config.loading import config_of
from edgeagent.errors import EdgeagentError
from edgeagent.files import write_file
from edgeagent.forecast.serving.export import Form, to_onnx
from edgeagent.forecast.settings import Settings
from edgeagent.forecaster.latest import with_latest
from edgeagent.forecaster.result import Forecast, from_message
from edgeagent.forecaster.snapshot import Snapshot, encode_snapshot, read_snapshot
from edgeagent.forecaster.tables import read_table, read_weather_table
from edgeagent.ids import station_id
from edgeagent.readings import ALL_HORIZONS, HORIZONS, Reading
from edgeagent.sources.weather.issue import Issue, first_origin, merged, pack, unpack
from edgeagent.sources.weather.view import Viewer
from edgeagent.station.builder import NoModelError
from edgeagent.station.playback import Playback
from edgeagent.station.replay import ReplayStation
from edgeagent.station.restore import Saved, restore
from edgeagent.steps import step_of
from edgeagent.threads import one_thread

_ID = "forecaster"
_DEFAULTS = Settings()
_NOTHING_LEARNED = "the forecaster has had no usable PM2.5 yet: call learn(table) first"

_log = logging.getLogger("edgeagent")
_turn = threading.Lock()
"""The thread limit is the whole process's. Two calls at once would each put back the other's."""


class Forecaster:
    """Learns one station's PM2.5 from tables, and forecasts it as the daemon would."""

    def __init__(
        self,
        *,
        threshold: float = _DEFAULTS.threshold,
        aqi_scale: str = _DEFAULTS.aqi_scale,
        epa_correction: bool | None = None,
        model: str | Mapping[str, Any] = _DEFAULTS.model.name,
        sensitivity: str = "normal",
        advice_for: str = "everyone",
    ) -> None:
        """The keywords are the config's keys. `model` is its `[model]` table, or only the name.

        Raises ValueError, with a line for each wrong value.
        """
        given = {"threshold": threshold, "aqi_scale": aqi_scale, "epa_correction": epa_correction}
        given |= {"sensitivity": sensitivity, "advice_for": advice_for}
        given["model"] = model if isinstance(model, Mapping) else {"name": model}
        try:
            config = config_of(_plain(given))
        except EdgeagentError as error:
            raise ValueError(str(error)) from None
        settings = config.settings("")
        self._station = ReplayStation(_ID, settings)
        self._given = Snapshot(settings, sensitivity=config.sensitivity, advice_for=config.advice_for)
        """The history, the weather and the latest forecast. The rest of a snapshot is the station's."""
        self._ahead: tuple[ReplayStation, Snapshot] | None = None
        """The same with the last step closed. The next hour's rows go on from there."""

    def __getstate__(self) -> Snapshot:
        with _turn:
            return self._snapshot()

    def __setstate__(self, snapshot: Snapshot) -> None:
        with _alone():  # after an upgrade, this learns the history again, once
            self._keep(*_restored(snapshot))

    def learn(self, table: object = None, weather: object = None) -> Self:
        """Take rows with `time`, `pm25` and other quantities: a mapping of columns, or a DataFrame.

        `weather` is such a table of weather forecasts, with `issued` and `time`. Call it again with later
        rows of either. Raises TypeError or ValueError, and has then learned nothing.
        """
        readings = [] if table is None and weather is not None else read_table(table)
        issues = [] if weather is None else read_weather_table(weather)
        with _alone():
            station, given = self._with(issues) if issues else self._before(readings)
            late_before = station.timeline.state.dropped.get("too_late", 0)
            forecasts = (one for _, made in Playback({station: readings}).play() for one in made)
            given = with_latest(given, forecasts, station)
            if late := station.timeline.state.dropped.get("too_late", 0) - late_before:
                _log.warning("left out %d rows from hours before those that were learned last", late)
            self._keep(station, given)
        return self

    def forecast(self, hours: int = HORIZONS) -> Forecast:
        """The hours after the last one with PM2.5. Raises ValueError before there is one."""
        if not 1 <= operator.index(hours) <= ALL_HORIZONS:
            raise ValueError(f"hours must be from 1 to {ALL_HORIZONS}, not {hours}")
        with _alone():
            _, given = self._finished()
        if given.latest is None:
            raise ValueError(_NOTHING_LEARNED)
        return from_message(given.latest, given.outlook, hours)

    def export(
        self, path: str | os.PathLike[str], *, horizons: int = HORIZONS, weather_inputs: bool = False
    ) -> None:
        """Write the predictor as an ONNX file, whose name stands for the station's in its metadata.

        The keywords are the options of `edgeagent export`.
        """
        if horizons not in (HORIZONS, ALL_HORIZONS):
            raise ValueError(f"horizons must be {HORIZONS} or {ALL_HORIZONS}, not {horizons!r}")
        with _alone():
            station, _ = self._finished()
            try:
                frozen = station.frozen()
            except NoModelError:
                raise ValueError(_NOTHING_LEARNED) from None
            if weather_inputs and (cause := frozen.lacks_weather()):
                raise ValueError(f"weather_inputs would change nothing: {cause}")
            _write(path, to_onnx(frozen, station_id(Path(path).stem), Form(int(horizons), weather_inputs)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all that it was given and has learned. On OSError, an earlier file is intact."""
        _write(path, encode_snapshot(self.__getstate__()))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open what this or an earlier version saved. Raises ValueError for any other file."""
        forecaster = cls()
        forecaster.__setstate__(read_snapshot(Path(path)))
        return forecaster

    def _snapshot(self) -> Snapshot:
        station, steps = self._station, dict(self._given.steps)
        return replace(self._given, steps=steps, state=station.state(), checkpoint=station.checkpoint())

    def _copy(self) -> ReplayStation:
        return self._station.copy(self._station.trainer.weather)

    def _finished(self) -> tuple[ReplayStation, Snapshot]:
        if self._ahead is None:
            station = self._copy()
            self._ahead = station, with_latest(self._given, station.finish(), station)
        return self._ahead

    def _before(self, readings: Sequence[Reading]) -> tuple[ReplayStation, Snapshot]:
        """A station to give these readings to. A forecast may have closed its last step already."""
        ahead, self._ahead = self._ahead, None
        state = self._station.timeline.state
        follows = readings and state.open == step_of(readings[0].time or 0) - 1 and state.leap is None
        return ahead if ahead and follows else (self._copy(), self._given)

    def _with(self, issues: Iterable[Issue]) -> tuple[ReplayStation, Snapshot]:
        """A station that has this weather too. Closed steps that should have seen it are learned again."""
        known, news = self._given.weather, dict[int, bytes]()
        for issue in issues:
            before = unpack(news.get(issue.issued) or known.get(issue.issued, b""))
            news[issue.issued] = pack(issue if before is None else merged(before, issue))
        changed = [issued for issued, packed in news.items() if packed != known.get(issued)]
        if not changed:
            return self._copy(), self._given
        if first_origin(min(changed)) < (self._station.timeline.open or 0):
            return _restored(replace(self._snapshot(), weather=known | news, checkpoint=b""))
        given = replace(self._given, weather=known | news)
        return self._station.copy(Viewer(given.issues).at), given

    def _keep(self, station: ReplayStation, given: Snapshot) -> None:
        station.trainer.revise(station.timeline.take_revised())
        given.steps.update({step.index: msgspec.msgpack.encode(step) for step in station.take_steps()})
        self._station, self._given, self._ahead = station, given, None


@contextmanager
def _alone() -> Iterator[None]:
    with _turn, one_thread():
        yield


def _restored(snapshot: Snapshot) -> tuple[ReplayStation, Snapshot]:
    """Learning again may change the latest forecast."""
    saved = Saved(snapshot.history, snapshot.state, snapshot.checkpoint)
    weather = Viewer(snapshot.issues).at if snapshot.weather else None
    station = restore(ReplayStation, _ID, snapshot.settings, saved, weather=weather)
    again = [station.forecast] if station.relearned and station.forecast else []
    return station, with_latest(replace(snapshot, state=b"", checkpoint=b""), again, station)


def _plain(value: Any) -> Any:
    """A setting as the config would hold it, where it came out of NumPy."""
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def _write(path: str | os.PathLike[str], content: bytes) -> None:
    try:
        write_file(Path(path), content)
    except EdgeagentError as error:
        raise OSError(getattr(error.__cause__, "errno", None), str(error)) from None
