import msgspec
import numpy as np
import pytest

from edgeagent.reports.episodes import score_warnings
from tests.reports.test_report import made_up


def score(hours):
    """An hour is clean (.), clean under a warning (w), bad (B) or missing (a space)."""
    kinds = np.array(list(hours))
    rows = np.flatnonzero(kinds != " ")
    current = np.where(kinds[rows] == "B", 50.0, 10.0)
    backtest = msgspec.structs.replace(made_up(len(rows)), origins=3600 * rows, current=current)
    return tuple(score_warnings(backtest, kinds[rows] != ".", span=8))


@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        ("...wwwBB........", (1, 1, 3, 1, 0)),
        ("......BB........", (1, 0, None, 0, 0)),
        ("..ww............", (0, 0, None, 1, 1)),
        ("..ww..BB........", (1, 0, None, 1, 0)),  # withdrawn too soon: no catch, and not false
        ("..wwBBwwBBww........", (1, 1, 2, 1, 0)),  # a dip, and the tail
        (".wBB......wwwwwB..", (2, 2, 3, 2, 0)),
        ("wwwwwwwwwwwwB", (1, 1, 8, 1, 0)),
        ("..ww       BB...", (0, 0, None, 1, 0)),
        ("..ww          ..", (0, 0, None, 0, 0)),
        ("BB....ww", (0, 0, None, 0, 0)),
    ],
)
def test_episodes_caught_hours_ahead_warnings_and_false_ones(hours, expected):
    assert score(hours) == expected
