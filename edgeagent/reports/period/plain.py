"""A period's report for the terminal, and as plain data."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

from edgeagent.readings import format_time
from edgeagent.reports.period import answer
from edgeagent.reports.period.limits import LIMITS, NAMES
from edgeagent.reports.period.series import Figures, Values
from edgeagent.reports.period.survey import Account, Survey
from edgeagent.words.wording import full_time, percent, printable, tenths

_WIDTH = 100


def as_data(survey: Survey) -> dict[str, Any]:
    """The figures of `report --json`. An unknown one is None."""
    area = _figures(survey.figures["pm25"], survey.figures["pm10"]) | {
        "stations": [one.subject.id for one in survey.area],
        "days": dict(zip(map(str, survey.period.days), _numbers(survey.days), strict=True)),
        "by_hour": _numbers(survey.by_hour),
        "by_weekday": _numbers(survey.by_weekday),
        "episodes": [
            _span(one.start, one.end) | {"mean": _number(one.mean), "peak": _number(one.peak)}
            for one in survey.episodes
        ],
    }
    return {
        "period": str(survey.period),
        "summary": _summary(survey),
        "note": answer.DISCLAIMER,
        "stations": list(map(_station, survey.stations)),
        "area": area,
    }


def as_table(survey: Survey) -> str:
    daily = {name: limit.day for name, limit in LIMITS["pm25"].items() if limit.day}
    header = ["station", "mean", "year before", "complete", "valid days"]
    header += (f"over {day}" for day in daily.values())
    rows = [header, *map(_row, survey.stations)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    table = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]

    opening = printable(f"{survey.period.name}. {_summary(survey)}")
    legend = ", ".join(f"{day} is the {NAMES[name]}" for name, day in daily.items())
    notes = [note for one in survey.stations for note in _notes(one)]
    closing = [f"PM2.5 in µg/m³. For a day's mean, {legend}.", *notes, answer.DISCLAIMER]
    wrapped = [textwrap.fill(paragraph, _WIDTH) for paragraph in closing]
    return "\n".join([textwrap.fill(opening, _WIDTH), "", *table, "", *wrapped])


def _summary(survey: Survey) -> str:
    return " ".join([answer.headline(survey), *answer.sentences(survey)])


def _row(one: Account) -> list[str]:
    name = printable(one.subject.name) + (" (indoors)" if one.subject.indoor else "")
    days = map(str, (one.pm25.valid_days, *one.pm25.days_over.values()))
    return [name, tenths(one.pm25.mean), tenths(one.year_before), percent(one.completeness), *days]


def _notes(one: Account) -> Iterator[str]:
    name = printable(one.subject.name)
    if one.room:
        yield f"{name} had {tenths(one.room[0])} µg/m³ while the air outside had {tenths(one.room[1])}."
    if one.left_out:
        yield (
            f"Left out at {name}, between {full_time(one.left_out[0][0])} and "
            f"{full_time(one.left_out[-1][1])}: {one.faulty_hours} hours with a stuck sensor, and "
            f"{one.doubted_hours} in which it disagreed with others."
        )


def _station(one: Account) -> dict[str, Any]:
    room = one.room and {
        "station": one.subject.outdoor,
        "inside": _number(one.room[0]),
        "outside": _number(one.room[1]),
    }
    return {
        "station": one.subject.id,
        "name": one.subject.name,
        "indoor": one.subject.indoor,
        **_figures(one.pm25, one.pm10),
        "completeness": round(one.completeness, 4),
        "year_before": _number(one.year_before),
        "left_out": {
            "faulty_hours": one.faulty_hours,
            "disagreeing_hours": one.doubted_hours,
            "spans": [_span(*span) for span in one.left_out],
        },
        "outdoor": room,
    }


def _figures(pm25: Figures, pm10: Figures) -> dict[str, Any]:
    fine, coarse = (one._asdict() | {"mean": _number(one.mean)} for one in (pm25, pm10))
    return fine | {"pm10": coarse if pm10.hours else None}


def _span(start: int, end: int) -> dict[str, Any]:
    return {"start": format_time(start), "end": format_time(end)}


def _number(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else round(value, 2)


def _numbers(values: Values) -> list[float | None]:
    return list(map(_number, values.tolist()))
