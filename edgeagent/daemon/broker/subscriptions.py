"""Which deliveries are a sensor's message: not our own output, and not a second copy."""

import functools
import re

from edgeagent.config.schema import Config
from edgeagent.daemon.broker.inbox import Message
from edgeagent.outlets.mqtt import topics
from edgeagent.sources.sensors.topic_filters import pattern

_REMEMBERED_TOPICS = 8192
_COPY_SECONDS = 1.0


class Subscriptions:
    """On MQTT 5 a broker may send one copy for each matching filter, one right after the other."""

    def __init__(self, config: Config) -> None:
        self._filters = [pattern(text) for text in config.filters()]
        # Not all that is under the prefix: sensors may share it, as they do `sensors` or `home`.
        own = [
            topics.agent_status(config.prefix, "+"),
            topics.agent_probe(config.prefix, "+"),
            topics.weather(config.prefix, "#"),
            *topics.retained(config.prefix, None, "+"),
        ]
        devices = f"{re.escape(topics.devices(config.home_assistant.prefix))}/edgeagent.*"
        self._own = re.compile("|".join([devices, *(pattern(text).pattern for text in own)]))
        self._matches = functools.lru_cache(_REMEMBERED_TOPICS)(self._count_matches)
        self._last: tuple[str, bytes] | None = None
        self._copies_left = 0
        self._copies_until = 0.0

    def wanted(self, message: Message, elapsed: float) -> bool:
        """Ask once for each delivery, in order. `elapsed` is monotonic seconds."""
        matches = self._matches(message.topic)
        if matches <= 1:
            return matches == 1
        if self._copies_left and elapsed < self._copies_until and message[:2] == self._last:
            self._copies_left -= 1
            return False
        self._last, self._copies_left, self._copies_until = message[:2], matches - 1, elapsed + _COPY_SECONDS
        return True

    def _count_matches(self, topic: str) -> int:
        if self._own.fullmatch(topic):
            return 0
        return sum(bool(one.fullmatch(topic)) for one in self._filters)
