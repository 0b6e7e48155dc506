"""Readiness and the watchdog, as sd_notify(3) describes them. Silent outside systemd."""

import contextlib
import math
import os
import socket
import time

_GRACE_MICROSECONDS = 90_000_000


class Notifier:
    """Call `alive` only from work that is making progress, never from a timer."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watchdog = os.environ.get("WATCHDOG_USEC", "")
        self._watched = watchdog.isdecimal() and os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
        self._interval = min(int(watchdog) / 4e6, 10.0) if self._watched else 10.0
        self._next = 0.0
        self._starting = True
        self._status = ""

    def ready(self) -> None:
        self._starting = False
        self._send("READY=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def status(self, text: str) -> None:
        """The line that `systemctl status` shows."""
        if text != self._status:
            self._status = text
            self._send(f"STATUS={' '.join(text.split())}")

    def idle_seconds(self) -> float:
        """The seconds until the watchdog must hear from the loop."""
        return self._next - time.monotonic() if self._address and self._watched else math.inf

    def alive(self) -> None:
        """Feed the watchdog, or before readiness ask for more time. Cheap to call often."""
        if self._address and (now := time.monotonic()) >= self._next:
            self._next = now + self._interval
            if self._starting:
                self._send(f"EXTEND_TIMEOUT_USEC={_GRACE_MICROSECONDS}")
            elif self._watched:
                self._send("WATCHDOG=1")

    def _send(self, text: str) -> None:
        if self._address:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(text.encode(), socket.MSG_DONTWAIT, self._address)
