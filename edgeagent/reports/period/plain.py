"""A period's report for the terminal, and as plain data."""

import math
import textwrap
from typing import Any

from edgeagent.readings import format_time
from edgeagent.reports.period import answer
from edgeagent.reports.period.limits import LIMITS, NAMES
from edgeagent.reports.period.series import Figures, Values
from edgeagent.reports.period.survey import Account, Survey
from edgeagent.words.wording import full_time, percent, printable, tenths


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
        "summary": " ".join([answer.headline(survey), *answer.sentences(survey)]),
        "note": answer.DISCLAIMER,
        "stations": list(map(_station, survey.stations)),
        "area": area,
    }


def as_table(survey: Survey) -> str:
    daily = {name: limit.day for name, limit in LIMITS["pm25"].items() if limit.day}
    rows = [
        [
            "station",
            "mean",
            "year before",
            "complete",
            "valid days",
            *(f"over {day}" for day in daily.values()),
        ]
    ]
    notes = []
    for one in survey.stations:
        name = printable(one.subject.name)
        cells = tenths(one.pm25.mean), tenths(one.year_before), percent(one.completeness), one.pm25.valid_days
        rows.append(
            [name + " (indoors)" * one.subject.indoor, *map(str, (*cells, *one.pm25.days_over.values()))]
        )
        if one.room:
            notes.append(
                f"{name} had {tenths(one.room[0])} µg/m³ while the air outside had {tenths(one.room[1])}."
            )
        if one.left_out:
            notes.append(
                f"Left out at {name}, between {full_time(one.left_out[0][0])} and "
                f"{full_time(one.left_out[-1][1])}: {one.faulty_hours} hours with a stuck sensor, and "
                f"{one.doubted_hours} in which it disagreed with others."
            )
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    table = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
    legend = ", ".join(f"{day} is the {NAMES[name]}" for name, day in daily.items())
    opening = " ".join([f"{survey.period.name}.", answer.headline(survey), *answer.sentences(survey)])
    closing = [f"PM2.5 in µg/m³. For a day's mean, {legend}.", *notes, answer.DISCLAIMER]
    return "\n".join(
        [
            textwrap.fill(printable(opening), 100),
            "",
            *table,
            "",
            *(textwrap.fill(one, 100) for one in closing),
        ]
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
