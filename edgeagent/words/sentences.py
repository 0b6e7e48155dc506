"""The sentence of each remark on the air: the outlook, the glance, and what the weather does."""

from collections.abc import Mapping, Sequence
from functools import reduce

from edgeagent.advice.levels import Level
from edgeagent.advice.outlook import Outlook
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

_PRESENT = {
    "band_now": "{band} now.",
    "band_then": "{band} at {heard}.",
    "pm10_now": "{band} now, because of dust (PM10).",
    "pm10_then": "{band} at {heard}, because of dust (PM10).",
    "o3_now": "{band} now, because of ozone.",
    "o3_then": "{band} at {heard}, because of ozone.",
    "no2_now": "{band} now, because of nitrogen dioxide.",
    "no2_then": "{band} at {heard}, because of nitrogen dioxide.",
    "over_now": "Bad air now: over the limit of {limit} µg/m³.",
    "over_then": "Bad air at {heard}: over the limit of {limit} µg/m³.",
    "fog": "PM10 reads high, which is probably fog.",
    "just_turned_bad": "That is by the latest reading, and the forecast follows if it lasts.",
    "just_after_bad": "That is by the latest reading, just after bad air.",
}
_AHEAD = {
    "nothing_in_sight": "No bad air is in sight.",
    "may_worsen": "It may get worse.",
    "possible": "Bad air is possible between {start} and {end}.",
    "possible_by": "Bad air is possible between now and {end}.",
    "possible_from": "Bad air is possible from {start} on.",
    "possible_any_time": "Bad air is possible at any time.",
    "likely": "Bad air is likely between {start} and {end}.",
    "likely_by": "Bad air is likely between now and {end}.",
    "likely_from": "Bad air is likely from {start} on.",
    "likely_any_time": "Bad air is likely at any time.",
    "returns": "More may follow.",
    "worse": "It is likely to worsen to {to} between {start} and {end}.",
    "worse_by": "It is likely to worsen to {to} between now and {end}.",
    "ends": "The bad air should be over by {end}.",
    "ends_for_a_while": "The bad air should be over by {end}, but may return.",
    "eases": "It should fall below {below} µg/m³ by {end}.",
    "eases_for_a_while": "It should fall below {below} µg/m³ by {end}, but may rise again.",
    "least_bad": "By day it should be least bad from {start} to {end}.",
    "may_ease": "It may ease, but it is too early to say when.",
    "no_relief": "No clear relief is in sight.",
    "far_above_usual": "That is far above the usual here, so its end cannot be foreseen.",
    "announced": "{model} expects smoke or haze of up to {peak} µg/m³ from {start}.",
    "announced_soon": "{model} expects smoke or haze of up to {peak} µg/m³.",
}
_REGIONAL_MODELS = {"open-meteo": "The regional model CAMS"}
_REGIONAL_MODEL = "The weather forecast's regional model"
_UNKNOWN = {
    "smoke": "Bad air, and the sensor is at its limit: either the air is hazardous, or the sensor is faulty.",
    "at_limit": "The sensor is at its limit: either the air is hazardous, or the sensor is faulty.",
    "no_broker": "No outlook: the agent has been cut off from its broker.",
    "doubted": "No outlook to rely on: this sensor disagrees with others.",
    "gas_alone": "PM2.5 is not known.",
    "not_working": "No outlook: the sensor is not working.",
    "no_outlook_yet": "No outlook yet.",
}
_OUTLOOK = _PRESENT | _AHEAD | _UNKNOWN

# By caution, after the US EPA's Air Quality Guide for Particle Pollution.
_ADVICE = {
    "everyone": (
        "It is fine to be outdoors for now.",
        "It is fine to be outdoors for now, but anyone who coughs or wheezes should ease off.",
        "Children, older people and those with asthma or heart disease should go easy outdoors.",
        "Children, older people and those with asthma or heart disease should avoid long or hard effort "
        "outdoors, and others should go easy.",
        "Children, older people and those with asthma or heart disease should stay in clean indoor air, and "
        "others should avoid long or hard effort outdoors.",
        "Everyone should stay in clean indoor air, and children, older people and those with asthma or heart "
        "disease should rest.",
    ),
    "sensitive": (
        "It is fine to be outdoors for now.",
        "It is fine to be outdoors for now, but ease off at a cough or a wheeze.",
        "Take more breaks outdoors, go easy, and have asthma medicine at hand.",
        "Keep any time outdoors short and gentle, and have asthma medicine at hand.",
        "Stay in clean indoor air, and have asthma medicine at hand.",
        "Stay in clean indoor air and rest, and have asthma medicine at hand.",
    ),
    "room": (
        "The air in this room needs no action.",
        "The air in this room needs no action, unless someone coughs or wheezes.",
        "Stop any smoke or fumes in this room, and run a purifier if you have one.",
        "Stop any smoke or fumes, run a purifier, and move children and anyone with asthma to cleaner air.",
        "Move everyone to cleaner air, stop any smoke or fumes, and run a purifier.",
        "Leave this room for cleaner air, and make sure that nothing is burning.",
    ),
}

_WEATHER = {
    "no_weather": "No weather forecast is in use, so a change in the weather is not foreseen.",
    "distrusted": "The weather forecast has been a poor guide to this air lately, so it counts for little.",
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
    return " ".join(fill(_OUTLOOK[each.code], _with_model(each.values)) for each in remarks)


def advice(outlook: Outlook) -> str | None:
    """One line on what to do."""
    return None if outlook.caution is None else _ADVICE[outlook.advice_for][outlook.caution]


def _with_model(values: Mapping[str, float | str]) -> dict[str, float | str]:
    return {**values, "model": _REGIONAL_MODELS.get(str(values.get("source")), _REGIONAL_MODEL)}


def weather(influence: Influence) -> str:
    effect, causes = influence
    if not causes:
        return fill(_WEATHER[effect.code], effect.values)
    named = (fill(_CAUSES[cause.code], cause.values) for cause in causes)
    listed = reduce(lambda first, second: _AND.format(first=first, second=second), named)
    return fill(_WEATHER_WITH_CAUSES[effect.code], effect.values | {"causes": listed})
