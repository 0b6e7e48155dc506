"""Units that a message states apart from its keys, as in `temp_unit` or `"units": "imperial"`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from edgeagent.readings import QUANTITIES
from edgeagent.sources.sensors.fields import FREE_FORM, Field, Keys
from edgeagent.sources.sensors.names import MAX_NAME_LENGTH
from edgeagent.sources.sensors.payload import Object, as_objects
from edgeagent.sources.sensors.units import FAHRENHEIT_MARKS, INDEX, POLLUTANTS, conversion

_UNIT_KEY = re.compile(r"(.*?)[ _.-]?units?(?:_?system|_?of_?measurement)?", re.IGNORECASE)
_IMPERIAL = {"temperature": "°F", "wind_speed": "mph", "rain": "in"}
# The numbers are WeeWX's `usUnits`.
_SYSTEMS = {
    "imperial": _IMPERIAL,
    "us": _IMPERIAL,
    "1": _IMPERIAL | {"pressure": "inHg"},
    "16": {"wind_speed": "km/h", "rain": "cm"},
}


def keys_for(message: Object, keys: Keys, described: Mapping[str, Field | None] = {}) -> Keys:
    """Free-form `keys` in the units that the message states, and with those that are `described`."""
    units = dict(stated_units(message))
    return keys.extended(tuple(described.items()), tuple(units.items())) if units or described else keys


def stated_units(message: Object) -> Iterator[tuple[str, str]]:
    """The quantities whose unit a message gives apart from their keys, each with that unit."""
    for key, value in message.items():
        if key in FAHRENHEIT_MARKS:
            yield "temperature", "°F"
        elif "nit" in key and len(key) <= MAX_NAME_LENGTH and (told := _UNIT_KEY.fullmatch(key)):
            for name, unit in islice(value.items(), 32) if type(value) is dict else [(told[1], value)]:
                yield from _units_named(name, unit)
        elif type(value) is dict or type(value) is list:
            for inner in as_objects(value[:1] if type(value) is list else [value]):
                if "value" not in inner and "measurementValue" not in inner:  # whose unit is its own alone
                    yield from stated_units(inner)


def _units_named(name: str, sent: Any) -> Iterable[tuple[str, str]]:
    """What `<name>_unit` says. Without a name, a unit is that of each quantity that can have it."""
    unit = str(sent)[:MAX_NAME_LENGTH]
    if name == "us" or (not name and unit.isalpha() and unit.lower() in _SYSTEMS):
        return _SYSTEMS.get(unit.lower().removesuffix(".0"), {}).items()
    if type(sent) is not str or unit in ("", "%"):
        return []
    if name:
        return [(known.quantity, unit)] if (known := FREE_FORM[name]) else []
    fitting = POLLUTANTS if INDEX.search(unit) else [each for each in QUANTITIES if conversion(each, unit)]
    return [(quantity, unit) for quantity in fitting]
