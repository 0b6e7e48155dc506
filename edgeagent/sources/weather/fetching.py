"""When to call a weather service: one call at a time, off the caller's thread, and backing off."""

import contextlib
import hashlib
import math
import random
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

import msgspec

from edgeagent.sources.http import CallError
from edgeagent.sources.weather.services import home_assistant, met_norway, open_meteo
from edgeagent.sources.weather.services.asking import Fetched, discreetly, seconds_until
from edgeagent.sources.weather.settings import Locality, WeatherSettings
from edgeagent.threads import in_background

_PERIOD_SECONDS, _FIRST_RETRY_SECONDS = 3 * 3600.0, 15.0
_HOME_PERIOD_SECONDS, _HOME_FIRST_RETRY_SECONDS = 3600.0, 4.0
_PAUSE_SECONDS, _ARCHIVE_PAUSE_SECONDS = 0.5, 90.0
"""Between calls. Open-Meteo counts a year of its archive as about 70, and allows 5,000 an hour."""
_TURNED_AWAY_SECONDS, _LONGEST_WAIT_SECONDS = 1800.0, 86_400.0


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
        self._call: tuple[Locality | None, bool, Future[Fetched]] | None = None
        self._quiet = {False: 0.0, True: 0.0}
        """Until when no forecast, and no archive, is asked for."""
        self._asked_from = 0

    @property
    def calling(self) -> bool:
        return self._call is not None and not self._call[2].done()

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
        return 0.0 if self._call else min(self._waits(now).values(), default=math.inf)

    def tend(self, now: float) -> Outcome | None:
        """Collect a call that has ended, or start one that is due."""
        if self._call is None:
            for (place, archive), wait in self._waits(now).items():
                if not wait:
                    self._call = place, archive, in_background("weather", self._question(place, archive, now))
                    break
        elif not self.calling:
            (place, archive, answer), self._call = self._call, None
            return self._note(Outcome(place, archive, answer.exception() or answer.result()), now)
        return None

    def _waits(self, now: float) -> dict[tuple[Locality | None, bool], float]:
        """The seconds until each forecast, and each archive that is wanted, may be asked for."""
        return {
            (place, archive): max(_until(turn.due, now), _until(self._quiet[archive], now))
            for (place, archive), turn in self._turns.items()
            if not archive or place in self._gaps
        }

    def _question(self, place: Locality | None, archive: bool, now: float) -> Callable[[], Fetched]:
        if not (archive and place):
            return partial(fetch, self._settings, place, now, self._turns[place, False].version)
        self._asked_from, end = self._gaps[place]
        return partial(open_meteo.fetch_archive, self._settings, place, self._asked_from, end, strict=False)

    def _note(self, outcome: Outcome, now: float) -> Outcome:
        place, archive, result = outcome
        turn = self._turns[place, archive]
        period = _PERIOD_SECONDS if place else _HOME_PERIOD_SECONDS
        asked = min(_wait_asked(result), _LONGEST_WAIT_SECONDS)
        self._quiet[archive] = now + (_ARCHIVE_PAUSE_SECONDS if archive else _PAUSE_SECONDS)
        if isinstance(result, BaseException):
            first = _FIRST_RETRY_SECONDS if place else _HOME_FIRST_RETRY_SECONDS
            period = min(first * 2 ** min(turn.failures, 20), period)
            turn.failures += 1
            self._quiet = {kind: max(until, now + asked) for kind, until in self._quiet.items()}
        elif archive:
            turn.failures, turn.asked_from, period = 0, self._asked_from, 0
            del self._gaps[place]
        else:
            turn.failures, turn.version = 0, result.version
        # By chance a little later, so that agents everywhere do not call at one minute.
        turn.due = now + max(period, asked) * random.uniform(1, 1.1)
        return outcome

    def _name(self, place: Locality | None, archive: bool) -> str:
        return f"{self._digest} {place}{' archive' * archive}"


def _wait_asked(result: Fetched | BaseException) -> float:
    """How long the service wants to be left alone."""
    if isinstance(result, CallError) and (reply := result.reply):
        least = _TURNED_AWAY_SECONDS if reply.status in (403, 429) else 0.0
        return max(seconds_until(reply, "Retry-After"), least)
    return result.wait_seconds if isinstance(result, Fetched) else 0.0


def _until(moment: float, now: float) -> float:
    """A moment that is too far off was set before the clock was put back."""
    return moment - now if 0 < moment - now <= 2 * _LONGEST_WAIT_SECONDS else 0.0
