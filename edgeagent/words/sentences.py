"""The sentence of each remark on the air: the outlook, the glance, and what the weather does."""

from collections.abc import Sequence
from functools import reduce

from edgeagent.advice.levels import Level
from edgeagent.advice.weather import Influence
from edgeagent.remarks import Remark
from edgeagent.words.wording import fill

LEVELS: dict[Level, str] = {
    "bad": "Bad air",
    "warning": "Warning",
    "watch": "Watch",
    "unknown": "Air unknown",
    "clear": "Clear",
}

_OUTLOOK = {
    "band_now": "{band} now.",
    "band_then": "{band} at {heard}.",
    "nothing_in_sight": "No bad air is in sight.",
    "possible": "Bad air is possible from {start} to {end}.",
    "possible_without_end": "Bad air is possible from {start} on.",
    "likely": "Bad air is likely from {start} to {end}.",
    "likely_without_end": "Bad air is likely from {start} on.",
    "bad_now": "Bad air now.",
    "bad_then": "Bad air at {heard}.",
    "easing": "It should ease by {end}.",
    "bad_now_without_end": "Bad air now, with no end in sight.",
    "bad_then_without_end": "Bad air at {heard}, with no end in sight.",
    "just_turned_bad": "Bad air by the latest reading. The forecast follows if that lasts.",
    "just_after_bad": "{band} by the latest reading, just after bad air.",
    "smoke": "Bad air, and the sensor is at its limit: either the air is hazardous, or the sensor is faulty.",
    "at_limit": "The sensor is at its limit: either the air is hazardous, or the sensor is faulty.",
    "no_broker": "No outlook: the agent has been cut off from its broker.",
    "doubted": "No outlook to rely on: this sensor disagrees with others.",
    "not_working": "No outlook: the sensor is not working.",
    "no_outlook_yet": "No outlook yet.",
}

_WEATHER = {
    "little": "The weather makes little difference to this forecast.",
    "raises": "The weather raises the forecast by up to {change} µg/m³ from {start} to {end}.",
    "lowers": "The weather lowers the forecast by up to {change} µg/m³ from {start} to {end}.",
}
_WEATHER_WITH_CAUSES = {
    "raises": "The weather raises the forecast by up to {change} µg/m³ from {start} to {end}, with {causes}.",
    "lowers": "The weather lowers the forecast by up to {change} µg/m³ from {start} to {end}, with {causes}.",
}
_CAUSES = {
    "calm": "little wind ({wind} m/s)",
    "windy": "more wind ({wind} m/s)",
    "rain": "rain ({rain} mm)",
    "trapped": "air trapped near the ground",
    "mixing": "air that mixes well",
    "polluted_region": "more pollution across the region",
    "clean_region": "less pollution across the region",
}
_AND = "{first} and {second}"


def summary(remarks: Sequence[Remark] | str) -> str:
    """Of an outlook or a glance."""
    if isinstance(remarks, str):
        return remarks
    return " ".join(fill(_OUTLOOK[each.code], each.values) for each in remarks)


def weather(influence: Influence) -> str:
    effect, causes = influence
    if not causes:
        return fill(_WEATHER[effect.code], effect.values)
    named = (fill(_CAUSES[cause.code], cause.values) for cause in causes)
    listed = reduce(lambda first, second: _AND.format(first=first, second=second), named)
    return fill(_WEATHER_WITH_CAUSES[effect.code], effect.values | {"causes": listed})
