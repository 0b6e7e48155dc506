"""The sentence of each remark on the air: the outlook, the glance, airing, and what the weather does."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import reduce
from typing import Any

from edgeagent.advice.levels import Level
from edgeagent.advice.weather import Influence
from edgeagent.remarks import Remark
from edgeagent.words.wording import amount, category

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

_AIRING = {
    "clean": "Open the windows: the air outside is clean ({outside} µg/m³ outside, {inside} inside).",
    "cleaner": "Open the windows: the air outside is cleaner ({outside} µg/m³ outside, {inside} inside).",
    "worse_inside": "Air for a few minutes: the air outside is bad, but inside it is worse "
    "({outside} µg/m³ outside, {inside} inside).",
    "stuffy_but_bad": "Air for a few minutes: CO₂ is at {co2} ppm, but the air outside is bad "
    "({outside} µg/m³ outside, {inside} inside).",
    "stuffy_but_not_cleaner": "Air for a few minutes: CO₂ is at {co2} ppm, but the air outside is "
    "not clearly cleaner ({outside} µg/m³ outside, {inside} inside).",
    "bad": "Keep the windows closed: the air outside is bad ({outside} µg/m³ outside, {inside} inside).",
    "not_cleaner": "Keep the windows closed: the air outside is not clearly cleaner "
    "({outside} µg/m³ outside, {inside} inside).",
    "bad_whatever_inside": "Keep the windows closed: the air outside is bad ({outside} µg/m³).",
    "maybe_hazardous": "Keep the windows closed: either the air outside is hazardous, "
    "or its sensor is faulty.",
    "inside_unknown": "The air inside is not known.",
    "outside_unknown": "The air outside is not known.",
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

_PLACEHOLDERS: dict[str, Callable[[Any], str]] = {
    "band": category,
    **dict.fromkeys(("heard", "start", "end"), lambda when: f"{datetime.fromisoformat(when):%a %H:%M}"),
    **dict.fromkeys(("inside", "outside", "co2", "change", "wind", "rain"), amount),
}
"""A placeholder's name says how its value is written."""


def summary(remarks: Sequence[Remark] | str) -> str:
    """Of an outlook or a glance."""
    return remarks if isinstance(remarks, str) else " ".join(_say(_OUTLOOK, each) for each in remarks)


def airing(reason: Remark) -> str:
    return _say(_AIRING, reason)


def weather(influence: Influence) -> str:
    effect, causes = influence
    if not causes:
        return _say(_WEATHER, effect)
    named = (_say(_CAUSES, cause) for cause in causes)
    listed = reduce(lambda first, second: _AND.format(first=first, second=second), named)
    return _say(_WEATHER_WITH_CAUSES, effect, causes=listed)


def _say(sentences: Mapping[str, str], remark: Remark, **worded: str) -> str:
    values = {name: _PLACEHOLDERS[name](value) for name, value in remark.values.items()}
    return sentences[remark.code].format(**values, **worded)
