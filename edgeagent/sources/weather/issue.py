"""One weather forecast, as it was issued. Every source is turned into these, and these are what is stored."""

import math
import zlib

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeagent.readings import ALL_QUANTITIES, STEP_SECONDS

_NAMES = "temperature humidity pressure wind_speed wind_direction rain boundary_layer pm25"
WEATHER = {name: ALL_QUANTITIES[name] for name in _NAMES.split()}
"""The quantities, in the order of an array's rows. `pm25` is a regional model's."""

BEHIND, AHEAD = 23, 48
"""A station sees the weather from this many hours before its origin to this many after."""
REACH = 168
"""The most hours ahead that are kept of an issue."""
DECIMALS = 2

_LOWEST, _HIGHEST = (np.array([[quantity[end]] for quantity in WEATHER.values()]) for end in (1, 2))
_UNKNOWN = -10_000  # in hundredths, below every range
_PACKED = msgspec.msgpack.Decoder(tuple[int, int, str, dict[str, list[int]]])


class Issue(msgspec.Struct, frozen=True, eq=False):
    """What one forecast says of consecutive hours."""

    issued: int
    """Unix seconds."""
    first: int
    """The step of the first hour."""
    values: NDArray[np.float32]
    """[quantity, hour], in range and rounded to `DECIMALS`. NaN where it says nothing."""
    source: str

    @property
    def end(self) -> int:
        """The step after the last hour."""
        return self.first + int(self.values.shape[1])

    @property
    def quantities(self) -> list[str]:
        """The quantities for which it has any value."""
        return [name for name, row in zip(WEATHER, self.values, strict=True) if not np.isnan(row).all()]


def first_origin(issued: float) -> int:
    """The first step that closes at or after `issued`."""
    return math.ceil(issued / STEP_SECONDS) - 1


def make_issue(issued: float, times: ArrayLike, values: ArrayLike, source: str) -> Issue | None:
    """An issue from [quantity, row] values and each row's Unix time, or None if nothing in them is of use.

    The rows may come in any order. Of several in one hour, the earliest with a value counts.
    """
    seconds, numbers = np.asarray(times, float), np.asarray(values, float)
    leads = seconds // STEP_SECONDS - first_origin(issued)
    usable = (numbers >= _LOWEST) & (numbers <= _HIGHEST) & (leads >= -BEHIND) & (leads <= REACH)
    quantities, rows = np.nonzero(usable)
    if not len(rows):
        return None
    steps, numbers = (seconds[rows] // STEP_SECONDS).astype(int), numbers[usable]
    first, hours = int(steps.min()), int(np.ptp(steps)) + 1
    order = np.lexsort((numbers, seconds[rows]))
    cells, chosen = np.unique((quantities * hours + steps - first)[order], return_index=True)
    grid = np.full((len(WEATHER), hours), np.nan, np.float32)
    grid.flat[cells] = numbers[order][chosen].round(DECIMALS) + 0.0  # never -0
    return Issue(math.ceil(issued), first, grid, source)


def overlay(grid: NDArray[np.float32], first: int, issue: Issue) -> None:
    """Write what `issue` says over a [quantity, hour] grid that starts at step `first`."""
    start, end = max(first, issue.first), min(first + grid.shape[1], issue.end)
    if start < end:
        said = issue.values[:, start - issue.first : end - issue.first]
        np.copyto(grid[:, start - first : end - first], said, where=~np.isnan(said))


def merged(earlier: Issue, later: Issue) -> Issue:
    """Two parts of one issue as one. Where both have a value, the later part counts."""
    first = min(earlier.first, later.first)
    grid = np.full((len(WEATHER), max(earlier.end, later.end) - first), np.nan, np.float32)
    overlay(grid, first, earlier)
    overlay(grid, first, later)
    return Issue(later.issued, first, grid, later.source)


def pack(issue: Issue) -> bytes:
    """An issue in about a byte a value. This is stored data: later versions must go on reading it."""
    hundredths = np.nan_to_num(np.rint(issue.values.astype(float) * 10**DECIMALS), nan=_UNKNOWN)
    changes = dict(zip(WEATHER, np.diff(hundredths, prepend=0).astype(int).tolist(), strict=True))
    said = {name: changes[name] for name in issue.quantities}
    return zlib.compress(msgspec.msgpack.encode((issue.issued, issue.first, issue.source, said)))


def unpack(packed: bytes) -> Issue | None:
    """Exactly the issue that was packed, or None if the bytes are damaged."""
    try:
        issued, first, source, said = _PACKED.decode(zlib.decompress(packed))
        hundredths = np.cumsum(list(said.values()), axis=1)
        values = np.full((len(WEATHER), hundredths.shape[1]), np.nan, np.float32)
        rows = [list(WEATHER).index(name) for name in said]
    except (zlib.error, msgspec.DecodeError, TypeError, ValueError):
        return None
    values[rows] = np.where(hundredths == _UNKNOWN, np.nan, hundredths / 10**DECIMALS)
    return Issue(issued, first, values, source)
