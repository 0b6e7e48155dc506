"""A period's report as HTML: a file of its own, or a part of the status page."""

import calendar
import math
import time
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from edgeagent import __version__
from edgeagent.forecast.bands import BANDS, TOPS, Band, Scale, band_of
from edgeagent.reports.period import answer
from edgeagent.reports.period.limits import LEAST_HOURS, LIMITS, NAMES
from edgeagent.reports.period.period import Period
from edgeagent.reports.period.series import Values
from edgeagent.reports.period.survey import COMPLETE, Survey
from edgeagent.words.charts import Chart, box, ceiling, draw
from edgeagent.words.language import joined, tr
from edgeagent.words.wording import dated

_MONDAY = datetime.fromisoformat("2024-01-01")
_LAWS: dict[Scale, str] = {"eu-eaqi": "eu_2030", "us-epa": "us"}
"""The limit that the table of stations shows beside the WHO's guideline."""


class Cell(NamedTuple):
    """A day of the calendar. Before and after its month, `day` is 0."""

    day: int
    mean: float | None
    band: Band | None


def render_file(survey: Survey, scale: Scale) -> str:
    from edgeagent.words.markup import environment

    return environment("edgeagent.reports").get_template("period_file.html").render(context(survey, scale))


def context(survey: Survey, scale: Scale) -> dict[str, object]:
    """What the template `period.html` needs."""
    weekdays = [dated(_MONDAY + timedelta(day), "%a") for day in range(7)]
    top = ceiling(survey.by_hour, survey.by_weekday, least=10)
    hours = {hour: f"{hour:02}:00" for hour in (0, 6, 12, 18)}
    mean = survey.figures["pm25"].mean
    return {
        "survey": survey,
        "headline": answer.headline(survey),
        "sentences": joined(answer.sentences(survey)),
        "band_of": lambda pm25: band_of(pm25, scale),
        "overall": None if mean is None else band_of(mean, scale),
        "disclaimer": tr(answer.DISCLAIMER),
        "months": _months(survey, scale),
        "weekdays": weekdays,
        "legend": list(zip(BANDS[scale], (0, *TOPS[scale]["pm25"]), strict=True)),
        "by_hour": _bars(tr("By hour of the day"), survey.by_hour, hours, top),
        "by_weekday": _bars(
            tr("By day of the week"),
            survey.by_weekday,
            {at + 0.5: day for at, day in enumerate(weekdays)},
            top,
        ),
        "limits": LIMITS,
        "limit_names": NAMES,
        "law": _LAWS.get(scale),
        "least_hours": LEAST_HOURS,
        "complete": COMPLETE,
        "zone": "/".join(dict.fromkeys(time.tzname)),
        "version": __version__,
    }


def _months(survey: Survey, scale: Scale) -> dict[str, list[list[Cell]]]:
    """Each month's weeks, by its name. A year leaves out the months without a valid day."""
    year, months = survey.period.year, {}
    means = zip(survey.period.days, survey.days.tolist(), strict=True)
    for month, days in groupby(means, lambda day: day[0].month):
        cells = {
            day.day: Cell(day.day, mean, band_of(mean, scale)) for day, mean in days if not math.isnan(mean)
        }
        if not (cells or survey.period.month):
            continue
        weeks = calendar.Calendar().monthdayscalendar(year, month)
        months[Period(year, month).name] = [
            [cells.get(day, Cell(day, None, None)) for day in week] for week in weeks
        ]
    return months


def _bars(description: str, means: Values, labels: dict[int, str] | dict[float, str], top: float) -> Chart:
    bars = [
        box("", "forecast", (at + 0.1, at + 0.9), (0, mean), None) for at, mean in enumerate(means.tolist())
    ]
    ticks = {float(at): label for at, label in labels.items()}
    return draw(description, bars, x=(0, len(means)), x_ticks=lambda _: ticks, top=top)
