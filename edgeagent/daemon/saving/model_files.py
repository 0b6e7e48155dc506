"""Keeps each station's serving model at `<state-dir>/models/<station>.onnx`."""

import contextlib
import logging
import time
from collections.abc import Mapping
from pathlib import Path

from edgeagent.daemon.process.logs import Trouble
from edgeagent.files import PRIVATE_FILE, make_folder, replacing
from edgeagent.forecast.serving.export import assemble
from edgeagent.station.station import Station
from edgeagent.store.reader import Reader

_GAP_SECONDS = 2.0
"""Freezes that follow each other faster than this, as they do in a replay, share one write."""
_RETRY_SECONDS = 15.0
_FEW = 8
_SLICE_SECONDS = 0.02

_log = logging.getLogger(__name__)


def _write(model: bytes, path: Path) -> None:
    """Replace the file atomically, unless it is already the same."""
    with contextlib.suppress(OSError):
        if path.read_bytes() == model:
            return
    make_folder(path.parent)
    with replacing(path, PRIVATE_FILE, draft=path.parent.with_name("model.tmp")) as draft:
        draft.write_bytes(model)


class ModelFiles:
    """A file is a template with the station's weights, which were checked as they were frozen."""

    def __init__(self, store: Reader, served: Mapping[str, Station]) -> None:
        self._store, self._served = store, served
        self._behind: dict[str, bool] = {}
        """The stations whose file is to be made, and whether the model is known to have changed."""
        self._freezes: dict[str, int] = {}
        self._written: dict[str, float] = {}
        self._resume_at = 0.0
        self._trouble = Trouble(_log, "model files are written again")

    @property
    def busy(self) -> bool:
        """Whether a file is still to be written, and there is hope of it."""
        return bool(self._behind) and self._trouble.text is None

    @property
    def first_awaited(self) -> bool:
        """Whether a new station's file is so near that its first forecast may as well wait for it."""
        if self._trouble.text or len(self._behind) > _FEW:
            return False
        return any(id not in self._written for id in self._behind)

    def watch(self, id: str) -> None:
        """Call after a station has made a forecast. A model that only stands in replaces no file."""
        station = self._served[id]
        if self._freezes.get(id) != station.freezes and not (station.to_relearn and id in self._written):
            self._behind[id] = True

    def verify(self, id: str) -> None:
        """Make a restored station's file again in due course: a crash may have left it behind."""
        station, exists = self._served[id], self._store.model_path(id).exists()
        self._freezes[id] = station.freezes
        if exists:
            self._written.setdefault(id, 0.0)
        if station.forecast and not (station.to_relearn and exists):
            self._behind[id] = station.relearned or not exists

    def skip_unchanged(self) -> None:
        """In a crowd, give up on `verify`, to leave the time for stations that have frozen since."""
        if len(self._behind) > _FEW:
            self._behind = {id: True for id, changed in self._behind.items() if changed}

    def forget(self, id: str) -> None:
        """After this, nothing writes the station's file any more."""
        for known in (self._behind, self._freezes, self._written):
            known.pop(id, None)

    def tend(self, *, hurry: bool = False) -> None:
        """Write files for a moment. `hurry` leaves no gap between a station's."""
        now = time.monotonic()
        if now < self._resume_at:
            return
        try:
            for id in list(self._behind):
                if time.monotonic() - now >= _SLICE_SECONDS:
                    break
                if hurry or id not in self._written or now - self._written[id] >= _GAP_SECONDS:
                    self._update(self._served[id])
        except Exception as error:
            self._trouble.report(f"cannot write a model file, so the last one stays: {error}")
            self._resume_at = time.monotonic() + _RETRY_SECONDS

    def _update(self, station: Station) -> None:
        id = station.id
        try:
            frozen = station.frozen()
        except LookupError:
            del self._behind[id]  # it has reported a fault before any usable reading
            return
        self._behind[id] = self._behind.pop(id)  # if this file fails, the others come first
        _write(assemble(frozen, id), self._store.model_path(id))
        del self._behind[id]
        self._freezes[id], self._written[id] = station.freezes, time.monotonic()
        self._trouble.clear()
