"""Score what the outlook says. Each of its claims is a forecast too, judged once its hours are over."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple, Self

from edgeagent.advice.hours import daytime_hours, hours_of_day
from edgeagent.advice.judgement import next_outlook
from edgeagent.advice.outlook import Outlook, Wishes
from edgeagent.advice.switches import Switches
from edgeagent.forecast.bands import BANDS, Band, band_named, band_of
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.track_record import EASED
from edgeagent.readings import ALL_HORIZONS, HORIZONS
from edgeagent.steps import step_of

CLAIMS = {
    "likely": "Bad air is likely in these hours",
    "possible": "Bad air is possible in these hours",
    "worse": "It is likely to worsen to this band",
    "better": "It should fall below a value by then",
    "end": "The bad air should be over by then",
    "returns": "It may return, or rise again",
    "regional": "The regional model expects bad air",
    "nothing_in_sight": "No bad air is in sight (for 24 hours)",
    "may_ease": "It may ease (under the threshold, within 24 hours)",
    "no_relief": "No clear relief is in sight (for 12 hours)",
    "best_daytime": "The best daytime hours are cleaner than the others",
    "tomorrow": "Tomorrow's peak is in this band",
}
AIMS = {"worse": 0.6, "likely": 0.6, "better": 0.75, "end": 0.65}
"""The least share of these claims that should come true."""
FIFTHS = 5

_DAY, _HALF_DAY = range(HORIZONS), range(HORIZONS // 2)
_Test = Callable[[dict[int, float]], bool]
"""Is given the PM2.5 of those of a claim's hours that were measured."""


class _Claim(NamedTuple):
    name: str
    hours: Sequence[int]
    """Indices into the forecast's hours."""
    is_true: _Test
    said: float = 0.0
    """Its probability, where it came with one."""


@dataclass
class Tally:
    """Claims of one kind whose outcome is known."""

    made: int = 0
    true: int = 0
    said: float = 0.0
    """The sum of their probabilities."""

    @property
    def rate(self) -> float | None:
        return self.true / self.made if self.made else None

    @property
    def mean_said(self) -> float | None:
        return self.said / self.made if self.said else None

    def __add__(self, other: Self) -> "Tally":
        return Tally(self.made + other.made, self.true + other.true, self.said + other.said)


@dataclass
class Record:
    """How a station's outlooks turned out. Those of several stations can be added up."""

    tallies: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    """By claim. Persistence foresees no change, and its own claims are under `persistence NAME`."""
    counts: Counter[str] = field(default_factory=Counter)
    """Of `hours`, `bad` ones, those of them `with_better`, and hours with `new_words` in the summary."""
    bad_wordings: Counter[str] = field(default_factory=Counter)
    """The summaries of bad hours, whatever their times and numbers."""

    @property
    def chances(self) -> list[Tally]:
        """The bands' chances, in each fifth of the range."""
        return [self.tallies[f"chance {fifth}"] for fifth in range(FIFTHS)]

    @property
    def with_better(self) -> float | None:
        return self.counts["with_better"] / self.counts["bad"] if self.counts["bad"] else None

    @property
    def commonest_wording(self) -> float | None:
        return max(self.bad_wordings.values()) / self.counts["bad"] if self.counts["bad"] else None

    def __add__(self, other: Self) -> "Record":
        total = Record(counts=self.counts + other.counts, bad_wordings=self.bad_wordings + other.bad_wordings)
        for name in self.tallies.keys() | other.tallies.keys():
            total.tallies[name] = self.tallies[name] + other.tallies[name]
        return total


class Referee:
    """Makes one station's hourly outlooks as the daemon does, and holds the claims of two days at most."""

    def __init__(self, wishes: Wishes) -> None:
        self._wishes, self._switches = wishes, Switches(None)
        self._record = Record()
        self._measured: dict[int, float] = {}
        self._waiting: dict[int, list[_Claim]] = {}
        """By the step of the forecast's first hour."""
        self._outlook: Outlook | None = None

    def see(self, forecast: Forecast) -> None:
        before = self._outlook
        outlook = self._outlook = next_outlook(forecast, before, self._wishes, self._switches)
        if forecast.current is None or isinstance(outlook.summary, str):
            return
        origin, record = step_of(forecast.origin), self._record
        self._measured[origin] = forecast.current
        self._judge(until=origin - ALL_HORIZONS)
        self._waiting[origin + 1] = list(_claims(forecast, outlook))
        record.counts["hours"] += 1
        record.counts["new_words"] += before is None or outlook.summary != before.summary
        if outlook.level == "bad":
            record.counts["bad"] += 1
            record.counts["with_better"] += outlook.better is not None
            parts = (
                f"{each.code} {each.values.get('band')} {each.values.get('to')}" for each in outlook.summary
            )
            record.bad_wordings[" ".join(parts)] += 1

    def finish(self) -> Record:
        self._judge(until=max(self._waiting, default=0))
        return self._record

    def _judge(self, until: int) -> None:
        """A claim counts if more than half of its hours were measured."""
        measured = self._measured
        while self._waiting and (first := next(iter(self._waiting))) <= until:
            for name, hours, is_true, said in self._waiting.pop(first):
                pm25 = {hour: measured[first + hour] for hour in hours if first + hour in measured}
                if 2 * len(pm25) > len(hours):
                    self._record.tallies[name] += Tally(1, is_true(pm25), said)
            measured.pop(first - 1, None)


def _over(limit: float) -> _Test:
    return lambda pm25: max(pm25.values()) > limit


def _under(limit: float) -> _Test:
    return lambda pm25: max(pm25.values()) <= limit


def _claims(forecast: Forecast, outlook: Outlook) -> Iterator[_Claim]:
    scale, threshold, current = forecast.aqi.scale, forecast.risk.threshold, forecast.current or 0.0
    codes = {remark.code for remark in outlook.summary if not isinstance(remark, str)}

    def reaches(band: Band) -> _Test:
        return lambda pm25: band_of(max(pm25.values()), scale) >= band

    for band, chance in zip(BANDS[scale][1:], (forecast.aqi.chances or {}).values(), strict=True):
        yield _Claim(f"chance {min(int(chance * FIFTHS), FIFTHS - 1)}", _DAY, reaches(band), chance)
    if worse := outlook.worse:
        hours = forecast.hours_of(worse.start, worse.end)
        yield _Claim("worse", hours, reaches(band_named(worse.category, scale)), worse.probability)
    if better := outlook.better:
        hour = forecast.hour_of(better.time)
        yield _Claim("better", [hour], _under(better.below))
        if "eases_for_a_while" in codes:
            yield _Claim("returns", range(hour + 1, ALL_HORIZONS), _over(better.below))
    if episode := outlook.episode:
        hours = forecast.hours_of(episode.start, episode.end)
        if outlook.level != "bad":
            yield _Claim(
                "likely" if episode.likely else "possible", hours, _over(threshold), episode.probability
            )
        elif episode.end:
            yield _Claim("end", [hours.stop], _under(threshold))
        if episode.returns:
            yield _Claim("returns", range(hours.stop + 1, ALL_HORIZONS), _over(threshold))
    if "may_ease" in codes:
        yield _Claim("may_ease", _DAY, lambda pm25: min(pm25.values()) <= threshold)
    if regional := outlook.regional:
        yield _Claim("regional", forecast.hours_of(regional.start, None), _over(threshold))

    lasting = _Claim("nothing_in_sight", _DAY, _under(threshold))
    if outlook.level == "bad":
        lasting = _Claim("no_relief", _HALF_DAY, lambda pm25: fmean(pm25.values()) > EASED * current)
    yield lasting._replace(name=f"persistence {lasting.name}")
    if lasting.name in codes:
        yield lasting
    yield from _claims_on_days(forecast, outlook)


def _claims_on_days(forecast: Forecast, outlook: Outlook) -> Iterator[_Claim]:
    """Persistence has the first daytime hours as good as any, and tomorrow's peak in the band of today's."""
    scale = forecast.aqi.scale

    def cleaner(first: int) -> _Test:
        return lambda pm25: (
            first in pm25 and pm25[first] + pm25.get(first + 1, pm25[first]) <= 2 * fmean(pm25.values())
        )

    def peaks_in(category: str) -> _Test:
        return lambda pm25: band_of(max(pm25.values()), scale).name == category

    if best := outlook.best_daytime:
        daytime = daytime_hours(forecast)
        yield _Claim("best_daytime", daytime, cleaner(forecast.hour_of(best.start)))
        yield _Claim("persistence best_daytime", daytime, cleaner(daytime[0]))
    if (tomorrow := outlook.tomorrow) and outlook.today:
        hours = hours_of_day(forecast, 1)
        yield _Claim("tomorrow", hours, peaks_in(tomorrow.category))
        yield _Claim("persistence tomorrow", hours, peaks_in(outlook.today.category))
        yield _Claim("tomorrow_under", hours, _under(tomorrow.peak))
