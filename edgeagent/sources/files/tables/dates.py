"""The spellings of a time, to seconds on the clock that wrote it.

Whether 01/02 is in January is decided once for a whole column, by its other dates, and never guessed.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import get_args
from zoneinfo import ZoneInfo

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.notes import FileError, Notes, OptionError
from edgeagent.sources.files.tables.options import DateOrder

DAY = 86400
EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001 (wall clocks count from here too)
CLOCK = re.compile(
    r"(?<![\d:])(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?:\s*([ap])\.?m\b\.?)?", re.IGNORECASE | re.ASCII
)
HOUR_ALONE = re.compile(r"(20\d\d)-?(0[1-9]|1[0-2])-?([0-3]\d)[ T:_-]?([0-2]\d)(?:00){0,2}", re.ASCII)
"""A date with its hour and no minutes, such as 2023041124."""

_MAX_LENGTH = 80
_SERIAL_OF_EPOCH = 25569  # spreadsheets count days from the end of 1899
_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?", re.ASCII)
_NUMERIC_DATE = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\.?", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})\D{1,2}(\d{1,2})\D{1,2}(\d{1,2})[.日]?", re.ASCII)
_OFFSET = re.compile(r"(?:UTC|GMT|Z)?\s*(?:([+-])([01]?\d)(?::?([0-5]\d))?)?(?: UTC)?", re.IGNORECASE)
_DOTTED_CLOCK = re.compile(r"(?<=\d[ T])(\d\d?)[.h](\d\d)(?:\.(\d\d))?(?![\d.])", re.ASCII)
_PERIOD = re.compile(r"( \d\d?:\d\d) ?[-–] ?(\d\d?:\d\d)\s*$", re.ASCII)


def parse_zone(name: str) -> tzinfo | None:
    """The zone called `Europe/Berlin`, `UTC` or `+01:00`, or None if there is none."""
    if name and (offset := _OFFSET.fullmatch(name)):
        size = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def parse_times(
    texts: Sequence[str], order: DateOrder | None, zone: tzinfo | None, notes: Notes
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each text's seconds since 1970, NaN if it is no time, and whether it said its zone.

    Where it did, the seconds are Unix time. `zone` gives abbreviations such as CEST their meaning.
    """
    seconds = np.full(len(texts), math.nan)
    zoned = np.zeros(len(texts), bool)
    # A spelled time holds its clock in `seconds` until its date and zone, numbered from 1, are read.
    spelled = np.zeros(len(texts), np.uint32)
    spellings: dict[tuple[str, str], int] = {}
    for at, cell in enumerate(_starts(texts)):
        text = (cell if cell.isascii() else unicodedata.normalize("NFKC", cell)).strip()
        if not text or len(text) > _MAX_LENGTH:
            continue
        if text.endswith(("24", "2400", "240000")) and (hour := HOUR_ALONE.fullmatch(text)):
            text = "{}-{}-{} {}:00".format(*hour.groups())
        if ":" not in text:
            if number := _NUMBER.fullmatch(text):
                seconds[at], zoned[at] = _from_number(number[1], float(text.replace(",", ".")))
                continue
            # `fromisoformat` would take 10.30 for 10:00 and a fraction of a second.
            text = _DOTTED_CLOCK.sub(lambda clock: ":".join(clock.groups("00")), text)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            date, seconds[at], suffix = _split(text)
            spelled[at] = spellings.setdefault((date, suffix), len(spellings) + 1)
        else:
            zoned[at] = has_zone = moment.tzinfo is not None
            seconds[at] = moment.timestamp() if has_zone else (moment - EPOCH).total_seconds()
    if spellings:
        midnights = _midnights(dict.fromkeys(date for date, _ in spellings), order, notes)
        seconds += np.array([0, *(midnights[date] for date, _ in spellings)])[spelled]
        suffixes = ["", *(suffix for _, suffix in spellings)]
        for at in np.flatnonzero(np.array(list(map(bool, suffixes)))[spelled]).data:
            zoned[at] = True
            if math.isfinite(wall := seconds.item(at)):
                seconds[at] = wall - _offset(suffixes[spelled[at]], wall, zone)
    return np.floor(seconds, out=seconds), zoned


def _starts(texts: Sequence[str]) -> Sequence[str]:
    """Periods such as `10:00-11:00`, cut to their starts. A zone looks alike, but has two offsets at most."""
    if not any(map(_PERIOD.search, texts[:10])):
        return texts
    ends = {period[2] for period in map(_PERIOD.search, texts) if period}
    return [_PERIOD.sub(r"\1", text) for text in texts] if len(ends) > 2 else texts


def _from_number(whole: str, number: float) -> tuple[float, bool]:
    if len(whole) == 5:
        return round((number - _SERIAL_OF_EPOCH) * DAY), False
    # As Unix time, the ten digits of 2024010112 would lie in 2034.
    if len(whole) in (8, 10, 12, 14) and whole.startswith("20"):
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{whole[:8]}T{whole[8:] or '00'}")
            return (moment - EPOCH).total_seconds(), False
    if len(whole) in (10, 13, 16, 19):
        return int(whole[:10]), True
    return math.nan, False


def _split(text: str) -> tuple[str, float, str]:
    """The date, the seconds since midnight and the zone."""
    clock = CLOCK.search(text)
    if clock is None:
        return text, 0, ""
    hour, minute, second = int(clock[1]), int(clock[2]), int(clock[3] or 0)
    if clock[4] and hour <= 12:
        hour = hour % 12 + (12 if clock[4] in "pP" else 0)
    seconds = hour * 3600 + minute * 60 + second
    valid = minute < 60 and second <= 60 and seconds <= DAY
    date, suffix = text[: clock.start()].strip("Tt ,_"), text[clock.end() :].strip(" ,")
    if not date:
        date, suffix = suffix, ""
    elif year := re.search(r"(?:^| )((?:19|20)\d\d)$", suffix):  # as `date` prints it
        date, suffix = f"{date} {year[1]}", suffix[: year.start()]
    return date, seconds if valid else math.nan, suffix


def _offset(suffix: str, wall: float, zone: tzinfo | None) -> float:
    if _OFFSET.fullmatch(suffix) and (fixed := parse_zone(suffix)):
        return (fixed.utcoffset(None) or timedelta()).total_seconds()
    for fold in (0, 1) if zone and abs(wall) < 1e10 else ():
        moment = (EPOCH + timedelta(seconds=wall)).replace(tzinfo=zone, fold=fold)
        if moment.tzname() == suffix.upper():
            return wall - moment.timestamp()
    return math.nan


def _midnights(dates: Iterable[str], order: DateOrder | None, notes: Notes) -> dict[str, float]:
    matches = {date: _NUMERIC_DATE.fullmatch(date) for date in dates}
    numeric = [match for match in matches.values() if match]
    others = {date: _plain_date(date) for date, match in matches.items() if not match}
    return others | (_ordered_dates(numeric, order, notes) if numeric else {})


def _midnight(year: int, month: int, day: int) -> float:
    try:
        return datetime(year, month, day, tzinfo=UTC).timestamp()
    except ValueError:
        return math.nan


def _plain_date(text: str) -> float:
    """A date that can be read in only one way."""
    if numbers := _YEAR_FIRST.fullmatch(text):
        return _midnight(*map(int, numbers.groups()))
    if text.isascii() and text.isdigit():
        return _from_number(text, float(text))[0] if len(text) in (5, 8) else math.nan
    if not any(parser.parserinfo().month(word) for word in re.findall(r"[A-Za-z]+", text)):
        return math.nan
    # dateutil fills what the text leaves out from a default, so two defaults show a gap.
    defaults = (EPOCH, EPOCH.replace(year=1972, month=3, day=2))
    try:
        first, second = (parser.parse(text, default=default, ignoretz=True) for default in defaults)
    except (ValueError, ArithmeticError):
        return math.nan
    return (first - EPOCH).total_seconds() if first == second else math.nan


def _in_order(date: re.Match[str], order: str) -> float:
    parts = dict(zip(order, date.group(1, 3, 4), strict=True))
    if len(parts["y"]) == 1:
        return math.nan
    year = int(parts["y"]) + (2000 if len(parts["y"]) == 2 else 0)
    return _midnight(year, int(parts["m"]), int(parts["d"]))


def _ordered_dates(dates: list[re.Match[str]], order: DateOrder | None, notes: Notes) -> dict[str, float]:
    readings: dict[str, dict[str, float]] = {
        each: {date[0]: day for date in dates if math.isfinite(day := _in_order(date, each))}
        for each in get_args(DateOrder)
    }
    if (
        order is None
        and all(date[2] == "." and len(date[4]) == 4 for date in dates)
        and not (readings["mdy"].keys() - readings["dmy"].keys())
    ):
        order = "dmy"  # dots are the custom only where the day comes first
    likeliest = max(readings, key=lambda each: len(readings[each]))
    best = order or likeliest
    for other, days in readings.items():
        orders = {"order": say.ORDERS[best](), "other": say.ORDERS[other]()}
        options = {"option": best, "other_option": other}
        misfit = next((date for date in days if date not in readings[best]), None)
        if misfit and order and len(days) > len(readings[best]):
            raise OptionError(say.WRONG_ORDER(date=misfit, **orders, **options))
        if misfit and not order:
            raise FileError(say.MIXED_ORDERS(date=misfit, **orders, **options))
        if not order and days != readings[best] and days.keys() == readings[best].keys():
            example = next(date for date in days if days[date] != readings[best][date])
            raise OptionError(say.AMBIGUOUS_ORDER(date=example, **orders, **options))
    notes.add(say.DATE_ORDER(order=say.ORDERS[best]()))
    return {date[0]: readings[best].get(date[0], math.nan) for date in dates}
