"""When each row of a table was measured: which columns say so, and local clocks turned to UTC."""

import re
from collections.abc import Sequence
from datetime import timedelta, tzinfo
from functools import cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import Packed, Rows, Table
from edgeagent.sources.files.tables.conventions import stamps_ends, zones_of
from edgeagent.sources.files.tables.dates import CLOCK, DAY, EPOCH, parse_times
from edgeagent.sources.files.tables.headers import HOURS, unzoned
from edgeagent.sources.files.tables.meanings import key
from edgeagent.sources.files.tables.notes import Notes, OptionError

# 1980 to 2100. A clock that was never set says 1970.
_EARLIEST, _LATEST = 315_532_800, 4_102_444_800
_SAMPLE = 200
_BATCH = 100_000

# The first pattern to match a header ranks it. InfluxDB's `_start` and `_stop` bound the query.
_PREFERENCE = tuple(
    re.compile(pattern)
    for pattern in (
        r"^(?!.*(end|stop|to(utc|gmt)?$)).*(utc|gmt)",
        r"^(time|timestamp|datetime|date|lastchanged)$",
        r"^(start|begin|from)$",
        r"^(?!to|.*(end|stop|to(utc|gmt|local)?$|updated|result|insert|modified|start$)).",
        r"start",
        r"",
    )
)
_BARE_CLOCK = re.compile(
    rf"{CLOCK.pattern}\s*[A-Z]*([+-] ?[\d:]+)?|\d\d?(\.0|[.h]\d\d)?", re.IGNORECASE | re.ASCII
)
_WHOLE_HOUR = re.compile(r"^(\d\d?)(\.0)?$")
_OPEN_CLOCK = re.compile(r" \d\d?(:\d\d){1,2}\s*$")
_CLOCK_HEADERS = (*HOURS, "hourending", "hourbeginning", "time", "uhrzeit", "zeit")
_INSTANT = re.compile(r"\d{10,}([.,]\d+)?|\d{5}[.,]\d+|\d{8}T\d+Z?|\d{4}-\d\d-\d\d[T ]\d\d")
_DATE = re.compile(r"\d{5}$|\d{8}$|\d+\D+\d+\D+\d|.*[A-Za-z]{3}.*\d\d")


class Times:
    """When each row was measured, by the best of the `candidates` among the columns."""

    def __init__(self, table: Table, candidates: list[int]) -> None:
        options, notes = table.options, table.notes
        columns, texts = _texts(table, candidates)
        half_day = table.layout.half_day
        if half_day is not None and any(map(_OPEN_CLOCK.search, texts)):
            columns, texts = [*columns, half_day], Packed(map(_with_half_day, texts, table.columns[half_day]))
        headers = table.headers(columns)
        notes.add(say.READ_FROM(role="time", headers=headers) if any(headers) else say.TIME_FROM_FIRST())
        zones = zones_of(table, columns)
        is_by_column = zones and not options.timezone and table.layout.zone is not None
        self.columns = [*columns, table.layout.zone] if is_by_column else columns
        """The columns that give the time."""
        seconds, zoned = parse_times(texts, options.date_order, next(iter(zones), None), notes)
        usable = (seconds >= _EARLIEST) & (seconds < _LATEST)
        self.rows: Rows = np.flatnonzero(usable)
        """The rows that have a usable time."""
        _account_for_losses(table, texts, seconds)

        self._table, self._headers = table, headers
        self._days_only = not any(":" in text for text in texts) and not np.any(seconds[self.rows] % DAY)
        self._are_ends = options.stamped == "end" if options.stamped else stamps_ends(table, columns, texts)
        # In an hour that the clock repeats, a row has two possible times. Elsewhere these are equal.
        self._early, self._late = seconds, seconds
        local = usable & ~zoned
        if zones and local.any():
            self._late = seconds.copy()
        for zone, rows in zones.items():
            if len(own := rows[local[rows]]):
                self._convert_from(zone, own)
                local[own] = False
        if local.any():
            notes.add(say.NO_ZONE())

    def _convert_from(self, zone: tzinfo, rows: Rows) -> None:
        """Turn these rows' clocks to UTC."""
        notes = self._table.notes
        notes.add(say.ZONE(zone=str(zone)))
        for first in range(0, len(rows), _BATCH):
            own = rows[first : first + _BATCH]
            self._early[own], self._late[own] = _to_utc(self._early[own], zone)
        early, late = self._early[rows], self._late[rows]
        if len(skipped := rows[early > late]):
            notes.add(
                say.SKIPPED_HOUR(count=len(skipped), zone=str(zone), line=self._table.lines[skipped[0]])
            )
        if repeated := int(np.sum(early < late)):
            notes.add(say.REPEATED_HOUR(count=repeated, zone=str(zone)))

    def move_to_starts(self) -> None:
        """If the user or the file says that times are the ends of their periods, move them to the starts."""
        if not self._are_ends or self._days_only:
            return
        ends = np.unique(self._early[self.rows])
        period = min(int(np.median(np.diff(ends))), STEP_SECONDS) if len(ends) > 1 else STEP_SECONDS
        lengths = np.full(len(self._early), period)
        if len(ends) > 1:  # the last period may have been cut short by the export
            lengths[self._early == ends[-1]] = min(ends[-1] - ends[-2], period)
        self._early, self._late = self._early - lengths, self._late - lengths
        self._table.notes.add(say.MOVED_TO_START(minutes=period / 60))

    def require_time_of_day(self, rows: Rows, column: int) -> None:
        """Refuse dates alone where one sensor has several values a day: its hours are in another column."""
        if not self._days_only:
            return
        days = self._early[rows].tolist()
        if len(set(zip(days, self._table.cells(column, rows), strict=True))) > 1.5 * len(set(days)):
            raise OptionError(say.NO_TIME_OF_DAY(headers=self._headers))

    def of(self, rows: Rows, column: int) -> NDArray[np.float64]:
        """The Unix times of one sensor's rows.

        In an hour that the clock repeats, the rows' order and their cells in `column` show which came first.
        """
        if self._late is self._early:
            return self._early if len(rows) == len(self._early) else self._early[rows]
        times, is_twofold = self._early[rows], (self._early < self._late)[rows]
        if not is_twofold.any():
            return times
        rising, falling = np.count_nonzero(times[1:] > times[:-1]), np.count_nonzero(times[1:] < times[:-1])
        if 2 * abs(rising - falling) > rising + falling:
            oldest_first = np.arange(len(rows))[:: 1 if rising > falling else -1]
        else:
            oldest_first = np.argsort(times, kind="stable")
        twofold = np.flatnonzero(is_twofold[oldest_first])
        for run in np.split(twofold, np.flatnonzero(np.diff(twofold) > 1) + 1):
            members = oldest_first[run]
            second = members[_second_pass(times[members].tolist(), self._table.cells(column, rows[members]))]
            times[second] = self._late[rows[second]]
        return times


def _second_pass(times: list[float], cells: Sequence[str]) -> list[int]:
    """Which rows of a repeated hour, oldest first, came after the clock was put back."""
    steps_back = [at for at in range(1, len(times)) if times[at] < times[at - 1]]
    if len(steps_back) == 1:
        return list(range(steps_back[0], len(times)))
    # Hourly or sorted rows: a time's other value is the later one, or else its last copy.
    copies: dict[float, list[int]] = {}
    for at, time in enumerate(times):
        copies.setdefault(time, []).append(at)
    return [
        at
        for first, *rest in copies.values()
        for at in [i for i in rest if cells[i] != cells[first]] or rest[-1:]
    ]


def _to_utc(wall: NDArray[np.float64], zone: tzinfo) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each wall time's Unix time if it came before a change of the clock, and if it came after."""

    def offset(seconds: float, fold: int) -> float:
        moment = (EPOCH + timedelta(seconds=seconds)).replace(tzinfo=zone, fold=fold)
        return seconds - moment.timestamp()

    days, day_of = np.unique(wall // DAY * DAY, return_inverse=True)
    early = np.array([offset(day, 0) for day in days.tolist()])[day_of]
    late = np.array([offset(day + DAY, 1) for day in days.tolist()])[day_of]
    for at in np.flatnonzero(early != late):
        early[at], late[at] = offset(wall[at], 0), offset(wall[at], 1)
    return wall - early, wall - late


def kind_of(column: Sequence[str]) -> str | None:
    """Whether a column holds `instant`s, `date`s or `clock`s."""
    sample = list(islice(filter(None, map(str.strip, column)), _SAMPLE))
    clocks = [cell for cell in sample if _BARE_CLOCK.fullmatch(cell)]
    if 2 * len(clocks) > len(sample):
        return "clock"
    if any(CLOCK.search(cell) or _INSTANT.fullmatch(cell) for cell in sample):
        return "instant"
    return "date" if any(_DATE.match(cell[:40]) for cell in sample) else None


def _texts(table: Table, candidates: list[int]) -> tuple[list[int], Sequence[str]]:
    """The columns that give the time, and each row's time as one text."""
    layout, columns = table.layout, table.columns

    def rank(at: int) -> int:
        return next(i for i, pattern in enumerate(_PREFERENCE) if pattern.search(layout.keys[at]))

    best_first = sorted(candidates, key=lambda at: (rank(at), layout.header[at]))
    kinds = {at: kind_of(columns[at]) for at in best_first}
    instants, dates = ([at for at in kinds if kinds[at] == kind] for kind in ("instant", "date"))
    dates = [at for at in dates if layout.header[at]]  # an unnamed column of numbers counts the rows
    clocks = [at for at in kinds if kinds[at] == "clock" and _is_clock(table, at)]
    if clocks and not dates and instants and _all_midnight(columns[instants[0]]):
        dates, instants = instants, []
    if instants:
        best = _one_of(table, [at for at in instants if rank(at) == rank(instants[0])])
        return [best], columns[best]
    if dates and (clocks or len(layout.time_parts) < 4):
        if not clocks:
            return dates[:1], columns[dates[0]]
        days: Sequence[str] = Packed(CLOCK.split(date)[0].strip() for date in columns[dates[0]])
        return _with_clock(table, dates[:1], days, clocks[0])
    if layout.time_parts:
        used = layout.time_parts[:3]
        days = list(map(cache(_day), *(columns[at] for at in used)))
        clock = next(iter(layout.time_parts[3:] + clocks), None)
        return (used, days) if clock is None else _with_clock(table, used, days, clock)
    first = next(iter(kinds))
    if kinds[first] == "clock":
        raise OptionError(say.NO_DATES(header=layout.header[first]))
    return [first], columns[first]


def _is_clock(table: Table, at: int) -> bool:
    """Bare numbers are hours only under a header that says so."""
    name = table.layout.keys[at]
    named = unzoned(name) in _CLOCK_HEADERS or name == key(table.options.columns.get("time", "hour"))
    return named or any(":" in cell for cell in table.columns[at][:_SAMPLE])


def _with_clock(table: Table, used: list[int], days: Sequence[str], hour: int) -> tuple[list[int], Packed]:
    """The columns and texts of some days with their time of day, which may be spread over columns."""
    is_bare = any(_WHOLE_HOUR.match(cell.strip()) for cell in table.columns[hour][:_SAMPLE])
    own = [hour, *(table.layout.minutes if is_bare else [])]
    clocks = map(cache(_clock), *(table.columns[at] for at in own))
    return used + own, Packed(f"{day} {clock}" for day, clock in zip(days, clocks, strict=True))


def _clock(hour: str, *minutes: str) -> str:
    """A bare hour with its minutes. An empty cell must leave its row without a time, not at midnight."""
    if not all(map(str.strip, (hour, *minutes))):
        return "?"
    rest = ":".join(part.strip().removesuffix(".0").zfill(2) for part in minutes) or "00"
    bare = _WHOLE_HOUR.match(hour.strip())
    return f"{bare[1].zfill(2)}:{rest}" if bare else hour.strip()


def _with_half_day(text: str, half_day: str) -> str:
    return f"{text} {half_day.strip()}" if _OPEN_CLOCK.search(text) else text


def _all_midnight(column: Sequence[str]) -> bool:
    return all(not (clock := CLOCK.search(cell)) or not clock[0].strip("0:.") for cell in set(column))


def _one_of(table: Table, rivals: list[int]) -> int:
    """Of equally named columns, any if they agree. Those that say their zone count first."""
    if len(rivals) == 1:
        return rivals[0]
    samples = {at: table.columns[at][:_SAMPLE] for at in rivals}
    parsed = {at: parse_times(samples[at], table.options.date_order, None, Notes()) for at in rivals}
    best, *others = [at for at in rivals if parsed[at][1].any()] or rivals
    if any(not np.array_equal(parsed[at][0], parsed[best][0], equal_nan=True) for at in others):
        advice = say.CHOOSE_ONE(role="time")
        raise OptionError(say.AMBIGUOUS(role="time", headers=table.headers(rivals), advice=advice))
    return best


def _day(*parts: str) -> str:
    year, month, day = (part.strip().removesuffix(".0").zfill(2) for part in parts)
    century = "20" if len(year) == 2 else ""
    return f"{century}{year}-{month}-{day}" if all(map(str.strip, parts)) else "?"


def _account_for_losses(table: Table, texts: Sequence[str], seconds: NDArray[np.float64]) -> None:
    unreadable = np.flatnonzero(np.isnan(seconds))
    unreal = np.flatnonzero((seconds < _EARLIEST) | (seconds >= _LATEST))
    lost = np.concatenate((unreadable, unreal))
    if 2 * len(lost) > len(seconds):
        raise OptionError(
            say.UNREADABLE_TIMES(count=len(lost), cell=texts[lost[0]], line=table.lines[lost[0]])
        )
    for rows, cause in ((unreadable, say.UNREADABLE_TIME), (unreal, say.UNREAL_TIME)):
        if len(rows):
            table.notes.drop(len(rows), cause(), table.lines[rows[0]], texts[rows[0]])
