"""How a station's claims about the hours ahead have turned out, which the next ones go by.

A claim picks the hours that suit it best, and so also picks the forecast's errors. The interval's coverage
says too little of that. So each forecast leaves here the claim that it could make, whether or not an outlook
made it, and the outcomes give a factor for the odds of the next.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from edgeagent.forecast.ring import Ring
from edgeagent.forecast.risk import hourly_risk, odds
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.stretches import chance_within, next_stretch

EASED = 0.8
"""Relief is a fall to this share of the present value, or further."""

_FIRST_SAMPLES = 20.0
"""A new station's record starts with this many claims that came true as often as was said."""
_KEPT = 0.5 ** (1 / 300)
_MOST_RISK = 0.25
"""An hour that is more likely to stay high would never be promised, and says nothing of those that are."""


class _Claim(NamedTuple):
    """Some step from `first` up to `end` is over the limit, with this chance."""

    first: int
    end: int
    limit: float
    chance: float


@dataclass
class _Claims:
    """Fading sums over one kind of claim."""

    count: float = _FIRST_SAMPLES
    said: float = 0.3 * _FIRST_SAMPLES
    came: float = 0.3 * _FIRST_SAMPLES
    waiting: list[_Claim] = field(default_factory=list)
    """At most one for each origin of three days."""

    @property
    def factor(self) -> float:
        return odds(self.came / self.count) / odds(self.said / self.count)

    def learn(self, ring: Ring) -> None:
        """Count the claims whose hours are over, and were mostly measured."""
        due = [claim for claim in self.waiting if claim.end <= ring.last + 1]
        self.waiting = [claim for claim in self.waiting if claim.end > ring.last + 1]
        for first, end, limit, chance in due:
            hours = slice(ring.position(first), ring.position(end))
            measured = ring.values[0, hours][ring.known[hours]].tolist()
            if 2 * len(measured) > end - first:
                self.count = _KEPT * self.count + 1
                self.said = _KEPT * self.said + chance
                self.came = _KEPT * self.came + (max(measured) > limit)


class Factors(NamedTuple):
    """What the odds that an interval gives must be multiplied by, to come true at a station."""

    onset: float = 1.0
    """For bad air in the stretch that a forecast points to."""
    staying_high: float = 1.0
    """For no relief in the most hopeful hour. It is at least 1: a good record makes no promise bolder."""


@dataclass
class TrackRecord:
    onsets: _Claims = field(default_factory=_Claims)
    reliefs: _Claims = field(default_factory=_Claims)

    @property
    def factors(self) -> Factors:
        return Factors(self.onsets.factor, max(self.reliefs.factor, 1.0))

    def note_onset(self, origin: int, threshold: float, risks: list[float], within_24: float) -> None:
        """Take the hourly risks of a forecast that sees bad air coming."""
        hours = next_stretch(risks)
        chance = chance_within(risks, hours, within_24)
        self.onsets.waiting.append(
            _Claim(origin + 1 + hours.start, origin + 1 + hours.stop, threshold, chance)
        )

    def note_relief(self, origin: int, pm25: float, points: Floats) -> None:
        """Take a forecast that was made in bad air."""
        risks = hourly_risk(points, EASED * pm25)
        hour = int(risks.argmin())
        if (risk := risks.item(hour)) <= _MOST_RISK:
            self.reliefs.waiting.append(_Claim(origin + 1 + hour, origin + 2 + hour, EASED * pm25, risk))

    def learn(self, ring: Ring) -> None:
        self.onsets.learn(ring)
        self.reliefs.learn(ring)
