"""The messages that the demo publishes, and how fast."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

from edgeagent.ids import station_id
from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.files import History
from firmware_sim import Device, Fault, simulate
from firmware_sim.air import Sample
from firmware_sim.firmwares import Message
from firmware_sim.fleet import device_messages, merge

_RUSHED_HOURS = 14 * 24
_RUSHED_SPEED, _CALM_SPEED = 48 * STEP_SECONDS, 2 * STEP_SECONDS
# The embedded broker carries some hundreds of messages a second, and a gap in a file is not worth a wait.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1 / 400, 0.5

# Only firmwares that can send their own time, which is what drives the replay clock.
_DEVICES = (
    Device("porch", "tasmota", 1800, stamped=True),
    Device("balcony", "zigbee2mqtt", 1800, stamped=True),
    Device("school", "purpleair", 1800, stamped=True),
    Device("garden", "plain", 1200, stamped=True, faults=[Fault("pinned", _RUSHED_HOURS + 12, 16)]),
)


class Feed(NamedTuple):
    """Messages, each after its pause in seconds, and what to tell the user about them."""

    description: str
    messages: Iterator[tuple[float, Message]]


def simulated() -> Feed:
    """Simulated devices without end: a fortnight in a rush, to learn from, and then slowly from today on."""
    today = time.time() // STEP_SECONDS * STEP_SECONDS
    messages = simulate(_DEVICES, start=today - _RUSHED_HOURS * STEP_SECONDS, weather=True)
    return Feed(
        "The data is simulated: Tasmota, Zigbee2MQTT, PurpleAir and plain JSON sensors,\n"
        "and a weather forecast, from which each learns what the wind and the rain will bring.\n"
        "Two weeks rush by, then two hours each second. One sensor will fail for a while.",
        _paced(messages, calm_from=today),
    )


def replayed(name: str, history: History) -> Feed:
    """A file's readings in the plain message form."""
    streams = (
        device_messages(
            Device(station_id(station)),
            (Sample(one.time, one.values) for one in readings if one.time is not None),
        )
        for station, readings in history.stations.items()
    )
    return Feed(
        f"The data is replayed from {name} by simulated sensors, in fast time.",
        _paced(merge(streams), calm_from=math.inf),
    )


def _paced(messages: Iterator[Message], calm_from: float) -> Iterator[tuple[float, Message]]:
    previous = math.inf
    for message in messages:
        pause = (message.time - previous) / (_RUSHED_SPEED if message.time < calm_from else _CALM_SPEED)
        yield min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE), message
        previous = message.time
