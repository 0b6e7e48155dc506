"""A station's stored steps as people read them: corrected, within a span, by the hour or the day."""

import math
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import groupby
from statistics import fmean

from edgeagent.readings import STEP_SECONDS
from edgeagent.steps import SETTLING_STEPS, Step, step_of
from edgeagent.store.hours import Hour, hour_of
from edgeagent.store.reader import Reader


def bounds(start: str | None, end: str | None) -> tuple[int, int]:
    """The indices of the steps that begin at `start` or later, and before `end`. Raises ValueError.

    Each is an ISO date or time, local unless it gives a zone. A date as `end` counts whole.
    """
    since = _span("from", start)[0] if start else -sys.maxsize
    last, until = _span("to", end) if end else (sys.maxsize, sys.maxsize)
    if last < since and until <= since:
        raise ValueError("from is later than to: exchange them.")
    return since, until


def read_hours(store: Reader, station: str, since: int, until: int, *, raw: bool = False) -> Iterator[Hour]:
    """The steps within these `bounds`. With `raw`, nothing is corrected."""
    correct = None if raw else store.settings(station).correct
    status, settled = store.status(station), step_of(time.time()) - SETTLING_STEPS
    running = store.in_use() and status is not None and status.received_at is not None
    for step in store.steps(station, since, until):
        yield hour_of(step, correct, growing=running or step.index >= settled)


def daily(hours: Iterable[Hour]) -> Iterator[Hour]:
    """The means of each local day, in which every hour counts alike."""
    for day, group in groupby(hours, lambda hour: time.localtime(hour.time)[:3]):
        own, total = list(group), Step(0)
        for hour in own:
            total.add(hour.values, 0)
        count, raws = total.counts.get("pm25", 0), [hour.raw for hour in own if hour.raw is not None]
        raw = fmean(raws) if raws and len(raws) == count else None
        yield Hour(int(time.mktime((*day, 0, 0, 0, 0, 0, -1))), total.means(), raw, hours=count)


def _span(name: str, text: str) -> tuple[int, int]:
    """The first step from a date's start, and from its end. A time has no length."""
    try:
        # A query turns the + of an offset into a space.
        moment = datetime.fromisoformat(text[:11] + text[11:].replace(" ", "+"))
        end = moment + timedelta(days=len(text) <= len("2026-03-04"))
        return math.ceil(moment.timestamp() / STEP_SECONDS), math.ceil(end.timestamp() / STEP_SECONDS)
    except (ValueError, OverflowError):
        raise ValueError(f"{name} must be a date or a time, such as 2026-03-04T10:00:00Z.") from None
