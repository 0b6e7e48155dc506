"""What Home Assistant calls its sensors. The state folder keeps it, for a start while the core is down."""

from collections import Counter
from collections.abc import Container, Iterable

import msgspec

from edgeagent.ids import loose_name

ENTITIES = "home-assistant"
"""The network of the sensors that are read through Home Assistant's API."""
FACT = "labels"


class Label(msgspec.Struct, frozen=True):
    """A stored format: add fields, never change them."""

    title: str | None = None
    area: str | None = None
    aliases: tuple[str, ...] = ()


class Labels:
    """Each sensor's label, by the sensor's name."""

    def __init__(self, saved: str | None = None) -> None:
        self._use(msgspec.json.decode(saved or "{}", type=dict[str, Label]))

    def update(self, labels: dict[str, Label], kept: Container[str]) -> str | None:
        """Use these labels, and keep the old ones of `kept`. Returns the text to save, if any changed."""
        merged = {name: label for name, label in self._labels.items() if name in kept} | labels
        if merged == self._labels:
            return None
        self._use(merged)
        return msgspec.json.encode(merged).decode()

    def called(self, name: str) -> Iterable[str]:
        """The sensors that a device of this name on MQTT may be."""
        return self._aliases.get(loose_name(name), ()) if self._aliases else ()

    def title(self, sensor: str) -> str | None:
        """Its device's name, if that is fit to tell it from the others."""
        title = self._labels.get(sensor, Label()).title
        is_fit = title and self._titles[title] == 1 and len(title) <= 200 and title.isprintable()
        return title if is_fit else None

    def area(self, sensor: str) -> str | None:
        return self._labels.get(sensor, Label()).area

    def _use(self, labels: dict[str, Label]) -> None:
        self._labels = labels
        self._titles = Counter(label.title for label in labels.values())
        self._aliases: dict[str, list[str]] = {}
        for name, label in labels.items():
            for alias in filter(None, set(map(loose_name, label.aliases))):
                self._aliases.setdefault(alias, []).append(name)
