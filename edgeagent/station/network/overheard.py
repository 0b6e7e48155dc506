"""What is stored of a station as a part of the network, and of one that only another shard serves."""

from typing import Self

import msgspec
from msgspec.structs import replace

from edgeagent.forecast.settings import Settings
from edgeagent.station.clocks.clock import Clock
from edgeagent.station.gauge import Gauge
from edgeagent.station.network.network import Record
from edgeagent.station.series.state import TimelineState
from edgeagent.steps import Step


class Heard(msgspec.Struct):
    """All that an overheard station must remember. A stored format: add fields, never change them."""

    state: TimelineState = msgspec.field(default_factory=TimelineState)
    steps: list[Step] = []

    @classmethod
    def of(cls, gauge: Gauge) -> Self:
        """Only the agent that serves it needs its neighbours' values, or its settled steps."""
        gauge.take_steps()
        steps = gauge.timeline.steps.values()
        return cls(gauge.timeline.state, [replace(step, neighbours={}) for step in steps])

    def restore(self, id: str, settings: Settings, clock: type[Clock]) -> Gauge:
        gauge = Gauge(id, settings, clock, self.state)
        for step in self.steps:
            gauge.timeline.keep(step)
        return gauge


class Peer(msgspec.Struct):
    """What is stored of a station as a part of the network."""

    record: Record | None = None
    heard: Heard | None = None
    """Only where another shard serves it."""
