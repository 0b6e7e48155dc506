"""The next stretch of hours in which PM2.5 may pass a limit, and the chance that it does so just then."""

from collections.abc import Sequence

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
"""A stretch is picked for its high risks, and so for their errors too."""
_FROM_THE_DAY = 0.4
"""The exponent with which the network's correction of the whole day carries over to a stretch."""

_MOST_CORRECTION = 4.0


def next_stretch(risks: Sequence[float], named: range = range(0)) -> range:
    """The first, by each hour's risk. It keeps the ends of the one `named` before, where they still fit."""
    scale = min(max(risks) / _FULL_RISK, 1)
    first_core = next(hour for hour, risk in enumerate(risks) if risk >= _CORE * scale)
    fading = [hour for hour in named if risks[hour] >= _EDGE * scale]
    seed = min(first_core, max(fading, key=risks.__getitem__, default=first_core))
    core, fresh, fringe = (_around(risks, seed, least * scale) for least in (_CORE, _EDGE, _FRINGE))
    keeps_start = seed in named and fringe.start <= named.start <= core.start
    keeps_stop = seed in named and core.stop <= named.stop <= fringe.stop
    return range(named.start if keeps_start else fresh.start, named.stop if keeps_stop else fresh.stop)


def chance_within(risks: Sequence[float], hours: range, within_24: float, factor: float = 1.0) -> float:
    """The probability that one of these hours passes the limit. `factor` is the station's own.

    It is no more than that of a day which holds them all.
    """
    by_network = odds(within_24) / _joint_odds(risks[:HORIZONS])
    by_network = min(max(by_network, 1 / _MOST_CORRECTION), _MOST_CORRECTION) ** _FROM_THE_DAY
    own = risks[hours.start : hours.stop]
    scaled = max(_joint_odds(own) * _PICKED * by_network, odds(max(own))) * factor
    return round(min(scaled / (1 + scaled), within_24 if hours.stop <= HORIZONS else 0.999), 3)


def _around(risks: Sequence[float], seed: int, least: float) -> range:
    start, stop = seed, seed + 1
    while start > 0 and risks[start - 1] >= least:
        start -= 1
    while stop < len(risks) and risks[stop] >= least:
        stop += 1
    return range(start, stop)


def _joint_odds(risks: Sequence[float]) -> float:
    return float(sum([odds(risk) ** _POWER for risk in risks]) ** (1 / _POWER))
