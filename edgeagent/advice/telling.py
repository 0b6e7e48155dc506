"""What is news to one reader: the difference between the present and what they were last told.

Nothing is queued. So a notice that could not be sent is either still true at the next try, or is dropped.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from edgeagent.advice.glance import shown_level
from edgeagent.advice.levels import band_of_bad_air
from edgeagent.advice.outlook import Outlook
from edgeagent.advice.ventilation import Advice, Ventilation
from edgeagent.forecast.bands import HARMFUL, band_named
from edgeagent.forecast.settings import Settings
from edgeagent.station.series.health import Health

Kind = Literal["worse", "bad", "warning", "failed", "over", "lifted", "airing", "digest"]
"""The most urgent first."""

# The air's grades. Bad air has one for each band's rank.
_CALM, _WARNED, _BAD = 0, 1, 2
_WORST = _BAD + 5

_HOUR = 3600.0
_FORGET_SECONDS = 12 * _HOUR
"""After so long below a grade that was told, a return to it is news again."""
_FLAPPING_SECONDS, _LASTING_SECONDS = 24 * _HOUR, 3 * _HOUR
"""When bad air ends for the second time within a day, that end is told only once it has lasted 3 hours."""
_RECOVERED_SECONDS = 6 * _HOUR
"""A sensor must work for so long before its next failure is news."""
_AIRING_SECONDS = _HOUR
_CROWD, _CROWD_SECONDS = 3, _HOUR
"""Once so many stations have had the same news, the further ones are collected for that long."""


class Choices(NamedTuple):
    """What a reader wants to hear of."""

    air: bool = True
    least_harm: int = HARMFUL
    sensors: bool = True
    airing: bool = False


class Situation(NamedTuple):
    """A station at present."""

    station: str
    name: str
    settings: Settings
    pm25: float | None
    outlook: Outlook | None
    ventilation: Ventilation | None
    health: Health
    failed: bool | None
    """Whether its sensor can give no warnings. None where it is too soon after a start to tell."""

    @property
    def is_clean(self) -> bool:
        """While more bad air is likely, a dip just under the threshold is no end of it."""
        level = shown_level(self.outlook) if self.outlook else "unknown"
        if level == "warning":
            return self.pm25 is not None and self.pm25 <= self.settings.threshold / 2
        return level in ("clear", "watch")

    def grade(self, least_harm: int = HARMFUL) -> int | None:
        """None where the air is unknown, or is neither bad enough to tell nor good enough to call over."""
        outlook, scale = self.outlook, self.settings.aqi_scale
        if outlook is None or (level := shown_level(outlook)) == "unknown":
            return None
        if level == "bad" and (outlook.caution or 0) >= least_harm:
            if not outlook.category:  # smoke holds the sensor at its limit
                return _WORST
            band = band_named(outlook.category, scale)
            if outlook.level == "bad":
                band = max(band, band_of_bad_air(self.settings.threshold, scale))
            return _BAD + band.rank
        if level not in ("bad", "warning"):
            return _CALM
        foreseen = band_named(outlook.worse.category, scale).harm if outlook.worse else 0
        return _WARNED if max(foreseen, HARMFUL) >= least_harm else None


class Told(msgspec.Struct, frozen=True, array_like=True):
    """What a reader knows of a station. Times are Unix seconds, or 0. A stored format."""

    grade: int = _CALM
    lower_since: float = 0
    clean_since: float = 0
    over_at: float = 0
    failed: bool = False
    sound_since: float = 0
    airing: Advice = "keep_closed"
    airing_at: float = 0


class News(NamedTuple):
    kind: Kind
    situation: Situation
    grade: int | None

    @property
    def breaks_quiet(self) -> bool:
        return self.kind in ("bad", "worse") and self.grade == _WORST


_UNTOLD = Told()


def _flaps(told: Told, now: float) -> bool:
    return abs(now - told.over_at) < _FLAPPING_SECONDS


class Reader:
    """Follows the stations for one reader. `changed` collects the stations whose `told` is to be saved."""

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self.told: dict[str, Told] = {}
        self.changed: set[str] = set()
        self._lately: deque[tuple[float, Kind, int]] = deque(maxlen=1000)

    def news(self, situations: Iterable[Situation], now: float) -> list[News]:
        """All that is to be told now."""
        found: list[News] = []
        for situation in situations:
            grade = situation.grade(self._choices.least_harm)
            told = self._keep(situation.station, self._aged(situation, grade, now))
            found += (News(kind, situation, grade) for kind in self._kinds(told, situation, grade, now))
        return [] if all(self._is_crowded(one, now) for one in found) else found

    def digest(self, situations: Iterable[Situation]) -> list[News]:
        """Every station, changed or not."""
        return [News("digest", one, one.grade(self._choices.least_harm)) for one in situations]

    def hear(self, delivered: Sequence[News], now: float) -> None:
        """Remember that this news has been delivered."""
        for kind, situation, grade in delivered:
            told = self.told.get(situation.station, _UNTOLD)
            if kind == "airing" and situation.ventilation:
                told = replace(told, airing=situation.ventilation.advice, airing_at=now)
            elif kind == "failed" or (grade is None and kind != "over"):
                told = replace(told, failed=bool(situation.failed), sound_since=0)
            else:
                over_at = now if kind in ("over", "lifted") else told.over_at
                told = Told(grade or _CALM, over_at=over_at, airing=told.airing, airing_at=told.airing_at)
            self._keep(situation.station, told)
            self._lately.append((now, kind, grade or 0))

    def _keep(self, station: str, told: Told) -> Told:
        if told != self.told.get(station, _UNTOLD):
            self.told[station] = told
            self.changed.add(station)
        return told

    def _aged(self, situation: Situation, grade: int | None, now: float) -> Told:
        """What was told, with the timers brought up to date that let old news expire."""
        told = self.told.get(situation.station, _UNTOLD)
        if told.grade:
            lower = (told.lower_since or now) if (grade or 0) < told.grade else 0
            clean = (told.clean_since or now) if situation.is_clean else 0
            told = replace(told, lower_since=lower, clean_since=clean)
            if lower and abs(now - lower) >= _FORGET_SECONDS and told.grade > _WARNED:
                told = replace(told, grade=max(grade or 0, _BAD), lower_since=0)
            if told.grade == _WARNED and _flaps(told, now) and lower and abs(now - lower) >= _LASTING_SECONDS:
                told = replace(told, grade=_CALM)  # the end of the bad air has said enough
        if told.failed and situation.failed is not None:
            sound = 0 if situation.failed else told.sound_since or now
            has_recovered = bool(sound) and abs(now - sound) >= _RECOVERED_SECONDS
            told = replace(told, sound_since=sound, failed=not has_recovered)
        return told

    def _kinds(self, told: Told, situation: Situation, grade: int | None, now: float) -> Iterator[Kind]:
        choices = self._choices
        advice = situation.ventilation and situation.ventilation.advice
        if choices.air and grade and grade > told.grade:
            yield "warning" if grade == _WARNED else "worse" if told.grade > _BAD else "bad"
        elif choices.air and told.grade >= _BAD and situation.is_clean:
            if not _flaps(told, now) or abs(now - told.clean_since) >= _LASTING_SECONDS:
                yield "over"
        elif choices.air and told.grade == _WARNED and grade == _CALM and not _flaps(told, now):
            yield "lifted"
        if choices.sensors and situation.failed and not told.failed:
            yield "failed"
        if choices.airing and advice not in (None, "unknown", told.airing):
            # Windows that stand open must not wait.
            is_urgent = told.airing == "open" and advice == "keep_closed"
            if is_urgent or abs(now - told.airing_at) >= _AIRING_SECONDS:
                yield "airing"

    def _is_crowded(self, news: News, now: float) -> bool:
        alike = sum(
            kind == news.kind and grade >= (news.grade or 0) and abs(now - at) < _CROWD_SECONDS
            for at, kind, grade in self._lately
        )
        return alike >= _CROWD and news.kind != "airing"
