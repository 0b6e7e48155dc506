"""When one address gets its notices. Each is sent on a thread of its own, and never waited for."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, wait
from datetime import datetime
from typing import NamedTuple

from edgeagent.advice.telling import News, Reader, Situation
from edgeagent.config.schema import Config
from edgeagent.errors import EdgeagentError
from edgeagent.outlets.phones.address import Address
from edgeagent.words.language import speaking
from edgeagent.words.notices import notice

SEND_SECONDS = 30.0
_MOST_ABANDONED = 3
"""Nothing more is sent while so many threads still hang in tries that timed out."""
_QUIET_SECONDS, _GATHER_SECONDS = 6.0, 20.0
"""News waits until there has been no more for the first span, but no longer than the second."""
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 5.0, 300.0


class _Flight(NamedTuple):
    news: list[News]
    future: Future[None]
    at: float
    digest_day: str | None


class Courier:
    """`elapsed` and the times that end in `at` are monotonic, and `now` is the wall clock's."""

    def __init__(self, address: Address, config: Config, digest_day: str | None) -> None:
        self.address, self._recipient = address, address.recipient
        self.reader = Reader(self._recipient.choices(config.aqi_scale))
        self.digest_day = digest_day
        """That of the last digest."""
        self.failure: str | None = None
        self._flight: _Flight | None = None
        self._abandoned: list[Future[None]] = []
        self._gathered: set[tuple[str, str, int | None]] = set()
        self._first_at = self._latest_at = self._retry_at = -math.inf
        self._pause = _FIRST_RETRY_SECONDS

    def tend(self, situations: Sequence[Situation], now: float, elapsed: float) -> bool:
        """Send what is due. Returns whether something waits, so that it should be called again soon."""
        self.land(now, elapsed)
        if self._flight:
            return True
        recipient, local = self._recipient, datetime.fromtimestamp(now)  # noqa: DTZ006
        own = [one for one in situations if recipient.follows(one.station, one.name)]
        news = self.reader.news(own, now)
        if recipient.is_quiet(local):
            news = [one for one in news if one.breaks_quiet]
        if day := self._digest_due(own, local):
            news = self.reader.digest(own)
        if self._has_gathered(news, elapsed) and elapsed >= self._retry_at:
            self._send(news, day, elapsed)
        return bool(news)

    def land(self, now: float, elapsed: float, *, patience: float = 0.0) -> None:
        """Take note of how the notice under way has fared."""
        if not (flight := self._flight):
            return
        if not wait([flight.future], patience).done:
            if elapsed - flight.at > SEND_SECONDS:
                self._abandoned.append(flight.future)
                self._fail(self.address.failure("it takes too long"), elapsed)
        elif error := flight.future.exception():
            other = self.address.failure(type(error).__name__)  # its words may quote the address
            self._fail(str(error) if isinstance(error, EdgeagentError) else other, elapsed)
        else:
            self.reader.hear(flight.news, now)
            self.digest_day = flight.digest_day or self.digest_day
            self._flight, self.failure, self._pause = None, None, _FIRST_RETRY_SECONDS
            self._gathered = set()

    def _digest_due(self, own: Sequence[Situation], local: datetime) -> str | None:
        """The day whose digest is to be sent now. After a start, it waits for the first outlook."""
        day = self._recipient.digest_due(local)
        if day in (None, self.digest_day):
            return None
        return day if any(one.failed or one.grade() is not None for one in own) else None

    def _has_gathered(self, news: Sequence[News], elapsed: float) -> bool:
        """So that stations which turn together, and a rise through several bands, make one notice."""
        gist: set[tuple[str, str, int | None]] = {
            (one.kind, one.situation.station, one.grade) for one in news
        }
        if not self._gathered:
            self._first_at = elapsed
        if gist - self._gathered:
            self._latest_at = elapsed
        self._gathered = gist
        due_at = min(self._latest_at + _QUIET_SECONDS, self._first_at + _GATHER_SECONDS)
        return bool(gist) and elapsed >= due_at

    def _send(self, news: list[News], digest_day: str | None, elapsed: float) -> None:
        self._abandoned = [future for future in self._abandoned if not future.done()]
        if len(self._abandoned) < _MOST_ABANDONED:
            with speaking(self._recipient.language):
                worded = notice(news, self._recipient.advice_for)
            self._flight = _Flight(news, self.address.send(worded), elapsed, digest_day)

    def _fail(self, why: str, elapsed: float) -> None:
        self._flight, self.failure, self._retry_at = None, why, elapsed + self._pause
        self._pause = min(2 * self._pause, _LAST_RETRY_SECONDS)
