"""Keeps the broker and the watchdog content during long work, and notices the request to stop."""

import math
import time

from edgeagent.daemon.broker.link import Link
from edgeagent.daemon.process.systemd import Notifier

STOP_SECONDS = 7.0
"""Docker and Home Assistant kill what has not ended 10 s after the signal. The last save needs the rest."""

_PULSE_SECONDS = 0.05
_PAUSE_SECONDS = 0.005


class Stopped(BaseException):
    """A signal came while the daemon was starting. Like KeyboardInterrupt, it is no error."""


class Life:
    """Whether the daemon is starting, running or stopping."""

    def __init__(self) -> None:
        self.starting = True
        self._deadline = math.inf

    @property
    def stopping(self) -> bool:
        return self._deadline < math.inf

    def ask_to_stop(self) -> None:
        self._deadline = min(self._deadline, time.monotonic() + STOP_SECONDS)

    def seconds_left(self) -> float:
        """Infinite until the request to stop."""
        return self._deadline - time.monotonic()

    def check(self) -> None:
        """Raises Stopped if the start is to be given up."""
        if self.starting and self.stopping:
            raise Stopped


class Heartbeat:
    def __init__(self, life: Life, notifier: Notifier, link: Link) -> None:
        self._life, self._notifier, self._link = life, notifier, link
        self._pulsed = 0.0

    def pulse(self) -> None:
        """Call often from work that is making progress. Raises Stopped."""
        if time.monotonic() - self._pulsed >= _PULSE_SECONDS:
            self._beat(0)

    def pause(self) -> None:
        """Pass a few milliseconds of a wait whose time is limited. Raises Stopped."""
        self._beat(_PAUSE_SECONDS)

    def _beat(self, seconds: float) -> None:
        self._life.check()
        self._pulsed = time.monotonic()
        self._link.poll(seconds)
        self._notifier.alive()
