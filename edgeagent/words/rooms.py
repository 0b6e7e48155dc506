"""The sentences on a room: whether to air it, and how well it is protected."""

from edgeagent.advice.ventilation import Advice, Ventilation
from edgeagent.remarks import Remark
from edgeagent.words.wording import fill

HEADINGS: dict[Advice, str] = {
    "open": "Open",
    "open_briefly": "Air briefly",
    "keep_closed": "Keep closed",
    "unknown": "No advice",
}

_FRAMES: dict[Advice, tuple[str, str]] = {
    "open": ("Open the windows: {reason}.", "Open the windows: {need}, and {reason}."),
    "open_briefly": ("Air for a few minutes: {reason}.", "Air for a few minutes: {need}, but {reason}."),
    "keep_closed": ("Keep the windows closed: {reason}.", "Keep the windows closed: {need}, but {reason}."),
    "unknown": ("{reason}.", "{reason}."),
}
"""Without a need of the room's, and with one."""

_CLAUSES = {
    # What the room needs.
    "stuffy": "CO₂ is at {co2} ppm",
    "smoky": "PM2.5 inside is at {inside} µg/m³",
    # What speaks for airing.
    "clean": "the air outside is clean (PM2.5 {outside} µg/m³)",
    "cleaner": "the air outside is cleaner (PM2.5 {outside} µg/m³ outside, {inside} inside)",
    "good_enough": "the air outside is good enough ({pollutant} {level} µg/m³)",
    "bad_but_worse_inside": "the air outside is bad, but inside it is worse "
    "({pollutant} {level} µg/m³ outside, PM2.5 {inside} inside)",
    "nearly_bad_but_worse_inside": "the air outside is still close to bad, but inside it is worse "
    "({pollutant} {level} µg/m³ outside, PM2.5 {inside} inside)",
    # What speaks against it.
    "bad": "the air outside is bad ({pollutant} {level} µg/m³)",
    "nearly_bad": "the air outside is still close to bad ({pollutant} {level} µg/m³)",
    "not_cleaner": "the air outside is not clearly cleaner (PM2.5 {outside} µg/m³ outside, {inside} inside)",
    "polluted": "the air outside is somewhat polluted (PM2.5 {outside} µg/m³)",
    "maybe_hazardous": "either the air outside is hazardous, or its sensor is faulty",
    "fog": "PM10 outside reads {level} µg/m³, which may be only fog",
    "damp": "the air outside would make the room damp "
    "(its dew point is {dew_point} °C, and the room is at {temperature} °C)",
    "frost": "it is too cold outside to leave the windows open ({temperature} °C)",
    # Why there is no advice.
    "inside_unknown": "The air inside is not known",
    "outside_unknown": "The air outside is not known",
}
_SHUT_IN_SMOKE = "Stop any source and filter the air, or go somewhere cleaner. If there is a fire, get out."

_PROTECTION = {
    "share": "Over the last day, the room had about {share} of the PM2.5 outside.",
    "share_and_usual": "Over the last day, the room had about {share} of the PM2.5 outside, "
    "against its usual {usual}.",
    "weaker": "The room is less protected than usual: over the last day it had about {share} of the PM2.5 "
    "outside, against its usual {usual}, so check the purifier and the windows.",
    "too_clean": "Over the last day, the air outside was too clean to tell how well the room is protected.",
    "too_few_hours": "Too few hours of the last day were measured to tell how well the room is protected.",
}


def airing(value: Ventilation) -> str:
    need = value.need and _clause(value.need)
    sentence = _FRAMES[value.advice][bool(need)].format(need=need, reason=_clause(value.reason))
    if value.advice == "keep_closed" and value.need and value.need.code == "smoky":
        return f"{sentence} {_SHUT_IN_SMOKE}"
    return sentence


def protection(summary: Remark) -> str:
    return fill(_PROTECTION[summary.code], summary.values)


def _clause(remark: Remark) -> str:
    return fill(_CLAUSES[remark.code], remark.values)
