"""What the outlook would have caught and cost at each sensitivity."""

from typing import NamedTuple

from edgeagent.advice.levels import LIKELY, POSSIBLE, chance_in_sight
from edgeagent.reports.backtest import Backtest
from edgeagent.reports.episodes import WarningScore, score_warnings


class Tradeoff(NamedTuple):
    """The record of one level of the outlook, with those above it."""

    score: WarningScore
    standing: float | None
    """The share of the hours under the threshold in which it stood."""


def tradeoffs(backtest: Backtest) -> dict[str, Tradeoff]:
    """For `warning`, which no setting moves, and then for `watch` by sensitivity."""
    chances = chance_in_sight(backtest.risk[:, 1], backtest.hourly_risk)
    clean, found = backtest.current <= backtest.threshold, {}
    for name, bounds in (("warning", LIKELY), *POSSIBLE.items()):
        on = bounds.follow(chances)
        found[name] = Tradeoff(score_warnings(backtest, on), float(on[clean].mean()) if clean.any() else None)
    return found
