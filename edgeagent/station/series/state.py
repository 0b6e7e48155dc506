"""What a timeline must remember beside its steps. A stored format: add fields, never change them."""

from datetime import datetime

import msgspec

from edgeagent.places import Place
from edgeagent.readings import UNMARKED, Marks, Reading
from edgeagent.station.series.agreement import Agreement
from edgeagent.station.series.health import Notice
from edgeagent.station.series.jumps import Jumps
from edgeagent.station.series.monitor import Monitor


class Held(msgspec.Struct):
    """A report-on-change value. Minutes count from 1970."""

    pm25: float
    counted: int
    """The last minute that it has been counted for."""
    expiry: int
    raw: bool = False
    """As `Step.raw`."""
    marks: Marks = UNMARKED


class TimelineState(msgspec.Struct):
    """It is saved in one transaction with the steps."""

    open: int | None = None
    """The index of the step now running."""
    monitor: Monitor = msgspec.field(default_factory=Monitor)
    dropped: dict[str, int] = {}
    last_time: float | None = None
    last_values: dict[str, float] = {}
    held: Held | None = None
    leap: Reading | None = None
    """A replayed reading far ahead of the others, waiting for the next to confirm it."""
    last_good: tuple[int, bytes] | None = None
    """The origin and the float32 points of the last forecast from usable PM2.5.

    It is withdrawn when the sensor reaches its limit, since smoke may have come.
    """
    device: tuple[str, str | None] | None = None
    """The network and name of the device that sent the latest PM2.5."""
    jumps: Jumps = msgspec.field(default_factory=Jumps)
    """Only the live clock feeds it."""
    overtaken: float = 0.0
    """On the replay clock, how far the other stations' time has moved since this one's last did."""
    place: Place | None = None
    """As its readings report it."""
    devices: Agreement = msgspec.field(default_factory=Agreement)
    disagreement: Notice | None = None
    """With its neighbours. The network sets it."""

    @property
    def disputed(self) -> bool:
        """Whether its neighbours, or its own devices, speak against its PM2.5."""
        return self.disagreement is not None or self.devices.apart_since is not None

    @property
    def disputed_since(self) -> float | None:
        if self.disagreement and self.disagreement.since:
            return datetime.fromisoformat(self.disagreement.since).timestamp()
        return self.devices.apart_since


def read_state(data: bytes | None) -> TimelineState:
    """A new state, where there is none that can be read."""
    try:
        return msgspec.msgpack.decode(data or b"", type=TimelineState)
    except msgspec.MsgspecError:
        return TimelineState()
