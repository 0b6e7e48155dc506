"""How a station's claims about the hours ahead have turned out, which corrects the next ones.

A claim picks the hours that suit it best, and so also picks the forecast's errors. The interval's coverage
says too little of that. So forecasts leave here the claims that they could make, whether or not an outlook
made them, and the outcomes give a factor for the odds of the next.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from edgeagent.forecast.ring import Ring
from edgeagent.forecast.risk import hourly_risk, odds
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.stretches import next_stretch, stretch_chances
from edgeagent.readings import HORIZONS

EASED = 0.8
"""Relief is a fall to this share of the present value, or further."""

NOTED_EVERY = 3
"""Of this many steps. Neighbouring hours make nearly the same claim, so one stands for them."""

_FIRST_SAMPLES = 7.0
"""A new station's record starts with this many claims that came true as often as was said."""
_KEPT = 0.5 ** (1 / 100)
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

    def note_lowest(self, origin: int, limit: float, points: Floats) -> None:
        """Keep the hour that is least likely to be over the limit."""
        risks = hourly_risk(points, limit)
        hour = int(risks.argmin())
        if (risk := risks.item(hour)) <= _MOST_RISK:
            self.waiting.append(_Claim(origin + 1 + hour, origin + 2 + hour, limit, risk))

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
    staying_bad: float = 1.0
    """Likewise, for no end of the bad air."""


@dataclass
class TrackRecord:
    onsets: _Claims = field(default_factory=_Claims)
    reliefs: _Claims = field(default_factory=_Claims)
    ends: _Claims = field(default_factory=lambda: _Claims(came=0.5 * _FIRST_SAMPLES))
    """It starts with a poor record. Where an end is seldom in sight, most of those in sight are false."""

    @property
    def factors(self) -> Factors:
        return Factors(self.onsets.factor, max(self.reliefs.factor, 1.0), max(self.ends.factor, 1.0))

    def note_onset(self, origin: int, threshold: float, risks: list[float], within_24: float) -> None:
        """Take the hourly risks of a forecast that sees bad air coming."""
        hours = next_stretch(risks)
        chance = stretch_chances(risks, within_24)(hours)
        self.onsets.waiting.append(
            _Claim(origin + 1 + hours.start, origin + 1 + hours.stop, threshold, chance)
        )

    def note_relief(self, origin: int, threshold: float, pm25: float, points: Floats) -> None:
        """Take a forecast that was made in bad air."""
        self.reliefs.note_lowest(origin, EASED * pm25, points)
        if pm25 > threshold:
            self.ends.note_lowest(origin, threshold, points[:, :HORIZONS])

    def learn(self, ring: Ring) -> None:
        for claims in (self.onsets, self.reliefs, self.ends):
            claims.learn(ring)
