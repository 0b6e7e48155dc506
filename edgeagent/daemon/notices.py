"""The loop's side of the notices: it shows the stations to each address, and saves what was told."""

import logging
import math
import time
from collections.abc import Iterator, Sequence

import msgspec

from edgeagent.advice.judgement import is_doubted
from edgeagent.advice.telling import Situation, Told
from edgeagent.config.schema import Config
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.process.logs import Trouble
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.roster import Roster
from edgeagent.daemon.saving.saver import Saver
from edgeagent.outlets.phones.address import Address
from edgeagent.outlets.phones.courier import Courier
from edgeagent.store.reader import NOTICES_FACT
from edgeagent.store.sqlite.erasing import told_fact
from edgeagent.store.writer import Writer

_LOOK_SECONDS = 2.0
_LAST_SECONDS = 3.0
"""At a stop, a notice that is under way has this long."""

_log = logging.getLogger(__name__)


class Notices:
    def __init__(
        self,
        config: Config,
        addresses: Sequence[Address],
        store: Writer,
        roster: Roster,
        devices: Devices,
        publisher: Publisher,
        saver: Saver,
    ) -> None:
        self._store, self._roster, self._devices = store, roster, devices
        self._publisher, self._saver = publisher, saver
        self._couriers = {one.key: Courier(one, config, store.fact(f"digest {one.key}")) for one in addresses}
        self._digest_days = {key: courier.digest_day for key, courier in self._couriers.items()}
        self._troubles = {one.key: Trouble(_log, f"{one.label} takes notices again") for one in addresses}
        self._failures = store.fact(NOTICES_FACT) or ""
        self._recalled: set[str] = set()
        self._started_at, self._looked_at = time.monotonic(), -math.inf

    def tend(self) -> float:
        """A chore of the loop."""
        now, elapsed = time.time(), time.monotonic()
        if (early := self._looked_at + _LOOK_SECONDS - elapsed) > 0:
            return early
        self._looked_at = elapsed
        self._recall()
        situations = list(self._situations(elapsed - self._started_at))
        waiting = [courier.tend(situations, now, elapsed) for courier in self._couriers.values()]
        self._record()
        return _LOOK_SECONDS if any(waiting) else math.inf

    def close(self) -> None:
        """Save what has arrived by now, so that the next start does not repeat it."""
        deadline = time.monotonic() + _LAST_SECONDS
        for courier in self._couriers.values():
            courier.land(time.time(), time.monotonic(), patience=max(deadline - time.monotonic(), 0))
        self._record()
        if self._saver.unsaved:
            self._saver.save(time.time())

    def _situations(self, running_seconds: float) -> Iterator[Situation]:
        """A station that was only ever imported has none."""
        for id, served in self._roster.items():
            station, health = served.station, served.health
            monitor, ventilation = station.timeline.state.monitor, self._publisher.ventilations.get(id)
            if health is None or not (monitor.live or monitor.heard is None):
                continue
            # While the agent was off it heard nothing, which is no fault of a sensor's.
            excused = health.state == "stale" and running_seconds < monitor.patience() and not served.received
            doubted = station.forecast is not None and is_doubted(station.forecast, health.condition)
            is_blind = (health.sensor_state != "ok" or doubted) and health.condition != "smoke"
            yield Situation(
                station=id,
                name=self._devices.shown_name(id),
                settings=station.settings,
                pm25=station.forecast.current if station.forecast else None,
                outlook=self._publisher.outlooks.get(id),
                ventilation=ventilation,
                health=health,
                failed=None if excused else is_blind,
            )

    def _recall(self) -> None:
        """Read what was told of the stations that have come, and forget those that have gone."""
        for id in self._recalled ^ set(self._roster):
            saved = self._store.fact(told_fact(id)) if id in self._roster else None
            told = msgspec.json.decode(saved or "{}", type=dict[str, Told])
            for key, courier in self._couriers.items():
                courier.reader.told.pop(id, None)
                if key in told:
                    courier.reader.told[id] = told[key]
        self._recalled = set(self._roster)

    def _record(self) -> None:
        facts, readers = {}, {key: courier.reader for key, courier in self._couriers.items()}
        for id in {id for reader in readers.values() for id in reader.changed if id in self._roster}:
            told = {key: reader.told[id] for key, reader in readers.items() if id in reader.told}
            facts[told_fact(id)] = msgspec.json.encode(told).decode()
        for key, courier in self._couriers.items():
            courier.reader.changed.clear()
            if courier.digest_day and courier.digest_day != self._digest_days[key]:
                facts[f"digest {key}"] = self._digest_days[key] = courier.digest_day
            if courier.failure:
                self._troubles[key].report(f"{courier.failure}. It is tried again while the news holds")
            else:
                self._troubles[key].clear()
        failures = "\n".join(courier.failure for courier in self._couriers.values() if courier.failure)
        if failures != self._failures:
            facts[NOTICES_FACT] = self._failures = failures
        for name, value in facts.items():
            self._store.put_fact(name, value)
        if facts:
            self._saver.note_other(0)
