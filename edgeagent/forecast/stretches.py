"""The next stretch of hours in which PM2.5 may pass a limit, and the chance that it does so just then."""

from collections.abc import Callable, Sequence

from edgeagent.forecast.risk import odds
from edgeagent.readings import HORIZONS

_CORE, _EDGE, _FRINGE = 0.5, 0.38, 0.3
"""A stretch is the hours around a core whose risks are at least `_EDGE`. Once it is named, its ends may stay
anywhere between the core and the fringe."""
_FULL_RISK = 0.6
"""Where no hour has this risk, those three shrink in proportion."""

# These three were fitted to real series, none of them from the suite.
_POWER = 1.5
"""Neighbouring hours share most of their error, so a stretch's odds are this norm of theirs, not the sum."""
_PICKED = 0.7
"""Lowers the odds: a stretch is picked for its high risks, so those are more often too high than too low."""
_FROM_THE_DAY = 0.4
"""The exponent with which the network's correction of the whole day carries over to a stretch."""

_MOST_CORRECTION = 4.0


def next_stretch(risks: Sequence[float], named: range = range(0)) -> range:
    """The first stretch, from each hour's risk. It keeps the ends of the one `named` before, if they fit."""
    scale = min(max(risks) / _FULL_RISK, 1)
    first_core = next(hour for hour, risk in enumerate(risks) if risk >= _CORE * scale)
    fading = [hour for hour in named if risks[hour] >= _EDGE * scale]
    seed = min(first_core, max(fading, key=risks.__getitem__, default=first_core))
    core, fresh, fringe = (_around(risks, seed, least * scale) for least in (_CORE, _EDGE, _FRINGE))
    keeps_start = seed in named and fringe.start <= named.start <= core.start
    keeps_stop = seed in named and core.stop <= named.stop <= fringe.stop
    return range(named.start if keeps_start else fresh.start, named.stop if keeps_stop else fresh.stop)


def stretch_chances(
    risks: Sequence[float], within_24: float, factor: float = 1.0
) -> Callable[[range], float]:
    """Gives the probability that one of some hours passes the limit. `factor` is the station's own.

    That is no more than the probability of a day which holds them all.
    """
    powers = [odds(risk) ** _POWER for risk in risks]
    by_network = odds(within_24) / sum(powers[:HORIZONS]) ** (1 / _POWER)
    scale = _PICKED * min(max(by_network, 1 / _MOST_CORRECTION), _MOST_CORRECTION) ** _FROM_THE_DAY

    def chance(hours: range) -> float:
        own = powers[hours.start : hours.stop]
        joint: float = factor * max(scale * sum(own) ** (1 / _POWER), max(own) ** (1 / _POWER))
        return round(min(joint / (1 + joint), within_24 if hours.stop <= HORIZONS else 0.999), 3)

    return chance


def _around(risks: Sequence[float], seed: int, least: float) -> range:
    start, stop = seed, seed + 1
    while start > 0 and risks[start - 1] >= least:
        start -= 1
    while stop < len(risks) and risks[stop] >= least:
        stop += 1
    return range(start, stop)
