"""The life of the stations that this agent serves: restoring, feeding, relearning and removing them."""

import itertools
import logging
import time
from collections.abc import Collection, Sequence
from functools import partial

from edgeagent.config.schema import Config
from edgeagent.daemon import joining
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.neighbourhood import Neighbourhood
from edgeagent.daemon.process.heartbeat import Heartbeat
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.roster import Roster, Served
from edgeagent.daemon.saving.model_files import ModelFiles
from edgeagent.daemon.saving.saver import CHECKPOINT_STEPS, Saver
from edgeagent.daemon.weather.shelf import Shelf
from edgeagent.forecast.message import Forecast
from edgeagent.readings import Reading
from edgeagent.sources.home_assistant.labels import ENTITIES
from edgeagent.station.clocks.clock import Waited
from edgeagent.station.restore import Relearning, Saved, restore
from edgeagent.station.station import Station
from edgeagent.store.calibrating import RULES, RULES_FACT, calibrate_stored
from edgeagent.store.importing import Addition, Imported, put_addition
from edgeagent.store.removing import put_removal
from edgeagent.store.saved import saved
from edgeagent.store.sqlite.erasing import Removal
from edgeagent.store.writer import Writer

PROOF_MESSAGES = 3
"""A station that has had PM2.5 this often, has so many hours, or was imported, is never evicted."""

_log = logging.getLogger(__name__)


class Stations:
    """The only part that adds to the roster or takes from it. Times are the wall clock's."""

    def __init__(
        self,
        kind: type[Station],
        config: Config,
        store: Writer,
        roster: Roster,
        devices: Devices,
        saver: Saver,
        publisher: Publisher,
        models: ModelFiles,
        shelf: Shelf,
        neighbourhood: Neighbourhood,
        heartbeat: Heartbeat,
    ) -> None:
        self._config, self._store, self._pulse = config, store, heartbeat.pulse
        self._saver, self._publisher, self._models, self._shelf = saver, publisher, models, shelf
        self.roster, self.devices, self.neighbourhood = roster, devices, neighbourhood
        self.kind = kind
        self.broken: set[str] = set()
        """Stored stations that could not be restored. Nothing of theirs is changed."""

    def load_stored(self) -> None:
        ids = self._apply_config()
        self._saver.save(time.time())
        self._shelf.take_stock()
        self.neighbourhood.load_overheard()
        for id in ids:
            self._pulse()
            self._try_to_load(id, time.time())
        joining.point_out_namesakes(self.roster, self._config, self.devices)
        others = (id for id in self._config.stations if not self.devices.serves(id))
        joining.point_out_unmatched({*self.roster, *others}, self._config)
        self._store.put_fact(RULES_FACT, RULES)
        self._publisher.record_prefixes()
        self._saver.within()

    def found(self, id: str, name: str, now: float) -> Served:
        """Begin a new station for the device of this name."""
        settings = self.devices.settings(id, name)
        station = self.kind(id, settings, weather=partial(self._shelf.view, id))
        station.clock.start(now)
        served = self.roster.put(station)
        self._store.put_station(id, settings)
        self._shelf.welcome(id, settings.place.position)
        self.neighbourhood.join(station)
        return served

    def inherit(self, id: str, name: str, old: str, now: float) -> None:
        """Begin a device's station on the history of the station `old`."""
        _log.info("station %s is now %s, with its history", old, id)
        self._saver.save(now)
        self._forget(old)
        self.devices.release(old)
        self._publisher.retract(old)
        self._store.merge(old, id)
        self._store.put_station(id, self._config.settings(id))
        self._saver.save(now)
        self._shelf.take_stock()
        self._shelf.welcome(id, self._config.settings(id).place.position)
        self._restore(id, now, name=name).heard = PROOF_MESSAGES

    def add(self, id: str, reading: Reading, now: float, arrived: float, waited: Waited) -> None:
        served = self._follow_clock(id, now)
        if "pm25" in reading.values:
            served.heard, served.received = served.heard + 1, arrived
        forecasts = self.neighbourhood.add(served.station, reading, arrived, waited)
        self.roster.touch(id, now)
        self._issue(served, forecasts, now)

    def tick(self, id: str, now: float, reached: float, outage: tuple[float, float] | None) -> None:
        """Let a station go on to the time that the messages have `reached`. `outage` is the broker's last."""
        served = self._follow_clock(id, now)
        state = served.station.timeline.state
        state.monitor.outage = None if state.device and state.device[0] == ENTITIES else outage
        forecasts = self.neighbourhood.tick(served.station, reached)
        if served.station.co2_only or (served.health and served.health.reason):
            self.review(id, now)
        self._issue(served, forecasts, now)

    def review(self, id: str, now: float) -> None:
        """Time alone can change what is wrong with a sensor."""
        station, published = self.roster[id].station, self.roster[id].health
        if station.co2_only:
            if published and station.health().state != published.state:
                self.roster.touch(id, now)
            return
        monitor, present = station.timeline.state.monitor, station.clock.present
        verdict = monitor.judge(present)
        if published and (
            verdict.state != published.sensor_state
            or verdict.reason not in (None, published.reason)
            or (
                verdict.state == "ok"
                and any(each not in published.warnings for each in monitor.warnings(present))
            )
        ):
            self.roster.touch(id, now)

    def add_history(self, addition: Addition, now: float) -> Imported:
        """Store what is new of a history, and have the stations that this changes learn again."""
        config, devices = self._config, self.devices
        addition.station = devices.routes.get(addition.station, addition.station)
        self._saver.save(now)
        imported = put_addition(self._store, addition, config.settings, config.links.references, self._pulse)
        self.reload(imported.changed, now)
        return imported

    def erase(self, removal: Removal, now: float) -> None:
        """Delete what the owner has asked to, from the state. Raises SaveError."""
        config = self._config
        if removal.span:
            self._publisher.reconsider(removal.station)
        else:
            self.remove(removal.station)
            for device in removal.devices:
                self.devices.release(device)
        self._saver.save(now)
        self.reload(
            put_removal(self._store, removal, config.settings, config.links.references, self._pulse), now
        )

    def reload(self, ids: Collection[str], now: float) -> None:
        """Go on from the store, in which these stations' histories have changed."""
        for id in ids:
            self.roster.cancel(id)  # a checkpoint that is due would be of the old history
        self._saver.save(now)
        self._shelf.take_stock()
        for id in ids:
            if self.devices.serves(id) and not self.devices.ignored(id):
                self.neighbourhood.leave(id)  # its standing is now the stored one
                self._try_to_load(id, now)

    def remove(self, id: str) -> None:
        """Delete a station with its history and its topics, at the next save."""
        self._forget(id)
        self.broken.discard(id)
        self.devices.release(id)
        self._publisher.retract(id)
        self._store.remove(id)

    def learn_again(self, id: str, reason: str) -> None:
        """Have a station learn all its history again, since there is more to know of it."""
        self.roster[id].station.to_relearn, self.roster.to_relearn[id] = "models", None
        self._store.put_checkpoint(id, None)
        _log.info("station %s: learning again from its history, %s; forecasts go on meanwhile", id, reason)

    def learn(self, deadline: float) -> None:
        """Until this monotonic time, do the refits that are due, and learn what checkpoints lacked."""
        roster = self.roster
        while roster.to_refit and time.monotonic() < deadline:
            roster[roster.to_refit.popitem()[0]].station.trainer.finish_refit()
        while roster.to_relearn and time.monotonic() < deadline:
            id = next(iter(roster.to_relearn))
            served, history = roster[id], partial(self._store.recent_steps, id)
            work = roster.to_relearn[id] = roster.to_relearn[id] or Relearning(served.station, history)
            try:
                if work.advance():
                    continue
                self._take_up(served, CHECKPOINT_STEPS, time.time())
                self._issue(served, served.station.repeat(), time.time())
                _log.info("station %s: learned again from its history", id)
            except Exception:
                _log.exception("station %s cannot be learned again from its history; please report this", id)
            del roster.to_relearn[id]

    def _issue(self, served: Served, forecasts: Sequence[Forecast], now: float) -> None:
        """Have forecasts saved and published."""
        if not forecasts:
            return
        self.roster.touch(served.station.id, now)
        self._saver.note_steps(served, sum(forecast.members is not None for forecast in forecasts))
        self._publisher.publish(served, forecasts)
        self._models.watch(served)
        if served.station.trainer.refit_waits:
            self.roster.to_refit[served.station.id] = None

    def _apply_config(self) -> list[str]:
        """Apply the config's renames and exclusions to the store, and list the stations to serve."""
        store, devices = self._store, self.devices
        moved = joining.join_routed(store, self._config, devices)
        for old in moved:
            self._publisher.retract(old)
        ids = {moved.get(id, id) for id in store.stations()}
        wanted = []
        for id in sorted(ids):
            retired = devices.ignored(id) or devices.routes.get(id, id) != id
            if not retired and devices.serves(id):
                wanted.append(id)
            elif store.status(id):
                store.put_status(id, None)
                if retired:
                    self._publisher.retract(id)
        return wanted

    def _try_to_load(self, id: str, now: float) -> None:
        self.broken.discard(id)
        try:
            self._shelf.welcome(id, self._config.settings(id).place.position)
            self._load(id, now)
        except Exception:
            _log.exception("station %s cannot be restored, and is left as it is; please report this", id)
            self.broken.add(id)
            self._forget(id)

    def _load(self, id: str, now: float) -> None:
        store, status, settings = self._store, self._store.status(id), self._config.settings
        outdated = store.settings(id).reference != settings(id).reference or store.fact(RULES_FACT) != RULES
        if outdated and calibrate_stored(store, id, settings, self._pulse):
            self._saver.save(now)
        served = self._restore(id, now, status.steps_since_checkpoint if status else 0)
        station, first = served.station, itertools.islice(store.steps(id), PROOF_MESSAGES)
        heard = sum(step.counts.get("pm25", 0) for step in first)
        served.heard = heard if station.timeline.state.monitor.live else PROOF_MESSAGES
        if store.settings(id) != station.settings:
            store.put_station(id, station.settings)
        self._publisher.introduce(served, status)

    def _restore(self, id: str, now: float, behind: int = 0, name: str | None = None) -> Served:
        """`behind` counts the closed steps that its checkpoint does not hold."""
        settings, stored = self.devices.settings(id, name), saved(self._store, id)
        weather = partial(self._shelf.view, id)

        def attempt(stored: Saved) -> Station:
            return restore(
                self.kind, id, settings, stored, now, weather=weather, wait=False, pulse=self._pulse
            )

        try:
            station = attempt(stored)
        except Exception:
            _log.exception("station %s cannot go on as it was saved, and starts from its history", id)
            station = attempt(stored._replace(state=None, checkpoint=None))
        served = self.roster.put(station)
        self.neighbourhood.join(station)
        if station.to_relearn:
            self.roster.to_relearn[id] = None
            text = "station %s: learning its %s again from its history; forecasts go on meanwhile"
            _log.info(text, id, station.to_relearn)
        elif station.relearned:
            behind = self._store.count_steps(id, CHECKPOINT_STEPS)
            if behind == CHECKPOINT_STEPS:
                _log.info("station %s: learned again from its history", id)
        self._take_up(served, behind, now)
        return served

    def _take_up(self, served: Served, behind: int, now: float) -> None:
        """A station has a model that did not come from its own freeze."""
        self.roster.touch(served.station.id, now)
        self._saver.note_steps(served, behind)
        self._models.verify(served)

    def _follow_clock(self, id: str, now: float) -> Served:
        """Restore a station anew if the wall clock has stepped out from under it."""
        served = self.roster[id]
        if served.station.clock.displaced(now):
            _log.warning("station %s: the clock has stepped; going on from its history at that time", id)
            self.roster.touch(id, now)
            self._saver.save(now)
            self._restore(id, now, served.checkpointed.steps_since)
            if forecast := served.station.forecast:
                self._issue(served, [forecast], now)
        return served

    def _forget(self, id: str) -> None:
        self.roster.remove(id)
        self.neighbourhood.leave(id)
