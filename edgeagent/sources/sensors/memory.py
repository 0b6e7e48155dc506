"""What the decoder remembers between messages. All of it is bounded, and none of it must last."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, TypeVar

from edgeagent.sources.sensors.fields import Field

MAX_REMEMBERED = 8192
"""Entries in each table; the one written longest ago makes room."""
PATIENCE = 30
"""Messages from a second-best topic, with none from the best, after which the best counts as gone."""
_MAX_MASKS = 8

Key = TypeVar("Key")
Value = TypeVar("Value")


class Recent(OrderedDict[Key, Value]):
    """A table of the entries written most recently."""

    def put(self, key: Key, value: Value) -> None:
        self[key] = value
        self.move_to_end(key)
        if len(self) > MAX_REMEMBERED:
            self.popitem(last=False)


class Memory:
    """The state that firmware profiles share."""

    def __init__(self) -> None:
        self.metadata: Recent[tuple[str, str], str] = Recent()
        """By state topic and attribute: what Home Assistant says of a sensor."""
        self.keys: Recent[str, dict[str, Field | None]] = Recent()
        """By state topic: the JSON keys that Home Assistant is told to read otherwise than by their names."""
        self.devices: Recent[tuple[Hashable, ...], Any] = Recent()
        """By firmware, network and station: whatever that device's profile needs of its earlier messages."""
        self._masks: set[tuple[bool, ...]] = set()
        self._best: Recent[Hashable, tuple[tuple[int, str], int]] = Recent()

    def describe(self, topic: str, keys: dict[str, Field | None]) -> None:
        """Fill `keys`. A topic may have wildcards, to match whichever gateway hears the sensor."""
        self.keys.put(topic, keys)
        if "+" in topic and len(self._masks) < _MAX_MASKS:
            self._masks.add(tuple(level == "+" for level in topic.split("/")))

    def keys_on(self, topic: str) -> dict[str, Field | None]:
        if not self._masks:
            return self.keys.get(topic, {})
        levels = topic.split("/")
        masks = (mask for mask in self._masks if len(mask) == len(levels))
        masked = (
            "/".join("+" if wild else own for wild, own in zip(mask, levels, strict=True)) for mask in masks
        )
        return self.keys.get(topic) or next(filter(None, map(self.keys.get, masked)), {})

    def prefers(self, series: Hashable, rank: tuple[int, str]) -> bool:
        """Whether a topic of this rank is the best (lowest) of those that still deliver `series`."""
        best, waited = self._best.get(series, (rank, 0))
        preferred = rank <= best or waited >= PATIENCE
        self._best.put(series, (rank, 0) if preferred else (best, waited + 1))
        return preferred
