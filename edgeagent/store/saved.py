"""A stored station, brought back as it last ran."""

from functools import partial

from edgeagent.forecast.settings import Settings
from edgeagent.station.restore import Saved, restore
from edgeagent.station.station import Station
from edgeagent.store.reader import Reader
from edgeagent.store.weather import seen_by


def saved(store: Reader, id: str) -> Saved:
    return Saved(partial(store.recent_steps, id), store.state(id), store.checkpoint(id))


def as_saved(store: Reader, id: str, settings: Settings | None = None) -> Station:
    """With all that it had learned, whatever the time is now. `settings` default to its own."""
    settings = settings or store.settings(id)
    return restore(id, settings, "replay", saved(store, id), weather=seen_by(store, id))
