"""The sentences on a room: whether to air it, and how well it is protected."""

from edgeagent.advice.ventilation import Advice, Ventilation
from edgeagent.remarks import Remark
from edgeagent.words.language import N_, joined, tr
from edgeagent.words.wording import fill

HEADINGS: dict[Advice, str] = {
    "open": N_("Open"),
    "open_briefly": N_("Air briefly"),
    "keep_closed": N_("Keep closed"),
    "unknown": N_("No advice"),
}

_FRAMES: dict[Advice, tuple[str, str]] = {
    "open": (N_("Open the windows: {reason}."), N_("Open the windows: {need}, and {reason}.")),
    "open_briefly": (
        N_("Air for a few minutes: {reason}."),
        N_("Air for a few minutes: {need}, but {reason}."),
    ),
    "keep_closed": (
        N_("Keep the windows closed: {reason}."),
        N_("Keep the windows closed: {need}, but {reason}."),
    ),
    "unknown": (N_("{reason}."),) * 2,
}
"""Without a need of the room's, and with one."""

_CLAUSES = {
    # What the room needs.
    "stuffy": N_("CO₂ is at {co2} ppm"),
    "smoky": N_("PM2.5 inside is at {inside} µg/m³"),
    # What speaks for airing.
    "clean": N_("the air outside is clean (PM2.5 {outside} µg/m³)"),
    "cleaner": N_("the air outside is cleaner (PM2.5 {outside} µg/m³ outside, {inside} inside)"),
    "good_enough": N_("the air outside is good enough ({pollutant} {level} µg/m³)"),
    "bad_but_worse_inside": N_(
        "the air outside is bad, but inside it is worse "
        "({pollutant} {level} µg/m³ outside, PM2.5 {inside} inside)"
    ),
    "nearly_bad_but_worse_inside": N_(
        "the air outside is still close to bad, but inside it is worse "
        "({pollutant} {level} µg/m³ outside, PM2.5 {inside} inside)"
    ),
    # What speaks against it.
    "bad": N_("the air outside is bad ({pollutant} {level} µg/m³)"),
    "nearly_bad": N_("the air outside is still close to bad ({pollutant} {level} µg/m³)"),
    "not_cleaner": N_(
        "the air outside is not clearly cleaner (PM2.5 {outside} µg/m³ outside, {inside} inside)"
    ),
    "polluted": N_("the air outside is somewhat polluted (PM2.5 {outside} µg/m³)"),
    "maybe_hazardous": N_("either the air outside is hazardous, or its sensor is faulty"),
    "fog": N_("PM10 outside reads {level} µg/m³, which may be only fog"),
    "damp": N_(
        "the air outside would make the room damp "
        "(its dew point is {dew_point} °C, and the room is at {temperature} °C)"
    ),
    "frost": N_("it is too cold outside to leave the windows open ({temperature} °C)"),
    # Why there is no advice.
    "inside_unknown": N_("The air inside is not known"),
    "outside_unknown": N_("The air outside is not known"),
}
_SHUT_IN_SMOKE = N_(
    "Stop any source and filter the air, or go somewhere cleaner. If there is a fire, get out."
)

_PROTECTION = {
    "share": N_("Over the last day, the room had about {share} of the PM2.5 outside."),
    "share_and_usual": N_(
        "Over the last day, the room had about {share} of the PM2.5 outside, against its usual {usual}."
    ),
    "weaker": N_(
        "The room is less protected than usual: over the last day it had about {share} of the PM2.5 "
        "outside, against its usual {usual}, so check the purifier and the windows."
    ),
    "too_clean": N_(
        "Over the last day, the air outside was too clean to tell how well the room is protected."
    ),
    "too_few_hours": N_(
        "Too few hours of the last day were measured to tell how well the room is protected."
    ),
}


def airing(value: Ventilation) -> str:
    need = value.need and _clause(value.need)
    sentence = tr(_FRAMES[value.advice][bool(need)], need=need, reason=_clause(value.reason))
    if value.advice == "keep_closed" and value.need and value.need.code == "smoky":
        return joined([sentence, tr(_SHUT_IN_SMOKE)])
    return sentence


def protection(summary: Remark) -> str:
    return fill(_PROTECTION[summary.code], summary.values)


def _clause(remark: Remark) -> str:
    return fill(_CLAUSES[remark.code], remark.values)
