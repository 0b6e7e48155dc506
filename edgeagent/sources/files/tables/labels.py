"""What the rows of a long table measure, going by columns such as `parameter`, `entity_id` or `_field`."""

import re

import numpy as np

from edgeagent.readings import QUANTITIES
from edgeagent.sources.files.tables.columns import Table
from edgeagent.sources.files.tables.headers import find
from edgeagent.sources.files.tables.meanings import Meaning, key, meaning_of
from edgeagent.sources.sensors.units import conversion

# Home Assistant writes each entity to InfluxDB as one such field, beside others for its attributes.
_PLAIN_FIELDS = {"value", "state", "mean", "meanvalue", ""}
# The US EPA's parameter codes, and the EEA's for PM2.5, which may end an address.
_CODES = {
    "88101": Meaning("pm25"),
    "88502": Meaning("pm25", rank=8),
    "81102": Meaning("pm10"),
    "44201": Meaning("o3"),
    "42602": Meaning("no2"),
    "42401": Meaning("so2"),
    "42101": Meaning("co"),
    "6001": Meaning("pm25"),
}
_CODED = re.compile("param|pollut|species|compo", re.IGNORECASE)


def meaning_in(header: str, label: str) -> Meaning | None:
    """What a label means in the column under `header`."""
    code = _CODES.get(label.strip().rpartition("/")[2]) if _CODED.search(header) else None
    return code or (None if label.replace(".", "").isdigit() else meaning_of(label))


class Labels:
    """Every combination of texts in a table's label columns, and what it means."""

    def __init__(self, table: Table) -> None:
        columns = table.layout.labels
        combinations = table.groups(columns, np.arange(len(table.lines))) if columns else {}
        texts = list(dict.fromkeys(text for labels in combinations for text in labels))
        self._chosen = {
            texts[at]: quantity
            for quantity, wanted in table.options.columns.items()
            if quantity in QUANTITIES and (at := find(texts, wanted)) is not None
        }
        self._headers = table.headers(columns)
        self._has_field = bool(columns) and table.layout.keys[columns[0]] == "field"
        self.meanings = {labels: self._read(labels) for labels in combinations}
        """The text that names the rows, and its meaning if they are to be read."""
        self.naming = {
            columns[labels.index(label)] for labels, (label, meaning) in self.meanings.items() if meaning
        }
        """The columns that name quantities. Another, such as `sensor`, may then name the device."""

    def _read(self, labels: tuple[str, ...]) -> tuple[str, Meaning | None]:
        names = labels
        if self._has_field:
            names = (labels[1:] or labels) if key(labels[0]) in _PLAIN_FIELDS else labels[:1]
        for name in sorted(names, key=self._precedence):
            meaning = self._meaning(self._headers[labels.index(name)], name)
            if meaning:
                # Home Assistant names the InfluxDB measurement after the unit.
                units = (text for text in labels if text and conversion(meaning.quantity, text))
                return name, meaning._replace(unit=meaning.unit or next(units, None))
        return names[0], None

    def _precedence(self, name: str) -> int:
        """A name that the user chose comes first. A chosen unit comes last, as other quantities share it."""
        if name not in self._chosen:
            return 1
        return 2 if conversion("pm25", name) else 0

    def _meaning(self, header: str, name: str) -> Meaning | None:
        meaning = meaning_in(header, name)
        quantity = self._chosen.get(name)
        if quantity is None:
            return None if meaning and meaning.quantity in self._chosen.values() else meaning
        if meaning is None or meaning.quantity != quantity:
            is_entity = name.startswith("sensor.")
            meaning = Meaning(quantity, device=name.removeprefix("sensor.") if is_entity else "")
        return meaning._replace(chosen=True)
