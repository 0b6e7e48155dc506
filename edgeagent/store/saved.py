"""A stored station, brought back as it last ran."""

import time
from functools import partial

from edgeagent.forecast.settings import Settings
from edgeagent.station.clocks.clock import ClockName
from edgeagent.station.restore import STATIONS, Saved, restore
from edgeagent.station.station import Station
from edgeagent.store.reader import Reader
from edgeagent.store.weather import seen_by


def saved(store: Reader, id: str) -> Saved:
    return Saved(partial(store.recent_steps, id), store.state(id), store.checkpoint(id))


def as_saved(store: Reader, id: str, settings: Settings, clock: ClockName = "replay") -> Station:
    """With all that it had learned. Only on the live clock does it move on to the present."""
    return restore(STATIONS[clock], id, settings, saved(store, id), time.time(), weather=seen_by(store, id))
