"""The stations that this agent serves: restoring them, admitting new ones, and acting on their forecasts."""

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
from edgeagent.daemon.saving.model_files import ModelFiles
from edgeagent.daemon.saving.saver import CHECKPOINT_STEPS, Saver
from edgeagent.daemon.weather.shelf import Shelf
from edgeagent.forecast.message import Forecast
from edgeagent.readings import Reading
from edgeagent.sources.home_assistant.labels import ENTITIES
from edgeagent.station.clocks.clock import Waited
from edgeagent.station.restore import Relearning, restore
from edgeagent.station.station import Station
from edgeagent.store.calibrating import RULES, RULES_FACT, calibrate_stored
from edgeagent.store.importing import Addition, Imported, put_addition
from edgeagent.store.removing import put_removal
from edgeagent.store.saved import saved
from edgeagent.store.sqlite.erasing import Removal
from edgeagent.store.writer import Writer

_PROOF_MESSAGES = 3
"""A station that has had PM2.5 this often, has so many hours, or was imported, is never evicted."""
_MAX_APPLICANTS = 10_000
_ROUND_SECONDS = 600
"""How often, in replayed time, the silent stations are looked for."""

_log = logging.getLogger(__name__)


class Stations:
    """The only part that changes `served`, which the others read. Times are the wall clock's."""

    def __init__(
        self,
        config: Config,
        store: Writer,
        served: dict[str, Station],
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
        self.served, self.devices, self.neighbourhood = served, devices, neighbourhood
        self.broken: set[str] = set()
        """Stored stations that could not be restored. Nothing of theirs is changed."""
        self.relearning: dict[str, Relearning | None] = {}
        """The stations whose turn it is to be learned again. Only the first is under way."""
        self._heard: dict[str, int] = {}
        self._applicants: dict[str, int] = {}
        self._replayed = 0.0
        """The latest time that a station had reached at the last round."""

    def load_stored(self) -> None:
        ids = self._apply_config()
        self._saver.save(time.time())
        self._shelf.take_stock()
        self.neighbourhood.load_overheard()
        for id in ids:
            self._pulse()
            self._try_to_load(id, time.time())
        self._replayed = max((station.clock.now for station in self.served.values()), default=0.0)
        joining.point_out_namesakes(self.served, self._config, self.devices)
        others = (id for id in self._config.stations if not self.devices.serves(id))
        joining.point_out_unmatched({*self.served, *others}, self._config)
        self._store.put_fact(RULES_FACT, RULES)
        self._publisher.record_prefixes()
        self._saver.within()

    def admit(self, id: str, name: str, now: float) -> bool:
        """Found a station, if there is room. At the limit, it replaces only one heard less than itself."""
        heard = 0
        if len(self.served) >= self._config.limits.stations and id not in self._config.stations:
            heard = self._applicants.pop(id, 0)
            if not (heard and self._evict(at_most=min(heard, _PROOF_MESSAGES - 1))):
                self._applicants[id] = heard + 1
                if len(self._applicants) > _MAX_APPLICANTS:
                    self._applicants = dict(list(self._applicants.items())[_MAX_APPLICANTS // 2 :])
                return False
        settings = self.devices.settings(id, name)
        weather = partial(self._shelf.view, id)
        self.served[id] = Station(id, settings, self._config.clock, weather=weather)
        self.served[id].clock.start(now)
        self._heard[id] = heard
        self._store.put_station(id, settings)
        self._shelf.welcome(id, settings.place.position)
        self.neighbourhood.join(self.served[id])
        return True

    def inherit(self, id: str, name: str, now: float) -> bool:
        """Found a device's station on the history that was imported under another spelling of its name."""
        old = joining.imported_namesake(name, self.served, self._config, self.devices)
        if old is None:
            return False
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
        self._restore(id, now, name=name)
        self._heard[id] = _PROOF_MESSAGES
        return True

    def add(self, id: str, reading: Reading, now: float, arrived: float, waited: Waited = None) -> None:
        self._follow_clock(id, now)
        if "pm25" in reading.values:
            self._heard[id] += 1
            self._saver.received[id] = arrived
        before = self.served[id].clock.now
        forecasts = self.served[id].add(reading, arrived, waited)
        if self._config.clock == "replay" and before:  # a first stamp has nothing to vouch for it
            self._overtake(id, before, now)
        self.neighbourhood.look_for_smoke(id)
        self.changed(id, now, reading.time if reading.zoned or self._config.clock == "replay" else None)
        self.issue(id, forecasts, now)

    def tick(self, id: str, now: float, reached: float) -> None:
        """Let the live clock go on to the time that the messages have `reached`."""
        self._follow_clock(id, now)
        state = self.served[id].timeline.state
        state.monitor.outage = (
            None if state.device and state.device[0] == ENTITIES else self._publisher.outage
        )
        forecasts = self.served[id].tick(reached)
        if (published := self._publisher.healths.get(id)) and published.reason:
            self._review(id, now)
        self.issue(id, forecasts, now)

    def issue(self, id: str, forecasts: Sequence[Forecast], now: float) -> None:
        """Have forecasts saved and published."""
        if forecasts:
            self._saver.note(id, now)
            self._saver.note_steps(id, sum(forecast.members is not None for forecast in forecasts))
            self._publisher.check_health(id)
            for forecast in forecasts:
                self._publisher.forecast(forecast)
            self._models.watch(id)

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
            self._saver.forget(id)  # a checkpoint that is due would be of the old history
        self._saver.save(now)
        self._shelf.take_stock()
        for id in ids:
            if self.devices.serves(id) and not self.devices.ignored(id):
                self.neighbourhood.forget(id)  # its standing is now the stored one
                self._try_to_load(id, now)

    def remove(self, id: str) -> None:
        """Delete a station with its history and its topics, at the next save."""
        self._forget(id)
        self.broken.discard(id)
        self.devices.release(id)
        self._publisher.retract(id)
        self._store.remove(id)

    def changed(self, id: str, now: float, measured: float | None = None) -> None:
        """Have a station saved, and its health looked at."""
        self._saver.note(id, now, measured)
        self._publisher.doubt(id)

    def learn_again(self, id: str, reason: str) -> None:
        """Have a station learn all its history again, since there is more to know of it."""
        self.served[id].to_relearn, self.relearning[id] = "models", None
        self._store.put_checkpoint(id, None)
        _log.info("station %s: learning again from its history, %s; forecasts go on meanwhile", id, reason)

    def relearn(self, deadline: float) -> None:
        """Learn what checkpoints lacked, one station after another, until this monotonic time."""
        while self.relearning and time.monotonic() < deadline:
            id = next(iter(self.relearning))
            station = self.served[id]
            work = self.relearning[id] or Relearning(station, partial(self._store.recent_steps, id))
            self.relearning[id] = work
            try:
                if work.advance():
                    continue
                self._take_up(id, CHECKPOINT_STEPS, time.time())
                self.issue(id, station.clock.repeat(), time.time())
                _log.info("station %s: learned again from its history", id)
            except Exception:
                _log.exception("station %s cannot be learned again from its history; please report this", id)
            del self.relearning[id]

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
        station = self._restore(id, now, status.steps_since_checkpoint if status else 0)
        first = itertools.islice(store.steps(id), _PROOF_MESSAGES)
        heard = sum(step.counts.get("pm25", 0) for step in first)
        self._heard[id] = heard if station.timeline.state.monitor.live else _PROOF_MESSAGES
        if store.settings(id) != station.settings:
            store.put_station(id, station.settings)
        for cause, count in status.refused.items() if status else ():
            station.timeline.drop(cause, count)
        self._publisher.introduce(id, published=status is not None)

    def _restore(self, id: str, now: float, behind: int = 0, name: str | None = None) -> Station:
        """`behind` counts the closed steps that its checkpoint does not hold."""
        config, stored = self._config, saved(self._store, id)
        attempt = partial(restore, id, self.devices.settings(id, name), config.clock, now=now)
        attempt = partial(attempt, wait=config.clock == "replay", pulse=self._pulse)
        attempt = partial(attempt, weather=partial(self._shelf.view, id))
        try:
            station = attempt(stored)
        except Exception:
            _log.exception("station %s cannot go on as it was saved, and starts from its history", id)
            station = attempt(stored._replace(state=None, checkpoint=None))
        self.served[id] = station
        self.neighbourhood.join(station)
        self.relearning.pop(id, None)
        if station.to_relearn:
            self.relearning[id] = None
            text = "station %s: learning its %s again from its history; forecasts go on meanwhile"
            _log.info(text, id, station.to_relearn)
        elif (
            station.relearned
            and (behind := self._store.count_steps(id, CHECKPOINT_STEPS)) == CHECKPOINT_STEPS
        ):
            _log.info("station %s: learned again from its history", id)
        self._take_up(id, behind, now)
        return station

    def _take_up(self, id: str, behind: int, now: float) -> None:
        """A station has a model that did not come from its own freeze."""
        self._saver.note(id, now)
        self._saver.note_steps(id, behind)
        self._models.verify(id)

    def _follow_clock(self, id: str, now: float) -> None:
        """Restore a station anew if the wall clock has stepped out from under it."""
        if self.served[id].clock.displaced(now):
            _log.warning("station %s: the clock has stepped; going on from its history at that time", id)
            self._saver.note(id, now)
            self._saver.save(now)
            if forecast := self._restore(id, now).forecast:
                self.issue(id, [forecast], now)

    def _overtake(self, leader: str, before: float, now: float) -> None:
        """The replay clock has no time but the readings', so silence is that of one while others go on."""
        reached = self.served[leader].clock.now
        self._replayed = self._replayed or before
        if reached - self._replayed >= _ROUND_SECONDS:
            for id, station in self.served.items():
                if id != leader:
                    station.timeline.state.overtaken += reached - self._replayed
                    self._review(id, now)
            self._replayed = reached

    def _review(self, id: str, now: float) -> None:
        """Time alone can change what is wrong with a sensor."""
        station, published = self.served[id], self._publisher.healths.get(id)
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
            self.changed(id, now)

    def _evict(self, at_most: int) -> bool:
        """Remove the newest station that was heard no more often than this."""
        for id in reversed(self.served):
            unproven = self._heard[id] <= at_most and id not in self._config.stations
            if unproven and self._store.count_steps(id, _PROOF_MESSAGES) < _PROOF_MESSAGES:
                _log.info("station %s was a stray, and makes room for another", id)
                self.remove(id)
                return True
        return False

    def _forget(self, id: str) -> None:
        for known in (self.served, self.relearning, self._heard):
            known.pop(id, None)
        for part in (self._saver, self._models, self._publisher, self.neighbourhood):
            part.forget(id)
