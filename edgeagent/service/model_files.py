"""Keeps each station's serving model at `<state-dir>/models/<station>.onnx`."""

import contextlib
import logging
import time
from pathlib import Path

from edgeagent.forecast.export import to_onnx
from edgeagent.forecast.predictor import Frozen
from edgeagent.forecast.workshop import Job, Workshop
from edgeagent.service.logs import Trouble
from edgeagent.service.served import Served
from edgeagent.store.backup import publish_file
from edgeagent.store.reader import Reader

_GAP_SECONDS = 2.0
"""Freezes that follow each other faster than this, as they do in a replay, share one write."""
_RETRY_SECONDS = 15.0
_FEW = 8

_log = logging.getLogger(__name__)


def write_model(frozen: Frozen, station: str, path: Path) -> None:
    """Replace the file atomically, unless it is already the same. Runs in the worker."""
    model = to_onnx(frozen, station)
    with contextlib.suppress(OSError):
        if path.read_bytes() == model:
            return
    path.parent.mkdir(exist_ok=True)
    draft = path.parent.with_name("model.tmp")
    try:
        draft.write_bytes(model)
        publish_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)


class ModelFiles:
    """Writes one file at a time, so that a thousand freezes at once hold no more memory than one."""

    def __init__(self, store: Reader, workshop: Workshop) -> None:
        self._store = store
        self._workshop = workshop
        self._behind: dict[str, Served] = {}
        self._writing: tuple[Served, Job] | None = None
        self._resume_at = 0.0
        self._trouble = Trouble(_log, "model files are written again")

    @property
    def busy(self) -> bool:
        """Whether a file is still to be written, and there is hope of it."""
        return self._writing is not None or (bool(self._behind) and self._trouble.text is None)

    @property
    def first_awaited(self) -> bool:
        """Whether a new station's file is so near that its first forecast may as well wait for it."""
        if self._trouble.text or len(self._behind) > _FEW:
            return False
        waiting = [*self._behind.values(), *(self._writing or ())[:1]]
        return any(served.model_written is None for served in waiting)

    def watch(self, served: Served) -> None:
        """Call after a station has made a forecast."""
        if served.model_freezes != served.station.freezes:
            self._behind[served.id] = served

    def forget(self, served: Served) -> None:
        """After this, nothing writes the station's file any more."""
        if self._writing and self._writing[0] is served:
            self._collect(*self._writing)
        self._behind.pop(served.id, None)

    def tend(self, *, hurry: bool = False) -> None:
        """Collect the write in progress, and start the next. `hurry` leaves no gap between a station's."""
        if self._writing and self._writing[1].done():
            self._collect(*self._writing)
        if self._writing or not self._behind or (now := time.monotonic()) < self._resume_at:
            return
        for served in self._behind.values():
            if hurry or served.model_written is None or now - served.model_written >= _GAP_SECONDS:
                self._start(served)
                return

    def _start(self, served: Served) -> None:
        del self._behind[served.id]
        try:
            frozen = served.station.frozen()
        except LookupError:
            return  # it has reported a fault before any usable reading
        served.model_freezes, path = served.station.freezes, self._store.model_path(served.id)
        self._writing = served, self._workshop.submit(write_model, frozen, served.id, path)

    def _collect(self, served: Served, job: Job) -> None:
        try:
            job.result()
        except Exception as error:
            self._trouble.report(f"cannot write a model file, so the last one stays: {error}")
            self._behind[served.id] = served
            self._resume_at = time.monotonic() + _RETRY_SECONDS
        else:
            self._trouble.clear()
        served.model_written = time.monotonic()
        self._writing = None
