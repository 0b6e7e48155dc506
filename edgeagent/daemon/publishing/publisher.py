"""What the agent publishes of each station: its forecasts, its health, its advice and its device."""

import logging
import time
from collections.abc import Iterable, Sequence

import msgspec

from edgeagent.advice import switches
from edgeagent.advice.outlook import Outlook
from edgeagent.config.schema import Config
from edgeagent.config.timezone import use_timezone
from edgeagent.daemon.broker.link import Link
from edgeagent.daemon.process.logs import Trouble
from edgeagent.daemon.publishing.outbox import Outbox
from edgeagent.daemon.roster import Roster, Served
from edgeagent.forecast.message import Forecast
from edgeagent.outlets.mqtt import payloads, topics
from edgeagent.outlets.mqtt.adviser import AdviceTopics, Retained
from edgeagent.station.series.health import Health, Notice, Problem
from edgeagent.store.reader import SavedStatus
from edgeagent.store.writer import Writer
from edgeagent.words import problems
from edgeagent.words.language import speaking, use_language

_COUNT_SECONDS = 5.0
_CANNOT_SAVE = Notice.of("cannot_save", None)

_log = logging.getLogger(__name__)


class Publisher:
    """It stages messages in the outbox, and `release` hands them to the link."""

    def __init__(
        self,
        config: Config,
        link: Link,
        outbox: Outbox,
        store: Writer,
        roster: Roster,
        disk: Trouble,
        advice: AdviceTopics,
    ) -> None:
        """While `disk` is in trouble, each station's health says so."""
        self._config, self._link, self._store, self._roster = config, link, store, roster
        self._disk, self._advice = disk, advice
        discovery = config.home_assistant
        self._prefixes = config.prefix, discovery.prefix if discovery.discovery else None
        self._earlier = store.fact("prefix") or config.prefix, store.fact("discovery_prefix") or None
        self.outbox, self.outlooks = outbox, advice.outlooks
        self.ventilations = advice.rooms.ventilations
        self.forecasts = 0

    def introduce(self, served: Served, status: SavedStatus | None) -> None:
        """Take note of a restored station. With a `status`, the broker has had its latest forecast."""
        id, published = served.station.id, status is not None
        for topic in set(topics.retained(*self._earlier, id)) - set(topics.retained(*self._prefixes, id)):
            self.outbox.stage(topic, b"", keep=True)
        self._announce_later(id, with_forecast=not published or self._earlier != self._prefixes)
        health = served.health = self._health(served)
        if health.state != "ok":
            _log.warning("station %s: %s: %s", id, health.state, problems.line(health.reason))
        self._advice.update_sensor(id, health.condition)
        if forecast := served.station.forecast:
            if status and (said := msgspec.json.decode(status.outlook, type=Outlook | None)):
                self.outlooks[id] = said
            self._advice.update(forecast.given(health.sensor_state))
        elif not published:  # all its hours may have been deleted
            for place in (topics.forecast, topics.alert, topics.outlook, topics.ventilation):
                self.outbox.stage(place(self._config.prefix, id), b"", keep=True)
        for room in self._advice.rooms.behind(id):
            if room in self._roster:
                self._announce_later(room, with_forecast=False)

    def record_prefixes(self) -> None:
        """Call once every station is introduced, and its topics under earlier prefixes are cleared."""
        self._store.put_fact("prefix", self._prefixes[0])
        self._store.put_fact("discovery_prefix", self._prefixes[1] or "")

    def publish(self, served: Served, forecasts: Sequence[Forecast]) -> None:
        """Stage a station's health, and then each of its new forecasts with the advice that follows."""
        id, health = served.station.id, self._check_health(served)
        if id in self._roster.to_announce:  # it would send the forecast a second time
            self._roster.to_announce[id] = False
        for forecast in forecasts:
            self.forecasts += 1
            self.outbox.needs_save |= not forecast.provisional
            self.outbox.stage(topics.forecast(self._config.prefix, id), forecast.encode())
            self._advise(self._advice.update(forecast.given(health.sensor_state)))

    def use_timezone(self, name: str) -> None:
        """Make a zone the local one, and give the outlooks in it. Raises ValueError for an unknown one."""
        use_timezone(name)
        self._advise(self._advice.reword())

    def use_language(self, code: str) -> None:
        """Make a language the owner's, and send the retained sentences again in it."""
        use_language(code)
        self.announce_all()

    def doubt_all(self) -> None:
        self._roster.doubted.update(self._roster)

    def check_doubted(self) -> None:
        """Stage what has changed of the stations' health, and the advice that this changes."""
        for served in [self._roster[id] for id in self._roster.doubted]:
            before, forecast = served.health, served.station.forecast
            health = self._check_health(served)
            if forecast and before and before.state != health.state:
                self._advise(self._advice.update(forecast.given(health.sensor_state)))

    def reconsider(self, station: str) -> None:
        """Let a station's next advice owe nothing to the last, which rested on readings that were wrong."""
        self._advice.forget(station)

    def retract(self, station: str) -> None:
        """Clear a station's retained topics, which also removes its Home Assistant device."""
        self._advise(self._advice.forget(station))
        for topic in {t for both in (self._earlier, self._prefixes) for t in topics.retained(*both, station)}:
            self.outbox.stage(topic, b"", keep=True)

    def greet(self) -> None:
        """The link has connected, to a broker that may have forgotten everything."""
        self.outbox.drop_superseded()
        self.announce_all(with_forecasts=not self._link.resumed)

    def announce_all(self, *, with_forecasts: bool = False) -> None:
        """Send the stations' retained messages again, a few at a time."""
        for id in self._roster:
            self._announce_later(id, with_forecast=with_forecasts)

    def put_memory(self) -> None:
        """Have the next save hold what keeps the advice from flapping."""
        if (memory := self._advice.switches.take_memory()) is not None:
            self._store.put_fact(switches.FACT, memory)

    def release(self) -> None:
        """Call only once everything that the outbox waits for is saved, or cannot be."""
        if not self.outbox.release():
            self.announce_all()
        waiting = self._roster.to_announce
        while waiting and self._link.ready and not self.outbox.congested:
            id = next(iter(waiting))
            self._announce(self._roster[id], waiting.pop(id))

    def _check_health(self, served: Served) -> Health:
        """Stage what has changed of a station's health, and of its rooms. Counts alone may have to wait."""
        id, health, before = served.station.id, self._health(served), served.health
        self._roster.doubted.discard(id)
        self._advise(self._advice.update_sensor(id, health.condition))
        if health == before:
            return health
        elapsed = time.monotonic()
        if before is None or health.state != before.state:
            self.outbox.needs_save = True
            if health.state != "ok":
                _log.warning("station %s: %s: %s", id, health.state, problems.line(health.reason))
            elif before:
                _log.info("station %s is ok again", id)
        elif _gist(health) == _gist(before) and elapsed - served.health_at < _COUNT_SECONDS:
            self._roster.doubted.add(id)
            return health
        if before and health.doubted and not before.doubted:
            self.outbox.needs_save = True
            _log.warning("station %s: %s", id, problems.line(health.warnings[0].problem))
        served.health, served.health_at = health, elapsed
        self.outbox.stage(*self._health_message(id, health))
        return health

    def _advise(self, messages: Iterable[Retained]) -> None:
        for topic, payload in messages:
            self.outbox.stage(topic, payload)
        self.outbox.needs_save |= self._advice.switches.changed

    def _announce_later(self, id: str, *, with_forecast: bool) -> None:
        """A lossless outbox has brought each forecast to the broker, and publishes it only once."""
        waiting = self._roster.to_announce
        waiting[id] = with_forecast or not self.outbox.lossless or waiting.get(id, False)

    def _announce(self, served: Served, with_forecast: bool) -> None:
        prefix, id, forecast = self._config.prefix, served.station.id, served.station.forecast
        served.health = self._health(served)
        self._link.publish(*self._health_message(id, served.health))
        if forecast and with_forecast:
            self._link.publish(topics.forecast(prefix, id), forecast.encode())
        for topic, payload in self._advice.retained(id):
            self._link.publish(topic, payload)

    def _health_message(self, id: str, health: Health) -> Retained:
        with speaking():
            return topics.health(self._config.prefix, id), msgspec.json.encode(payloads.health(health))

    def _health(self, served: Served) -> Health:
        health = served.station.health()
        return health.warned(_CANNOT_SAVE) if self._disk.text else health


def _gist(health: Health) -> tuple[set[str], Problem | None]:
    """What is published at once. The values in a warning may wait like the counts."""
    return {warning.code for warning in health.warnings}, None if health.state == "ok" else health.reason
