"""All that a period's report says, as figures. Stations are read one at a time, and no hours are kept."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeagent.readings import STEP_SECONDS
from edgeagent.reports.episodes import CLEAN_HOURS
from edgeagent.reports.period.limits import Dust
from edgeagent.reports.period.period import Period
from edgeagent.reports.period.series import (
    Figures,
    Read,
    Values,
    daily,
    figures_of,
    mean_of,
    means_by,
    runs,
    series_of,
)
from edgeagent.steps import step_of

COMPLETE = 0.75
"""With a smaller share of its hours, a station is neither ranked nor compared with the year before."""
_EPISODES = 5


class Subject(NamedTuple):
    """A station to report on."""

    id: str
    name: str
    indoor: bool = False
    outdoor: str | None = None
    """The station outside this room."""


class Account(NamedTuple):
    """One station's part."""

    subject: Subject
    pm25: Figures
    pm10: Figures
    completeness: float
    faulty_hours: int
    doubted_hours: int
    left_out: list[tuple[int, int]]
    """Spans of Unix seconds."""
    year_before: float | None
    """Its mean then, where both periods are complete enough."""
    room: tuple[float, float] | None
    """Its mean and that outside, over the hours that both have."""


class Episode(NamedTuple):
    start: int
    end: int
    mean: float
    peak: float


class Survey(NamedTuple):
    """The figures are the area's: each hour's mean over the outdoor stations, or else over the rooms."""

    period: Period
    is_running: bool
    completeness: float
    """The share of the period's hours so far that have a value."""
    threshold: float
    stations: list[Account]
    """The highest mean first."""
    area: list[Account]
    """Those of them that the area's figures rest on."""
    figures: dict[Dust, Figures]
    days: Values
    by_hour: Values
    by_weekday: Values
    episodes: list[Episode]
    """Of bad air, the worst first."""

    @property
    def ranked(self) -> list[Account]:
        """Those that measured for most of the time that any did."""
        return [one for one in self.area if one.pm25.hours >= COMPLETE * self.figures["pm25"].hours]

    @property
    def change(self) -> tuple[float, float] | None:
        """The mean a year before and now, over the stations that have both."""
        pairs = [(one.year_before, one.pm25.mean) for one in self.area if one.year_before is not None]
        return tuple(np.mean(np.array(pairs), axis=0).tolist()) if pairs else None


def survey(period: Period, subjects: Sequence[Subject], read: Read, threshold: float) -> Survey:
    """A period that still runs is compared with the same part of the year before."""
    edges, ids = period.edges(), {one.id for one in subjects}
    since, until, now = edges.item(0), edges.item(-1), step_of(time.time())
    elapsed = now + 1 - since if since <= now < until else until - since
    is_running = elapsed < until - since
    earlier = period._replace(year=period.year - 1).edges()
    earlier_since = earlier.item(0)
    earlier_until = earlier_since + elapsed if is_running else earlier.item(-1)

    shape = 2, 2, until - since  # [(outdoors, indoors), (PM2.5, PM10), hour]
    sums, counts = np.zeros(shape), np.zeros(shape)
    accounts = []
    for subject in subjects:
        own = series_of(read, subject.id, since, until)
        sums[int(subject.indoor)] += np.nan_to_num([own.pm25, own.pm10])
        counts[int(subject.indoor)] += np.isfinite([own.pm25, own.pm10])
        pm25 = figures_of(own.pm25, edges, "pm25")
        completeness = min(pm25.hours / elapsed, 1)
        year_before = room = None
        if completeness >= COMPLETE:
            year_before = _if_complete(series_of(read, subject.id, earlier_since, earlier_until).pm25)
        if subject.outdoor in ids:
            room = _side_by_side(own.pm25, series_of(read, subject.outdoor, since, until).pm25)
        spans = runs(own.faulty | own.doubted, bridged=CLEAN_HOURS)
        account = Account(
            subject=subject,
            pm25=pm25,
            pm10=figures_of(own.pm10, edges, "pm10"),
            completeness=completeness,
            faulty_hours=int(own.faulty.sum()),
            doubted_hours=int(own.doubted.sum()),
            left_out=[((since + first) * STEP_SECONDS, (since + end) * STEP_SECONDS) for first, end in spans],
            year_before=year_before,
            room=room,
        )
        accounts.append(account)
    accounts.sort(key=lambda one: (one.pm25.mean is None, -(one.pm25.mean or 0), one.subject.name))

    indoors = not counts[0, 0].any()  # no outdoor station has any PM2.5
    fine, coarse = sums[int(indoors)] / np.where(counts[int(indoors)], counts[int(indoors)], np.nan)
    local = [time.localtime(step * STEP_SECONDS) for step in range(since, until)]
    return Survey(
        period=period,
        is_running=is_running,
        completeness=min(np.isfinite(fine).sum().item() / elapsed, 1),
        threshold=threshold,
        stations=accounts,
        area=[one for one in accounts if one.subject.indoor == indoors and one.pm25.hours],
        figures={"pm25": figures_of(fine, edges, "pm25"), "pm10": figures_of(coarse, edges, "pm10")},
        days=daily(fine, edges),
        by_hour=means_by(np.array([moment.tm_hour for moment in local]), fine),
        by_weekday=means_by(np.array([moment.tm_wday for moment in local]), fine),
        episodes=_episodes(fine, since, threshold),
    )


def _if_complete(pm25: Values) -> float | None:
    return mean_of(pm25) if np.isfinite(pm25).mean() >= COMPLETE else None


def _side_by_side(inside: Values, outside: Values) -> tuple[float, float] | None:
    both = np.isfinite(inside + outside)
    return (float(inside[both].mean()), float(outside[both].mean())) if both.any() else None


def _episodes(pm25: Values, since: int, threshold: float) -> list[Episode]:
    """The worst are those with the most PM2.5 over the threshold, hour for hour."""
    spans = runs(pm25 > threshold, bridged=CLEAN_HOURS - 1)
    spans.sort(key=lambda span: -np.nansum((pm25[slice(*span)] - threshold).clip(0)))
    return [
        Episode(
            (since + first) * STEP_SECONDS,
            (since + end) * STEP_SECONDS,
            float(np.nanmean(pm25[first:end])),
            float(np.nanmax(pm25[first:end])),
        )
        for first, end in spans[:_EPISODES]
    ]
