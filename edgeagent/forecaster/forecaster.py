"""The front door.

A forecaster is one immutable snapshot, and each call restores a station from it. So a call that fails or is
interrupted changes nothing, and a forecast can close the last step while later rows may still add to it.
"""

import logging
import operator
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from edgeagent.config.loading import station_settings
from edgeagent.errors import EdgeagentError
from edgeagent.files import write_file
from edgeagent.forecast import message
from edgeagent.forecast.serving.export import Form, to_onnx
from edgeagent.forecast.settings import Settings
from edgeagent.forecaster.result import Forecast, Message, from_message
from edgeagent.forecaster.snapshot import Snapshot, encode_snapshot, read_snapshot
from edgeagent.forecaster.tables import read_table, read_weather_table
from edgeagent.ids import station_id
from edgeagent.readings import ALL_HORIZONS, HORIZONS
from edgeagent.sources.weather.issue import Issue, first_origin, merged, pack, unpack
from edgeagent.sources.weather.view import Viewer
from edgeagent.station.restore import Saved, restore
from edgeagent.station.series.state import read_state
from edgeagent.station.station import Station
from edgeagent.threads import one_thread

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
    ) -> None:
        """The keywords are the config's keys. `model` is its `[model]` table, or only the name.

        Raises ValueError, with a line for each wrong value.
        """
        given = {"threshold": threshold, "aqi_scale": aqi_scale, "epa_correction": epa_correction}
        given["model"] = model if isinstance(model, Mapping) else {"name": model}
        try:
            self._snapshot = Snapshot(station_settings(_plain(given)))
        except EdgeagentError as error:
            raise ValueError(str(error)) from None

    def learn(self, table: object = None, weather: object = None) -> Self:
        """Take rows with `time`, `pm25` and other quantities: a mapping of columns, or a DataFrame.

        `weather` is such a table of weather forecasts, with `issued` and `time`. Call it again with later
        rows of either. Raises TypeError or ValueError, and has then learned nothing.
        """
        readings = [] if table is None and weather is not None else read_table(table)
        before = self._snapshot if weather is None else _with(self._snapshot, read_weather_table(weather))
        with _restored(before) as station:
            late = station.health().dropped.get("too_late", 0)
            latest = _latest(
                _standing(station, before), (one for row in readings for one in station.add(row, 0.0))
            )
            if late := station.health().dropped.get("too_late", 0) - late:
                _log.warning("left out %d rows from hours before those that were learned last", late)
            self._snapshot = _kept(station, before, latest)
        return self

    def forecast(self, hours: int = HORIZONS) -> Forecast:
        """The hours after the last one with PM2.5. Raises ValueError before there is one."""
        if not 1 <= operator.index(hours) <= ALL_HORIZONS:
            raise ValueError(f"hours must be from 1 to {ALL_HORIZONS}, not {hours}")
        with _restored(self._snapshot) as station:
            latest = _latest(self._snapshot.latest, station.finish())
        if latest is None:
            raise ValueError(_NOTHING_LEARNED)
        return from_message(latest, hours)

    def export(
        self, path: str | os.PathLike[str], *, horizons: int = HORIZONS, weather_inputs: bool = False
    ) -> None:
        """Write the predictor as an ONNX file, whose name stands for the station's in its metadata.

        The keywords are the options of `edgeagent export`.
        """
        if horizons not in (HORIZONS, ALL_HORIZONS):
            raise ValueError(f"horizons must be {HORIZONS} or {ALL_HORIZONS}, not {horizons!r}")
        with _restored(self._snapshot) as station:
            station.finish()
            try:
                frozen = station.frozen()
            except LookupError:
                raise ValueError(_NOTHING_LEARNED) from None
            if weather_inputs and (cause := frozen.lacks_weather()):
                raise ValueError(f"weather_inputs would change nothing: {cause}")
            _write(path, to_onnx(frozen, station_id(Path(path).stem), Form(int(horizons), weather_inputs)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all that it was given and has learned. On OSError, an earlier file is intact."""
        _write(path, encode_snapshot(self._snapshot))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open what this or an earlier version saved. Raises ValueError for any other file."""
        forecaster, saved = cls(), read_snapshot(Path(path))
        with _restored(saved) as station:  # after an upgrade, this learns the history again, once
            forecaster._snapshot = _kept(station, saved, _standing(station, saved))
        return forecaster


@contextmanager
def _restored(snapshot: Snapshot) -> Iterator[Station]:
    with _turn, one_thread():
        saved = Saved(snapshot.history, snapshot.state, snapshot.checkpoint)
        weather = Viewer(snapshot.issues).at if snapshot.weather else None
        yield restore("forecaster", snapshot.settings, "replay", saved, weather=weather)


def _with(snapshot: Snapshot, issues: Iterable[Issue]) -> Snapshot:
    """Add weather. Where closed steps should have seen it, they are left to be learned again."""
    weather, checkpoint, open_step = (
        dict(snapshot.weather),
        snapshot.checkpoint,
        read_state(snapshot.state).open,
    )
    for issue in issues:
        known = unpack(weather.get(issue.issued, b""))
        weather[issue.issued] = pack(issue if known is None else merged(known, issue))
    changed = [issued for issued, packed in weather.items() if packed != snapshot.weather.get(issued)]
    if changed and open_step is not None and first_origin(min(changed)) < open_step:
        checkpoint = b""
    return msgspec.structs.replace(snapshot, weather=weather, checkpoint=checkpoint)


def _kept(station: Station, before: Snapshot, latest: Message | None) -> Snapshot:
    steps = before.steps | {step.index: msgspec.msgpack.encode(step) for step in station.take_steps()}
    return Snapshot(before.settings, steps, station.state(), station.checkpoint(), latest, before.weather)


def _standing(station: Station, snapshot: Snapshot) -> Message | None:
    """The latest forecast of a station that has just been restored. Learning again may have changed it."""
    return _latest(snapshot.latest, [station.forecast] if station.relearned and station.forecast else [])


def _latest(before: Message | None, forecasts: Iterable[message.Forecast]) -> Message | None:
    """The last forecast. A frozen sensor's is filled up with the end of the last whole one."""
    last = whole = None
    for last in forecasts:
        if len(last.points) == HORIZONS:
            whole = last
    good = before if whole is None else whole.message()
    if last is None or last is whole or good is None:
        return good
    latest = last.message()
    if last.status == "sensor_fault":
        return latest
    latest["forecast"] += good["forecast"][-1:] * (HORIZONS - len(last.points))
    latest["extended"] = good["forecast"][-1:] * HORIZONS
    return latest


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
