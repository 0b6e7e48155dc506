"""Everything that the agent publishes, held back until what it reports has been saved.

On the replay clock each message is also saved, in the same transaction, until the broker has confirmed it:
no forecast may go missing. On the live clock only the latest matters, so nothing piles up while the broker
is away, and every station is announced again when it returns.
"""

import itertools
import logging
import time
from collections.abc import Iterable, Mapping

import msgspec

from edgeagent.advice import switches
from edgeagent.config.schema import Config
from edgeagent.config.timezone import use_timezone
from edgeagent.daemon.broker.sender import Outgoing
from edgeagent.daemon.process.logs import Trouble
from edgeagent.daemon.publishing.session import Session
from edgeagent.forecast.message import Forecast
from edgeagent.outlets.home_assistant.discovery import HomeAssistant
from edgeagent.outlets.mqtt import topics
from edgeagent.outlets.mqtt.adviser import Retained
from edgeagent.station.series.health import Health, Notice
from edgeagent.station.station import Station
from edgeagent.store.writer import Writer

_WINDOW = 200
"""Replay and announcements wait while this many messages do. Mosquitto queues 1,000 for a subscriber."""
_COUNT_SECONDS = 5.0
_CANNOT_SAVE = Notice("cannot_save", "the agent cannot save to its disk: see its log")

_log = logging.getLogger(__name__)


class Publisher:
    """`forecast`, `check_health` and `retract` stage messages. `release` hands them to the link."""

    def __init__(
        self,
        config: Config,
        session: Session,
        store: Writer,
        served: Mapping[str, Station],
        disk: Trouble,
        home: HomeAssistant,
    ) -> None:
        """While `disk` is in trouble, each station's health says so."""
        self._config, self._store, self._served, self._disk = config, store, served, disk
        self._session = session
        self._link = link = session.link
        self._replay = config.clock == "replay"
        discovery = config.home_assistant
        self._prefixes = config.prefix, discovery.prefix if discovery.discovery else None
        self._earlier = store.fact("prefix") or config.prefix, store.fact("discovery_prefix") or None
        self._home = home
        self.outlooks = home.adviser.outlooks
        left = [Outgoing(topic, payload, number=number) for number, topic, payload in store.outbox()]
        link.outbox.extend(left)
        self._numbers = itertools.count(left[-1].number + 1 if left else 1)
        self._confirmed = 0
        self._announcements: dict[str, bool] = {}
        """The stations whose retained messages are to be sent again, and whether their forecast is too."""
        self._doubted: set[str] = set()
        self._health_times: dict[str, float] = {}
        self.healths: dict[str, Health] = {}
        """As last published."""
        self.staged: list[Outgoing] = []
        self.needs_save = False
        """What is staged reports something that must be saved first."""
        self.forecasts = 0
        self.shed = 0

    @property
    def congested(self) -> bool:
        return self._link.unsent + len(self.staged) >= _WINDOW

    @property
    def outage(self) -> tuple[float, float] | None:
        return self._session.outage

    def introduce(self, id: str, *, published: bool) -> None:
        """Take note of a restored station. `published` says that the broker has had its latest forecast."""
        if self._earlier != self._prefixes:
            for topic in set(topics.retained(*self._earlier, id)).difference(
                topics.retained(*self._prefixes, id)
            ):
                self._stage(topic, b"", keep=True)
        self._announce_later(id, with_forecast=not published or self._earlier != self._prefixes)
        health = self.healths[id] = self._health(id)
        if health.state != "ok":
            _log.warning("station %s: %s: %s", id, health.state, health.reason)
        if forecast := self._served[id].forecast:
            self._tell_adviser(id, health)
            self._home.update(forecast.given(health.sensor_state))
        elif not published:  # all its hours may have been deleted
            for place in (topics.forecast, topics.alert, topics.outlook, topics.ventilation):
                self._stage(place(self._prefixes[0], id), b"", keep=True)

    def record_prefixes(self) -> None:
        """Call once every station is introduced, and its topics under earlier prefixes are cleared."""
        self._store.put_fact("prefix", self._prefixes[0])
        self._store.put_fact("discovery_prefix", self._prefixes[1] or "")

    def forecast(self, forecast: Forecast) -> None:
        id = forecast.station
        self.forecasts += 1
        self.needs_save |= not forecast.provisional
        self._stage(topics.forecast(self._config.prefix, id), forecast.encode())
        if id in self._announcements:  # it would send this forecast a second time
            self._announcements[id] = False
        health = self.healths.get(id)
        self._advise(self._home.update(forecast.given(health.sensor_state) if health else forecast))

    def use_timezone(self, name: str) -> None:
        """Make a zone the local one, and give the outlooks in it. Raises ValueError for an unknown one."""
        use_timezone(name)
        self._advise(self._home.adviser.reword())

    def doubt(self, id: str) -> None:
        """A station's health may have changed."""
        self._doubted.add(id)

    def doubt_all(self) -> None:
        self._doubted.update(self._served)

    def check_doubted(self) -> None:
        for id in list(self._doubted):
            self.check_health(id)

    def check_health(self, id: str) -> None:
        """Stage what has changed of a station's health, and by its CO₂. Counts alone may have to wait."""
        self._doubted.discard(id)
        health, before = self._health(id), self.healths.get(id)
        if messages := self._tell_adviser(id, health):
            self._advise(messages)
        if health == before:
            return
        elapsed = time.monotonic()
        if before is None or health.state != before.state:
            self.needs_save = True
            if health.state != "ok":
                _log.warning("station %s: %s: %s", id, health.state, health.reason)
            elif before:
                _log.info("station %s is ok again", id)
            if self._replay and before and (forecast := self._served[id].forecast):
                self._advise(self._home.update(forecast.given(health.sensor_state)))
        elif _gist(health) == _gist(before) and elapsed - self._health_times.get(id, 0) < _COUNT_SECONDS:
            self.doubt(id)
            return
        if before and health.doubted and not before.doubted:
            self.needs_save = True
            _log.warning("station %s: %s", id, health.warnings[0].text)
        self.healths[id], self._health_times[id] = health, elapsed
        self._stage(topics.health(self._config.prefix, id), msgspec.json.encode(health))

    def forget(self, id: str) -> None:
        self._doubted.discard(id)
        for known in (self._announcements, self._health_times, self.healths):
            known.pop(id, None)

    def reconsider(self, station: str) -> None:
        """Let a station's next advice owe nothing to the last, which rested on readings that were wrong."""
        self._home.adviser.forget(station)

    def retract(self, station: str) -> None:
        """Clear a station's retained topics, which also removes its Home Assistant device."""
        self._home.forget(station)
        self._advise(())
        self.needs_save = True
        for topic in {t for both in (self._earlier, self._prefixes) for t in topics.retained(*both, station)}:
            self._stage(topic, b"", keep=True)

    def greet(self) -> None:
        """The link has connected, to a broker that may have forgotten everything."""
        self._drop_superseded()
        # On replay a broker that kept our session kept the forecasts too, and each is published only once.
        self.announce_all(with_forecasts=not self._link.resumed)

    def announce_all(self, *, with_forecasts: bool = False) -> None:
        """Send the stations' retained messages again, a few at a time."""
        for id in self._served:
            self._announce_later(id, with_forecast=with_forecasts)

    def confirm(self) -> bool:
        """Have the next save drop what the broker has confirmed, and say whether there is any."""
        if self._link.delivered == self._confirmed:
            return False
        self._confirmed = self._link.delivered
        self._store.confirm(self._confirmed)
        return True

    def release(self) -> None:
        """Call only once everything that `needs_save` is saved, or cannot be."""
        link = self._link
        link.outbox.extend(m for m in self.staged if link.ready or m.number)
        self.staged.clear()
        self.needs_save = False
        if len(link.outbox) > self._config.limits.outgoing_messages and not self._replay:
            self.shed += self._drop_superseded()
            self.announce_all()
        while self._announcements and link.ready and not self.congested:
            id = next(iter(self._announcements))
            self._announce(id, self._announcements.pop(id))

    def _tell_adviser(self, id: str, health: Health) -> list[Retained]:
        adviser, co2 = self._home.adviser, self._served[id].co2
        return adviser.update_condition(id, health.condition) + adviser.update_co2(id, co2)

    def _advise(self, messages: Iterable[Retained]) -> None:
        for topic, payload in messages:
            self._stage(topic, payload)
        if (memory := self._home.take_memory()) is not None:
            self._store.put_fact(switches.FACT, memory)
            self.needs_save = True

    def _announce_later(self, id: str, *, with_forecast: bool) -> None:
        self._announcements[id] = with_forecast or not self._replay or self._announcements.get(id, False)

    def _announce(self, id: str, with_forecast: bool) -> None:
        prefix, forecast = self._config.prefix, self._served[id].forecast
        self.healths[id] = self._health(id)
        self._link.publish(topics.health(prefix, id), msgspec.json.encode(self.healths[id]))
        if forecast and with_forecast:
            self._link.publish(topics.forecast(prefix, id), forecast.encode())
        for topic, payload in self._home.retained(id):
            self._link.publish(topic, payload)

    def _health(self, id: str) -> Health:
        health = self._served[id].health()
        return health.warned(_CANNOT_SAVE) if self._disk.text else health

    def _stage(self, topic: str, payload: bytes, *, keep: bool = False) -> None:
        number = 0
        if keep or self._replay:
            number = next(self._numbers)
            self._store.post(number, topic, payload)
            self.needs_save = True
        self.staged.append(Outgoing(topic, payload, number=number))

    def _drop_superseded(self) -> int:
        """Drop the waiting messages that an announcement replaces, and count them."""
        outbox = self._link.outbox
        kept = [m for m in outbox if m.number or self._replay]
        dropped = len(outbox) - len(kept)
        outbox.clear()
        outbox.extend(kept)
        return dropped


def _gist(health: Health) -> set[str | None]:
    """What is published at once. The figures in a sentence may wait like the counts."""
    codes: set[str | None] = {warning.code for warning in health.warnings}
    return codes if health.state == "ok" else codes | {health.reason}
