"""Lines and bands on two axes, as SVG paths for the `figure` template macro.

Shapes lie on a square that the browser stretches to the screen, and labels at percentages of it, so
text keeps its size on a phone. Colours come from the style sheet. No script is needed to draw them.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeagent.words.language import number, tr
from edgeagent.words.wording import dated

Ticks = Callable[[int], dict[float, str]]
"""From the most labels that fit, the label of each position."""

_SIDE = 1000
_MOST_LABELS = {"wide": 12, "narrow": 5}
_BRIDGED_VALUES = 3
_LONG_SECONDS = 14 * 86_400

_Points = NDArray[np.float64]


class Shape(NamedTuple):
    """Something drawn, in pieces of (x, y) rows. `style` is its CSS class; a `label` goes in the legend."""

    label: str
    style: str
    pieces: list[_Points]
    colour: str | None = None


class Chart(NamedTuple):
    """A chart, laid out. Labels are keyed by their distance from the left or top edge, in percent."""

    description: str
    paths: list[tuple[Shape, str]]
    x_labels: dict[str, dict[float, str]]
    """One set for wide charts and one for narrow ones."""
    y_labels: dict[float, str]
    legend: list[Shape]
    x_marks: dict[float, str]
    y_marks: dict[float, str]
    readouts: list[tuple[float, float | None, str]]


class Readout(NamedTuple):
    """What a reader is told on pointing at one place of a chart. `y` is NaN where there is no value."""

    x: float
    y: float
    text: str


def _runs(x: ArrayLike, *columns: ArrayLike) -> list[_Points]:
    """Rows of x and the columns, split at gaps. Short gaps are bridged: some sensors skip hours by design."""
    table = np.column_stack((x, *columns)).astype(float)
    known = np.flatnonzero(np.isfinite(table).all(axis=1))
    runs = np.split(known, np.flatnonzero(np.diff(known) > _BRIDGED_VALUES + 1) + 1)
    return [table[rows] for rows in runs if len(rows)]


def line(label: str, style: str, x: ArrayLike, y: ArrayLike) -> Shape:
    """A line, in which NaN is a gap."""
    return Shape(label, f"stroke {style}", _runs(x, y))


def band(label: str, style: str, x: ArrayLike, low: ArrayLike, high: ArrayLike) -> Shape:
    """The area between two lines."""
    outlines = [np.vstack((run[:, [0, 2]], run[::-1, :2])) for run in _runs(x, low, high)]
    return Shape(label, f"area {style}", outlines)


def box(label: str, style: str, x: tuple[float, float], y: tuple[float, float], colour: str | None) -> Shape:
    """A rectangle, in a colour of its own or else its style's."""
    return band(label, style, x, (y[0], y[0]), (y[1], y[1]))._replace(colour=colour)


def ceiling(*values: ArrayLike, least: float) -> float:
    """A round top for an axis that shows all the values, and `least`."""
    highest = max(float(np.fmax.reduce(np.ravel(part), initial=least)) for part in values)
    spacing = _spacing(highest)
    return math.ceil(highest / spacing) * spacing


def _spacing(top: float) -> float:
    power = 10.0 ** math.floor(math.log10(top / 6))
    return next(factor * power for factor in (1, 2, 2.5, 5, 10) if top / (factor * power) <= 6 + 1e-9)


def time_ticks(start: float, end: float) -> Ticks:
    """Round local clock times, days or months between two Unix times.

    On a long chart, the first label of each year has that year as a second line.
    """

    def ticks(most: int) -> dict[float, str]:
        midnight = datetime.combine(datetime.fromtimestamp(start), time())  # noqa: DTZ006
        needed = (end - start) / 3600 / most
        if hours := next((hours for hours in (1, 3, 6, 12, 24, 48, 96, 168, 336) if hours >= needed), 0):
            moments = [midnight + timedelta(hours=hours * count) for count in range(most + 25)]
            day = tr("%a %-d") if hours <= 48 else tr("%-d %b")
        else:
            months = next((n for n in (1, 2, 3, 4, 6) if n * 731 >= needed), 12 * math.ceil(needed / 8784))
            moments = [
                midnight.replace(year=midnight.year + month // 12, month=month % 12 + 1, day=1)
                for month in range(0, months * most + 24, months)
            ]
            day = "%b"
        labels, year = {}, None
        for when in (when for when in moments if start <= when.timestamp() <= end):
            label = f"{when:%H:%M}" if when.hour else dated(when, day)
            with_year = end - start > _LONG_SECONDS and when.year != year
            labels[when.timestamp()], year = f"{label}\n{when.year}" if with_year else label, when.year
        return labels

    return ticks


def draw(
    description: str,
    shapes: Sequence[Shape],
    *,
    x: tuple[float, float],
    x_ticks: Ticks,
    top: float,
    y_format: str = "{:g}",
    x_marks: Mapping[float, str] = {},
    y_marks: Mapping[float, str] = {},
    readouts: Iterable[Readout] = (),
) -> Chart:
    """Lay out the shapes, the first at the back, from 0 up to `top`. Screen readers say `description`.

    A mark is a line across the whole chart. Its label stands above the chart, where it hides no value.
    """
    left, width = x[0], x[1] - x[0]

    def across(value: float) -> float:
        return round(100 * (value - left) / width, 2)

    def down(value: float) -> float:
        return round(100 * (1 - value / top), 2)

    def path(piece: _Points) -> str:
        points = ((piece - (left, top)) / (width, -top) * _SIDE).tolist()
        # The closing stroke of no length makes a lone point a dot.
        return "M" + " ".join(f"{round(right)},{round(low)}" for right, low in points) + "h0"

    shapes = [shape for shape in shapes if shape.pieces]
    levels = np.arange(0, top * 1.001, _spacing(top)).tolist()
    return Chart(
        description,
        [(shape, "".join(map(path, shape.pieces))) for shape in shapes],
        {
            size: {across(value): label for value, label in x_ticks(most).items()}
            for size, most in _MOST_LABELS.items()
        },
        {down(level): number(y_format.format(level)) for level in levels},
        list({shape.label: shape for shape in reversed(shapes) if shape.label}.values()),
        {across(value): label for value, label in x_marks.items()},
        {down(value): label for value, label in y_marks.items()},
        [(across(at), None if math.isnan(y) else down(y), text) for at, y, text in readouts],
    )


def hindsight_chart(
    times: Sequence[int],
    measured: ArrayLike,
    issued: NDArray[np.floating],
    horizon: int,
    readouts: Iterable[Readout] = (),
) -> Chart:
    """What was measured, over the (low, median, high) that had been forecast `horizon` hours before."""
    low, median, high = issued.T
    shapes = [
        band(tr("likely range, the 80% interval"), "interval", times, low, high),
        line(tr("forecast {hours} h before", hours=horizon), "forecast", times, median),
        line(tr("measured"), "measured", times, measured),
    ]
    return draw(
        tr("PM2.5 as forecast {hours} hours before, and as measured", hours=horizon),
        shapes,
        x=(times[0], times[-1]),
        x_ticks=time_ticks(times[0], times[-1]),
        top=ceiling(measured, high, least=10),
        readouts=readouts,
    )


def horizon_chart(
    description: str,
    curves: Sequence[tuple[str, str, NDArray[np.floating]]],
    top: float,
    y_format: str = "{:g}",
    readouts: Iterable[Readout] = (),
) -> Chart:
    """Each curve is a label, a style, and a value for each hour ahead."""
    hours = len(curves[0][2])

    def ticks(most: int) -> dict[float, str]:
        apart = hours // (8 if most > 8 else 4)
        return {ahead: tr("{count} h", count=ahead) for ahead in (1, *range(apart, hours + 1, apart))}

    shapes = [line(label, style, range(1, hours + 1), values) for label, style, values in curves]
    return draw(
        description, shapes, x=(1, hours), x_ticks=ticks, top=top, y_format=y_format, readouts=readouts
    )
