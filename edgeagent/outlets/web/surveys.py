"""The period reports of the page. One is made at a time, and kept for a while, since a year takes seconds."""

import threading
import time
from functools import lru_cache

from edgeagent.outlets.web.source import Source
from edgeagent.outlets.web.visible import Visible
from edgeagent.reports.period.period import Period
from edgeagent.reports.period.survey import Subject, Survey, survey
from edgeagent.words.figures import harmful_above

_KEPT, _KEPT_SECONDS = 8, 300
_WAIT_SECONDS = 30.0
_LONG_SECONDS = 1.0
"""After a report that took longer, the next one waits for as long as the excess."""


class Surveys:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._turn, self._rested = threading.Lock(), 0.0
        self._kept = lru_cache(_KEPT)(self._make)

    def of(self, period: Period, visible: Visible) -> Survey:
        """Of the stations that this reader may see. Raises TimeoutError while the agent is busy."""
        stations = visible.latest()
        subjects = tuple(
            Subject(
                id, visible.shown_name(id), bool(visible.place(id).indoor), room.outdoor if room else None
            )
            for id, _, _, _, room in sorted(stations, key=lambda one: one.station)
        )
        # A replay can add a month in seconds.
        latest = max((one.forecast.origin for one in stations if one.forecast), default=0)
        if not self._turn.acquire(timeout=_WAIT_SECONDS):
            raise TimeoutError
        try:
            return self._kept(period, subjects, (latest, time.monotonic() // _KEPT_SECONDS))
        finally:
            self._turn.release()

    def _make(self, period: Period, subjects: tuple[Subject, ...], _: object) -> Survey:
        """The last argument is only a part of the cache's key."""
        time.sleep(max(0.0, self._rested - time.monotonic()))
        began = time.monotonic()
        made = survey(period, subjects, self._source.hours, harmful_above(*self._source.rating()))
        ended = time.monotonic()
        self._rested = ended + (ended - began) - _LONG_SECONDS
        return made
