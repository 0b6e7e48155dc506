"""Keeps each station's serving model at `<state-dir>/models/<station>.onnx`."""

import contextlib
import logging
import math
import time
from pathlib import Path

from edgeagent.daemon.process.logs import Trouble
from edgeagent.daemon.roster import Roster, Served
from edgeagent.files import PRIVATE_FILE, make_folder, replacing
from edgeagent.forecast.serving.export import assemble
from edgeagent.station.builder import NoModelError
from edgeagent.store.reader import Reader

_RETRY_SECONDS = 15.0
_FEW = 8

_log = logging.getLogger(__name__)


class ModelFiles:
    """A file is a template with the station's weights, which were checked as they were frozen."""

    def __init__(self, store: Reader, roster: Roster) -> None:
        self._store, self._roster, self._behind = store, roster, roster.to_file
        self._resume_at = 0.0
        self._trouble = Trouble(_log, "model files are written again")

    def watch(self, served: Served) -> None:
        """Call after a station has made a forecast. A model that only stands in replaces no file."""
        station = served.station
        if served.filed is None or (served.filed != station.freezes and not station.to_relearn):
            self._behind[station.id] = True

    def verify(self, served: Served) -> None:
        """Make a restored station's file again in due course: a crash may have left it behind."""
        station = served.station
        exists = self._store.model_path(station.id).exists()
        served.filed = station.freezes if exists else None
        if station.forecast and not (station.to_relearn and exists):
            self._behind[station.id] = station.relearned or not exists

    def idle_seconds(self) -> float:
        """The seconds until `write` has something to do."""
        return self._resume_at - time.monotonic() if self._behind else math.inf

    def write(self, deadline: float) -> None:
        """Write files until a monotonic time."""
        while self.idle_seconds() <= 0 and time.monotonic() < deadline:
            self._update(next(iter(self._behind)))

    def write_first(self) -> None:
        """A new station's file is there before its first forecast, unless a whole crowd is new."""
        for id in list(self._behind) if len(self._behind) <= _FEW else ():
            if self._roster[id].filed is None and self.idle_seconds() <= 0:
                self._update(id)

    def write_last(self, deadline: float) -> None:
        """In a crowd, give up on `verify`, to leave the time for stations that have frozen since."""
        if len(self._behind) > _FEW:
            for id in [id for id, changed in self._behind.items() if not changed]:
                del self._behind[id]
        self.write(deadline)

    def _update(self, id: str) -> None:
        served, changed = self._roster[id], self._behind.pop(id)
        try:
            _write(assemble(served.station.frozen(), id), self._store.model_path(id))
        except NoModelError:
            pass  # it has reported a fault before any usable reading
        except Exception as error:
            self._trouble.report(f"cannot write a model file, so the last one stays: {error}")
            self._behind[id], self._resume_at = changed, time.monotonic() + _RETRY_SECONDS
        else:
            served.filed = served.station.freezes
            self._trouble.clear()


def _write(model: bytes, path: Path) -> None:
    """Replace the file atomically, unless it is already the same."""
    with contextlib.suppress(OSError):
        if path.read_bytes() == model:
            return
    make_folder(path.parent)
    with replacing(path, PRIVATE_FILE, draft=path.parent.with_name("model.tmp")) as draft:
        draft.write_bytes(model)
