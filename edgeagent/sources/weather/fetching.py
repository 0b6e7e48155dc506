"""When to call a weather service: off the caller's thread, and backing off.

Forecasts are fetched one at a time, and so is the archive beside them. No failure of the archive delays a
forecast, and it takes only half of the free calls that the forecasts leave.
"""

import contextlib
import hashlib
import math
import random
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import msgspec

from edgeagent.sources.http import CallError
from edgeagent.sources.weather.services import home_assistant, met_norway, open_meteo
from edgeagent.sources.weather.services.asking import Fetched, discreetly, seconds_until
from edgeagent.sources.weather.settings import Locality, WeatherSettings
from edgeagent.threads import in_background

_PERIOD_SECONDS, _FIRST_RETRY_SECONDS = 3 * 3600.0, 15.0
_HOME_PERIOD_SECONDS, _HOME_FIRST_RETRY_SECONDS = 3600.0, 4.0
_PAUSE_SECONDS = 0.5
_TURNED_AWAY_SECONDS, _DAY_SECONDS = 1800.0, 86_400.0


def fetch(settings: WeatherSettings, place: Locality | None, now: float, version: str = "") -> Fetched:
    """Ask the source once. Home Assistant needs no place. Raises EdgeagentError."""
    if place is None:
        return discreetly(settings, partial(home_assistant.fetch, settings, now, version))
    service = met_norway.fetch if settings.source == "met-norway" else open_meteo.fetch
    return discreetly(settings, partial(service, settings, place, now, version))


class Outcome(NamedTuple):
    place: Locality | None
    archive: bool
    result: Fetched | BaseException

    @property
    def locks_out(self) -> bool:
        """Whether Home Assistant refused the token, and so is not asked again until a restart."""
        return self.place is None and isinstance(self.result, CallError) and self.result.failed_login


class _Turn(msgspec.Struct, omit_defaults=True):
    """A place's forecast or archive, and when to ask for it. A restart keeps this, and so asks no sooner."""

    due: float = 0.0
    failures: int = 0
    version: str = ""
    asked_from: int | None = None
    """The first step that the archive has been asked for."""


class Fetcher:
    """Fetches for some places, whenever it is given the time by `tend`."""

    def __init__(
        self, settings: WeatherSettings, places: Iterable[Locality | None], saved: str | None
    ) -> None:
        self._settings = settings
        self._digest = hashlib.sha256(msgspec.json.encode(settings)).hexdigest()[:8]
        known: dict[str, _Turn] = {}
        with contextlib.suppress(msgspec.DecodeError):
            known = msgspec.json.decode(saved or "{}", type=dict[str, _Turn])
        self._turns = {
            (place, archive): known.get(self._name(place, archive), _Turn())
            for place in places
            for archive in (False, True)
        }
        self._gaps: dict[Locality | None, tuple[int, int]] = {}
        self._calls: dict[bool, tuple[Locality | None, Future[Fetched]]] = {}
        """The calls under way, by whether they are to the archive."""
        self._quiet = 0.0
        """Until when nothing is asked for."""
        self._asked = 0, 0
        """The steps that the latest call to the archive asked for."""
        self._is_locked_out = False

    @property
    def calling(self) -> bool:
        """Whether a forecast is under way."""
        return False in self._calls and not self._calls[False][1].done()

    def saved(self) -> str:
        """What to give the next run's fetcher. Other settings start afresh."""
        return msgspec.json.encode({self._name(*job): turn for job, turn in self._turns.items()}).decode()

    def fill(self, place: Locality, start: int, end: int) -> None:
        """Fetch Open-Meteo's archive for these steps, unless it has been asked already."""
        asked_from = self._turns[place, True].asked_from
        if asked_from is None or start < asked_from:
            self._gaps[place] = start, end

    def retry(self) -> None:
        """Make the calls that failed due at once."""
        for turn in self._turns.values():
            if turn.failures:
                turn.due, turn.failures = 0.0, 0

    def idle_seconds(self, now: float) -> float:
        """The seconds until `tend` has something to do."""
        return 0.0 if self._calls else min(self._waits(now).values(), default=math.inf)

    def tend(self, now: float) -> Outcome | None:
        """Collect a call that has ended, or start one that is due."""
        for archive, (place, answer) in self._calls.items():
            if answer.done():
                del self._calls[archive]
                return self._note(Outcome(place, archive, answer.exception() or answer.result()), now)
        due = [job for job, wait in self._waits(now).items() if not wait]
        place, archive = min(due, key=itemgetter(1), default=(None, False))
        if due and archive not in self._calls:
            self._calls[archive] = place, in_background("weather", self._question(place, archive, now))
        return None

    def _waits(self, now: float) -> dict[tuple[Locality | None, bool], float]:
        """The seconds until each forecast, and each archive that is wanted, may be asked for."""
        return {
            (place, archive): max(_until(turn.due, now), _until(self._quiet, now))
            for (place, archive), turn in self._turns.items()
            if not self._is_locked_out and (not archive or (place in self._gaps and self._spare_calls > 0))
        }

    @property
    def _spare_calls(self) -> float:
        """How many of a day's free calls the archive may use."""
        forecasts = len(self._turns) / 2 * _DAY_SECONDS / _PERIOD_SECONDS
        return (open_meteo.FREE_CALLS_A_DAY - forecasts * open_meteo.CALLS_FOR_A_FORECAST) / 2

    def _question(self, place: Locality | None, archive: bool, now: float) -> Callable[[], Fetched]:
        if not (archive and place):
            return partial(fetch, self._settings, place, now, self._turns[place, False].version)
        self._asked = self._gaps[place]
        return partial(open_meteo.fetch_archive, self._settings, place, *self._asked, strict=False)

    def _note(self, outcome: Outcome, now: float) -> Outcome:
        if outcome.archive:
            self._note_archive(outcome, now)
            return outcome
        place, _, result = outcome
        turn, period = self._turns[place, False], _PERIOD_SECONDS if place else _HOME_PERIOD_SECONDS
        asked = min(_wait_asked(result), _DAY_SECONDS)
        self._quiet = now + _PAUSE_SECONDS
        if isinstance(result, BaseException):
            first = _FIRST_RETRY_SECONDS if place else _HOME_FIRST_RETRY_SECONDS
            period = min(first * 2 ** min(turn.failures, 20), period)
            turn.failures += 1
            self._quiet = max(self._quiet, now + asked)
            self._is_locked_out = outcome.locks_out
        else:
            turn.failures, turn.version = 0, result.version
        # A random delay keeps all agents from calling in the same minute.
        turn.due = now + max(period, asked) * random.uniform(1, 1.1)
        return outcome

    def _note_archive(self, outcome: Outcome, now: float) -> None:
        """Pause all archive calls for long enough to stay within the free quota, or a day after a refusal."""
        place, _, result = outcome
        first, end = self._asked
        pause = _DAY_SECONDS * (end - first) / 24 * open_meteo.CALLS_FOR_A_PAST_DAY / self._spare_calls
        if status_of(result) in (401, 403, 429):
            pause = _DAY_SECONDS
        for (_, archive), turn in self._turns.items():
            if archive:
                turn.due = now + min(max(pause, _wait_asked(result)), _DAY_SECONDS)
        turn = self._turns[place, True]
        if isinstance(result, BaseException):
            turn.due += min(_FIRST_RETRY_SECONDS * 2 ** min(turn.failures, 20), _PERIOD_SECONDS)
            turn.failures += 1
        else:
            turn.failures, turn.asked_from = 0, first
            del self._gaps[place]

    def _name(self, place: Locality | None, archive: bool) -> str:
        return f"{self._digest} {place} archive" if archive else f"{self._digest} {place}"


def status_of(result: Fetched | BaseException) -> int | None:
    return result.status if isinstance(result, CallError) else None


def _wait_asked(result: Fetched | BaseException) -> float:
    """How long the service wants to be left alone."""
    if isinstance(result, CallError) and (reply := result.reply):
        least = _TURNED_AWAY_SECONDS if reply.status in (403, 429) else 0.0
        return max(seconds_until(reply, "Retry-After"), least)
    return result.wait_seconds if isinstance(result, Fetched) else 0.0


def _until(moment: float, now: float) -> float:
    """A moment that is too far off was set before the clock was put back."""
    return moment - now if 0 < moment - now <= 2 * _DAY_SECONDS else 0.0
