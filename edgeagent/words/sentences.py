"""The sentence of each remark on the air: the outlook, the glance, and what the weather does."""

from collections.abc import Mapping, Sequence
from functools import reduce

from edgeagent.advice.levels import Level
from edgeagent.advice.outlook import Outlook
from edgeagent.advice.weather import Influence
from edgeagent.remarks import Remark
from edgeagent.words.language import N_, joined, tr
from edgeagent.words.wording import fill

LEVELS: dict[Level, str] = {
    "bad": N_("Bad air"),
    "warning": N_("Warning"),
    "watch": N_("Watch"),
    "unknown": N_("Air unknown"),
    "clear": N_("Clear"),
}

_PRESENT = {
    "band_now": N_("{band} now."),
    "band_then": N_("{band} at {heard}."),
    "pm10_now": N_("{band} now, because of dust (PM10)."),
    "pm10_then": N_("{band} at {heard}, because of dust (PM10)."),
    "o3_now": N_("{band} now, because of ozone."),
    "o3_then": N_("{band} at {heard}, because of ozone."),
    "no2_now": N_("{band} now, because of nitrogen dioxide."),
    "no2_then": N_("{band} at {heard}, because of nitrogen dioxide."),
    "over_now": N_("Bad air now: over the limit of {limit} µg/m³."),
    "over_then": N_("Bad air at {heard}: over the limit of {limit} µg/m³."),
    "fog": N_("PM10 reads high, which is probably fog."),
    "just_turned_bad": N_("That is by the latest reading, and the forecast follows if it lasts."),
    "just_after_bad": N_("That is by the latest reading, just after bad air."),
}
_AHEAD = {
    "nothing_in_sight": N_("No bad air is in sight."),
    "may_worsen": N_("It may get worse."),
    "possible": N_("Bad air is possible between {start} and {end}."),
    "possible_by": N_("Bad air is possible between now and {end}."),
    "possible_from": N_("Bad air is possible from {start} on."),
    "possible_any_time": N_("Bad air is possible at any time."),
    "likely": N_("Bad air is likely between {start} and {end}."),
    "likely_by": N_("Bad air is likely between now and {end}."),
    "likely_from": N_("Bad air is likely from {start} on."),
    "likely_any_time": N_("Bad air is likely at any time."),
    "returns": N_("More may follow."),
    "worse": N_("It is likely to worsen to {to} between {start} and {end}."),
    "worse_by": N_("It is likely to worsen to {to} between now and {end}."),
    "ends": N_("The bad air should be over by {end}."),
    "ends_for_a_while": N_("The bad air should be over by {end}, but may return."),
    "eases": N_("It should fall below {below} µg/m³ by {end}."),
    "eases_for_a_while": N_("It should fall below {below} µg/m³ by {end}, but may rise again."),
    "least_bad": N_("By day it should be least bad from {start} to {end}."),
    "may_ease": N_("It may ease, but it is too early to say when."),
    "no_relief": N_("No clear relief is in sight."),
    "far_above_usual": N_("That is far above the usual here, so its end cannot be foreseen."),
    "announced": N_("{model} expects smoke or haze of up to {peak} µg/m³ from {start}."),
    "announced_soon": N_("{model} expects smoke or haze of up to {peak} µg/m³."),
}
_REGIONAL_MODELS = {"open-meteo": N_("The regional model CAMS")}
_REGIONAL_MODEL = N_("The weather forecast's regional model")
_UNKNOWN = {
    "smoke": N_(
        "Bad air, and the sensor is at its limit: either the air is hazardous, or the sensor is faulty."
    ),
    "at_limit": N_("The sensor is at its limit: either the air is hazardous, or the sensor is faulty."),
    "no_broker": N_("No outlook: the agent has been cut off from its broker."),
    "doubted": N_("No outlook to rely on: this sensor disagrees with others."),
    "doubtful": N_("No outlook to rely on: this sensor may be faulty."),
    "gas_alone": N_("PM2.5 is not known."),
    "not_working": N_("No outlook: the sensor is not working."),
    "no_outlook_yet": N_("No outlook yet."),
}
_OUTLOOK = _PRESENT | _AHEAD | _UNKNOWN

# By caution, after the US EPA's Air Quality Guide for Particle Pollution.
_ADVICE = {
    "everyone": (
        N_("It is fine to be outdoors for now."),
        N_("It is fine to be outdoors for now, but anyone who coughs or wheezes should ease off."),
        N_("Children, older people and those with asthma or heart disease should go easy outdoors."),
        N_(
            "Children, older people and those with asthma or heart disease should avoid long or hard effort "
            "outdoors, and others should go easy."
        ),
        N_(
            "Children, older people and those with asthma or heart disease should stay in clean indoor air, "
            "and others should avoid long or hard effort outdoors."
        ),
        N_(
            "Everyone should stay in clean indoor air, and children, older people and those "
            "with asthma or heart disease should rest."
        ),
    ),
    "sensitive": (
        N_("It is fine to be outdoors for now."),
        N_("It is fine to be outdoors for now, but ease off at a cough or a wheeze."),
        N_("Take more breaks outdoors, go easy, and have asthma medicine at hand."),
        N_("Keep any time outdoors short and gentle, and have asthma medicine at hand."),
        N_("Stay in clean indoor air, and have asthma medicine at hand."),
        N_("Stay in clean indoor air and rest, and have asthma medicine at hand."),
    ),
    "room": (
        N_("The air in this room needs no action."),
        N_("The air in this room needs no action, unless someone coughs or wheezes."),
        N_("Stop any smoke or fumes in this room, and run a purifier if you have one."),
        N_(
            "Stop any smoke or fumes, run a purifier, and move children and anyone with asthma "
            "to cleaner air."
        ),
        N_("Move everyone to cleaner air, stop any smoke or fumes, and run a purifier."),
        N_("Leave this room for cleaner air, and make sure that nothing is burning."),
    ),
}

_WEATHER = {
    "no_weather": N_("No weather forecast is in use, so a change in the weather is not foreseen."),
    "distrusted": N_(
        "The weather forecast has been a poor guide to this air lately, so it counts for little."
    ),
    "little": N_("The weather makes little difference to this forecast."),
    "raises": N_("The weather raises the forecast by up to {change} µg/m³ from {start} to {end}."),
    "lowers": N_("The weather lowers the forecast by up to {change} µg/m³ from {start} to {end}."),
}
_WEATHER_WITH_CAUSES = {
    "raises": N_(
        "The weather raises the forecast by up to {change} µg/m³ from {start} to {end}, with {causes}."
    ),
    "lowers": N_(
        "The weather lowers the forecast by up to {change} µg/m³ from {start} to {end}, with {causes}."
    ),
}
_CAUSES = {
    "calm": N_("little wind ({wind} m/s)"),
    "windy": N_("more wind ({wind} m/s)"),
    "rain": N_("rain ({rain} mm)"),
    "trapped": N_("air trapped near the ground"),
    "mixing": N_("air that mixes well"),
    "polluted_region": N_("more pollution across the region"),
    "clean_region": N_("less pollution across the region"),
}


def summary(remarks: Sequence[Remark] | str) -> str:
    """The sentences of an outlook or a glance. A text, as earlier releases stored it, is left as it is."""
    if isinstance(remarks, str):
        return remarks
    return joined(fill(_OUTLOOK[each.code], _with_model(each.values)) for each in remarks)


def advice(outlook: Outlook) -> str | None:
    """One line on what to do."""
    return None if outlook.caution is None else tr(_ADVICE[outlook.advice_for][outlook.caution])


def _with_model(values: Mapping[str, float | str]) -> dict[str, float | str]:
    return {**values, "model": tr(_REGIONAL_MODELS.get(str(values.get("source")), _REGIONAL_MODEL))}


def weather(influence: Influence) -> str:
    effect, causes = influence
    if not causes:
        return fill(_WEATHER[effect.code], effect.values)
    named = (fill(_CAUSES[cause.code], cause.values) for cause in causes)
    listed = reduce(lambda first, second: tr("{first} and {second}", first=first, second=second), named)
    return fill(_WEATHER_WITH_CAUSES[effect.code], effect.values | {"causes": listed})
