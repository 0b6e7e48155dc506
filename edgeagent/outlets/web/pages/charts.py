"""The charts of a station's page and of its card. Each is None while it would be empty."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.advice.glance import Glance
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.scorecard import LOGGED_HORIZONS
from edgeagent.outlets.web.history import Past
from edgeagent.readings import STEP_SECONDS
from edgeagent.station.summary import Summary
from edgeagent.words.charts import (
    Chart,
    Readout,
    Shape,
    band,
    box,
    ceiling,
    draw,
    hindsight_chart,
    horizon_chart,
    line,
    time_ticks,
)
from edgeagent.words.figures import bad_above, band_shown, risked
from edgeagent.words.language import N_, tr
from edgeagent.words.wording import band_name, chance, exact, hour_label, local_time, percent, plain

_PAST_STEPS = 11
"""With two days ahead, as many as leave a phone room for a label at each noon and midnight."""
_LEAST_PAST_STEPS = 6
_HALF_STEP = STEP_SECONDS // 2
_HEADROOM = 1.2
"""The axis goes this far over where bad air begins at least, so that clean air looks clean."""
_PAST = {
    "day": N_("PM2.5 over the last day"),
    "week": N_("PM2.5 over the last week"),
    "month": N_("PM2.5 over the last month"),
    "year": N_("PM2.5 over the last year"),
}
_Values = NDArray[np.floating]


class Strip(NamedTuple):
    """A card's bars: one path for each colour, on a grid of one unit an hour and 100 down."""

    hours: int
    paths: dict[str, str]
    limit: int
    days: dict[float, str]
    """Each midnight, by its distance from the left in percent."""


def strip(forecast: Forecast | None) -> Strip | None:
    """The forecast at a glance."""
    if forecast is None or forecast.current is None:
        return None
    medians, limit = forecast.hours[:, 1].tolist(), bad_above(forecast)
    top = max(*medians, _HEADROOM * limit)
    paths: dict[str, str] = defaultdict(str)
    for hour, pm25 in enumerate(medians):
        paths[band_shown(pm25, forecast).colour] += f"M{hour},100V{96 - round(96 * pm25 / top)}h1V100z"
    days = midnights(map(forecast.start_of, range(len(medians))), len(medians))
    return Strip(len(medians), paths, 96 - round(96 * limit / top), days)


def midnights(starts: Iterable[int], width: int) -> dict[float, str]:
    """The weekday that begins with each of these hours, by its distance from the left in percent."""
    hours = enumerate(starts)
    return {
        round(100 * at / width, 1): local_time(start, "%a")
        for at, start in hours
        if local_time(start, "%H") == "00"
    }


def outlook_chart(summary: Summary, now: float | None, air: Glance) -> Chart | None:
    """The last hours and the forecast, each drawn at its middle, with a dot for the PM2.5 of now.

    A replay has no `now`: it stands where the forecast starts, for as long as the sensor works.
    """
    forecast, pm25 = summary.forecast, air.pm25
    if forecast is None or not len(forecast.points):
        return None
    points, threshold = forecast.hours, forecast.risk.threshold
    ahead = forecast.origin + STEP_SECONDS * np.arange(1, len(points) + 1)
    past = ahead[0] - STEP_SECONDS * np.arange(min(_PAST_STEPS, len(points) // 4 + 1), 0, -1)
    recent = dict(zip(summary.times, summary.recent.tolist(), strict=True))
    measured = np.array([recent.get(time, math.nan) for time in past.tolist()])
    edges = np.r_[past, ahead, ahead[-1] + STEP_SECONDS]
    known = now is not None or pm25 is not None
    now = min(max(now or 0, ahead[0]), edges[-1])
    marks = [*_peaks(air, forecast), *_announced(air, forecast)]
    marked = (piece[:, 1] for mark in marks for piece in mark.pieces)
    top = ceiling(measured, points, pm25 or 0, *marked, least=_HEADROOM * bad_above(forecast))
    shapes = [
        band(tr("likely range"), "interval", ahead + _HALF_STEP, points[:, 0], points[:, 2]),
        *marks,
        line(tr("forecast"), "forecast", ahead + _HALF_STEP, points[:, 1]),
        line(
            tr("measured"),
            "measured",
            np.r_[past + _HALF_STEP, now],
            np.r_[measured, np.nan if pm25 is None else pm25],
        ),
        line("", "latest", [now], [np.nan if pm25 is None else pm25]),
    ]
    readouts, event = _measurements(past, measured, threshold), risked(air.outlook, forecast)
    for time, row, risk in zip(ahead.tolist(), points.tolist(), forecast.hourly_risk.tolist(), strict=True):
        odds = tr("{chance} chance of {event}", chance=chance(risk), event=event)
        text = f"{hour_label(time)}: {_forecast(row, threshold)}, {odds}"
        readouts.append(Readout(time + _HALF_STEP, row[1], text))
    ribbon = _ribbon(edges, np.r_[measured, points[:, 1]], forecast, top)
    description = tr(
        "hourly PM2.5 as measured, and as forecast for the next {hours} hours", hours=len(points)
    )
    return _air_chart(
        description, ribbon + shapes, edges, top, forecast, readouts, {now: tr("now")} if known else {}
    )


def _peaks(air: Glance, forecast: Forecast) -> list[Shape]:
    """A dot for each day's peak that is to come. It lies above the line, as any hour may turn out high."""
    days = (day for day in (air.outlook.today, air.outlook.tomorrow) if day)
    peaks = {forecast.hour_of(day.time): day.peak for day in days}
    return [
        line(tr("expected peak of the day"), "peak", [forecast.start_of(hour) + _HALF_STEP], [peak])
        for hour, peak in peaks.items()
        if hour > 0 or (hour == 0 and peak > (air.pm25 or 0))
    ]


def _announced(air: Glance, forecast: Forecast) -> list[Shape]:
    """The regional model's own values, level across each hour, where it announces smoke or haze."""
    if not (air.outlook.regional and forecast.announcement):
        return []
    pm25 = np.repeat(forecast.announcement.pm25, 2)
    ends = forecast.start_of(0) + STEP_SECONDS * (np.arange(1, len(pm25) + 1) // 2)
    return [line(tr("smoke or haze, by the regional model"), "announced", ends, np.where(pm25, pm25, np.nan))]


def past_chart(past: Past, forecast: Forecast | None) -> Chart | None:
    """What was measured over a day, a week, a month or a year."""
    if forecast is None or np.isnan(past.pm25).all():
        return None
    threshold, middles = forecast.risk.threshold, (past.edges[:-1] + past.edges[1:]) / 2
    highest = past.pm25 if past.extremes is None else past.extremes
    top = ceiling(highest, least=_HEADROOM * bad_above(forecast))
    if past.extremes is None:
        shapes = [line(tr("measured"), "measured", middles, past.pm25)]
        readouts = _measurements(past.edges[:-1], past.pm25, threshold)
    else:
        shapes = [
            band(tr("lowest to highest hour"), "spread", middles, *past.extremes.T),
            line(tr("daily mean"), "measured", middles, past.pm25),
        ]
        readouts = []
        for time, pm25, extremes in zip(middles, past.pm25.tolist(), past.extremes.tolist(), strict=True):
            mean, low, high = (exact(value, threshold) for value in (pm25, *extremes))
            text = tr("mean {mean} µg/m³, hours from {low} to {high}", mean=mean, low=low, high=high)
            day = local_time(time, tr("%a %-d %b %Y"))
            readouts.append(Readout(time, pm25, f"{day}: {tr('no readings') if math.isnan(pm25) else text}"))
    if past.span == "day":
        shapes = _ribbon(past.edges, past.pm25, forecast, top) + shapes
    return _air_chart(tr(_PAST[past.span]), shapes, past.edges, top, forecast, readouts, {})


def _air_chart(
    description: str,
    shapes: list[Shape],
    edges: NDArray[np.int64],
    top: float,
    forecast: Forecast,
    readouts: list[Readout],
    moments: dict[float, str],
) -> Chart:
    span, limit = (edges.item(0), edges.item(-1)), bad_above(forecast)
    return draw(
        description,
        [box("", "over", span, (limit, top), None), *shapes],
        x=span,
        x_ticks=time_ticks(*span),
        top=top,
        x_marks=moments,
        y_marks={limit: tr("bad air above {limit}", limit=plain(limit))},
        readouts=readouts,
    )


def _measurements(starts: NDArray[np.int64], pm25: _Values, threshold: float) -> list[Readout]:
    return [
        Readout(start + _HALF_STEP, value, f"{hour_label(start)}: {_measured(value, threshold)}")
        for start, value in zip(starts.tolist(), pm25.tolist(), strict=True)
    ]


def _measured(pm25: float, threshold: float) -> str:
    return tr("no readings") if math.isnan(pm25) else tr("measured {pm25} µg/m³", pm25=exact(pm25, threshold))


def _forecast(point: list[float], threshold: float) -> str:
    if math.isnan(point[1]):
        return tr("no forecast")
    low, pm25, high = (exact(value, threshold) for value in point)
    return tr("forecast {pm25} µg/m³, likely {low} to {high}", pm25=pm25, low=low, high=high)


def _ribbon(edges: NDArray[np.int64], pm25: _Values, forecast: Forecast, top: float) -> list[Shape]:
    """Each hour's index colour, just under the time axis."""
    boxes, hours = [], enumerate(pm25.tolist())
    for category, run in groupby(hours, lambda hour: band_shown(hour[1], forecast) if hour[1] >= 0 else None):
        if category:
            indices = [index for index, _ in run]
            span = edges.item(indices[0]), edges.item(indices[-1] + 1)
            shape = box(
                band_name(category.label), "index", span, (-0.055 * top, -0.01 * top), category.colour
            )
            boxes.append((category.rank, shape))
    # The legend lists shapes from the front, and should start with the cleanest.
    return [shape for _, shape in sorted(boxes, key=lambda entry: -entry[0])]


def log_chart(summary: Summary, horizon: int) -> Chart | None:
    """What had been forecast `horizon` hours before each recent step, and what was then measured."""
    issued = summary.issued[:, LOGGED_HORIZONS.index(horizon)]
    logged = np.flatnonzero(np.isfinite(issued[:, 1]))
    if summary.forecast is None or not len(logged):
        return None
    first = min(logged[0], len(issued) - _LEAST_PAST_STEPS)
    times, measured, issued = summary.times[first:], summary.recent[first:], issued[first:]
    threshold, readouts = summary.forecast.risk.threshold, []
    for time, pm25, point in zip(times, measured.tolist(), issued.tolist(), strict=True):
        forecast = _forecast(point, threshold)
        readouts.append(Readout(time, pm25, f"{hour_label(time)}: {_measured(pm25, threshold)}; {forecast}"))
    return hindsight_chart(times, measured, issued, horizon, readouts)


def skill_chart(summary: Summary) -> Chart | None:
    """Recent error by horizon, as a share of persistence's."""
    ratios = summary.skill_by_horizon
    if not np.isfinite(ratios).any():
        return None
    readout = N_("{hours} h ahead: {share} of persistence's error")
    return horizon_chart(
        tr("The forecast's error as a share of persistence's, by hours ahead"),
        [(tr("persistence"), "reference", np.ones_like(ratios)), (tr("forecast"), "forecast", ratios)],
        ceiling(ratios[np.isfinite(ratios)], least=1.2),
        "{:.0%}",
        [
            Readout(hours, ratio, tr(readout, hours=hours, share=percent(ratio)))
            for hours, ratio in enumerate(ratios.tolist(), 1)
        ],
    )
