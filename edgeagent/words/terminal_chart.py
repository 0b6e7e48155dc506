"""Hourly PM2.5 as block characters, in the colours of an air-quality index."""

import math
from collections.abc import Sequence

import click

from edgeagent.forecast.bands import Band, Scale, shown_band

_BLOCKS = " ▁▂▃▄▅▆▇█"
_EIGHTHS = len(_BLOCKS) - 1


def bars(
    values: Sequence[float], top: float, scale: Scale, rows: int = 1, threshold: float = math.inf
) -> list[str]:
    """One column for each value, from 0 to `top`, as lines from the top down. NaN leaves a column blank."""
    columns = [_column(value, top, rows, shown_band(value, scale, threshold)) for value in values]
    return ["".join(column[row] for column in columns) for row in reversed(range(rows))]


def _column(value: float, top: float, rows: int, band: Band) -> list[str]:
    if math.isnan(value):
        return [" "] * rows
    height = max(1, round(value / top * rows * _EIGHTHS))
    red, green, blue = bytes.fromhex(band.colour[1:])
    # The nearest of the 256 colours that every terminal has.
    colour = 16 + 36 * round(red / 51) + 6 * round(green / 51) + round(blue / 51)
    fills = (min(max(height - row * _EIGHTHS, 0), _EIGHTHS) for row in range(rows))
    return [click.style(_BLOCKS[fill], fg=colour) if fill else " " for fill in fills]
