"""What is wrong with a sensor, and what to do about it."""

from typing import NamedTuple

from edgeagent.sources.wording import Note
from edgeagent.station.series.health import Health, Problem
from edgeagent.words.wording import fill

_SWITCH_ON = "check that it is switched on, and its cable"
_CHECK_FAN = "check its fan and its inlet"
_LOOK_FOR_SOURCE = "look for a source beside it, else clean or replace it"

_PROBLEMS = {
    # No PM2.5 comes.
    "silent": ("the sensor is silent", "check its power and its network"),
    "never_heard": ("no PM2.5 has arrived yet", "check the sensor's topic with `edgeagent discover`"),
    "offline": ("the sensor is offline or switched off, as its own messages say", "switch it on"),
    "no_pm25": ("the device sends other values, but no PM2.5", "check its particle sensor's cable"),
    "lagging": ("the sensor's newest reading was hours old when it came", "check its clock and its network"),
    # What comes is refused.
    "sentinel": ("the sensor sends an invalid value for PM2.5, an error code such as -1", _SWITCH_ON),
    "not_a_number": ("the sensor sends an invalid value for PM2.5, not a number", _SWITCH_ON),
    "out_of_range": (
        "the sensor sends an invalid value for PM2.5, out of range",
        "check its unit and its cable",
    ),
    "above_range": (
        "the sensor sends an invalid value for PM2.5, above its range, "
        "so either the air is hazardous or the sensor is faulty",
        "keep the windows closed, and check its inlet and its unit",
    ),
    "malformed": ("the sensor's messages are malformed, such as broken JSON", "see why in the agent's log"),
    "too_large": ("the sensor's messages are too large", "raise limits.payload_bytes"),
    "too_deep": ("the sensor's messages are nested too deeply", "raise limits.nesting"),
    "too_late": ("the sensor's readings are stamped over 7 hours ago", "set its clock"),
    "no_time": ("the sensor's readings have no time, which the replay clock needs", "add one"),
    # Its own message shows a fault.
    "dead_channel": ("Laser channel {channel} has failed or is dirty, so only the other one is used.", ""),
    "flat_battery": ("The sensor's battery is flat, so it sends 1000 in place of PM2.5", "charge it."),
    "place_swapped": (
        "the device's latitude {latitude} and longitude {longitude} look swapped, "
        "since a latitude is from -90 to 90",
        "exchange them",
    ),
    "place_impossible": (
        "the device's latitude {latitude} and longitude {longitude} are impossible",
        "give degrees, a latitude from -90 to 90 and a longitude from -180 to 180",
    ),
    # The values are in doubt.
    "pinned": (
        "PM2.5 is pinned at {pm25}, the sensor's limit, "
        "so either the air is hazardous or the sensor is faulty",
        "keep the windows closed, and check its inlet",
    ),
    "smoke": ("the air was bad on the way to that limit, or is bad nearby", "take it for smoke"),
    "frozen": ("PM2.5 is frozen at {pm25}", "restart the sensor"),
    "near_zero": ("PM2.5 has stayed near zero for days", "unless the air is filtered, check the inlet"),
    "humidity_stuck": ("humidity is stuck at {humidity}% and is left out", "dry or replace its sensor"),
    "fog": ("humidity is over 90%, and fog can read as PM2.5", "doubt high values until it lifts"),
    # Others speak against it.
    "flat": ("the sensor has stayed near {pm25} µg/m³ since {day}, whatever its neighbours read", _CHECK_FAN),
    "astray": (
        "the sensor has not followed its neighbours' ups and downs since {day}",
        "check or replace it",
    ),
    "above": ("the sensor has read about {excess} µg/m³ above its neighbours since {day}", _LOOK_FOR_SOURCE),
    "multiple": ("the sensor has read about {factor} times its neighbours since {day}", _LOOK_FOR_SOURCE),
    "below": ("the sensor has read about {percent}% of its neighbours since {day}", _CHECK_FAN),
    "devices_apart": (
        "its devices disagree, since {lower} reads about {low} and {higher} reads about {high} µg/m³",
        "check both, and keep the right one",
    ),
    "bad_reference": (
        "its reference is stuck, at zero, or implausibly far from it, so the calibration learns nothing",
        "check the monitor, its unit and this sensor",
    ),
    # The fault is the agent's own.
    "no_broker": (
        "no readings can come, since the agent has been cut off from its broker",
        "see the agent's log",
    ),
    "clock_behind": (
        "this machine's clock is behind the history, which runs until {until}, "
        "and stored hours are not overwritten",
        "set the clock, or delete the hours with a wrong date by `edgeagent remove STATION --from TIME`",
    ),
    "cannot_save": ("the agent cannot save to its disk", "see its log"),
}
"""By code: what is wrong, and what to do."""

_LINE = "{what}: {remedy}"


class Trouble(NamedTuple):
    """A problem as the page puts it, in two sentences."""

    what: str
    remedy: str
    since: str | None


def line(problem: Problem | Note | None) -> str:
    """As a payload, the log and the terminal put it. Empty where there is none."""
    if problem is None:
        return ""
    if isinstance(problem, Note):
        return problem.sentence()
    what, remedy = _clauses(problem)
    return _LINE.format(what=what, remedy=remedy) if remedy else what


def troubles(health: Health) -> list[Trouble]:
    """Empty for a sound sensor."""
    found = [(health.reason, health.since)] if health.reason else []
    found += [(each.problem, each.since) for each in health.warnings if each.problem != health.reason]
    worded = ((*_clauses(problem), since) for problem, since in found)
    return [Trouble(_sentence(what), _sentence(remedy), since) for what, remedy, since in worded]


def _clauses(problem: Problem) -> tuple[str, str]:
    if isinstance(problem, str):
        return problem, ""
    what, remedy = _PROBLEMS[problem.code]
    return fill(what, problem.values), remedy


def _sentence(clause: str) -> str:
    """Backticks mark a command in the terminal."""
    plain = clause.replace("`", "").rstrip(".")
    return plain and f"{plain[0].upper()}{plain[1:]}."
