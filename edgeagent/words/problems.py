"""What is wrong with a sensor, and what to do about it."""

from typing import NamedTuple

from edgeagent.sources.wording import Note
from edgeagent.station.series.health import CLOCK_BEHIND, NO_BROKER, Health, Problem
from edgeagent.words.language import N_, tr
from edgeagent.words.wording import capital, fill

_SWITCH_ON = N_("check that it is switched on, and its cable")
_CHECK_FAN = N_("check its fan and its inlet")
_LOOK_FOR_SOURCE = N_("look for a source beside it, else clean or replace it")

_PROBLEMS = {
    # No PM2.5 comes.
    "silent": (N_("the sensor is silent"), N_("check its power and its network")),
    "never_heard": (N_("no PM2.5 has arrived yet"), N_("check the sensor's topic with `edgeagent discover`")),
    "offline": (N_("the sensor is offline or switched off, as its own messages say"), N_("switch it on")),
    "no_pm25": (N_("the device sends other values, but no PM2.5"), N_("check its particle sensor's cable")),
    "lagging": (
        N_("the sensor's newest reading was hours old when it came"),
        N_("check its clock and its network"),
    ),
    # What comes is refused.
    "sentinel": (N_("the sensor sends an invalid value for PM2.5, an error code such as -1"), _SWITCH_ON),
    "not_a_number": (N_("the sensor sends an invalid value for PM2.5, not a number"), _SWITCH_ON),
    "out_of_range": (
        N_("the sensor sends an invalid value for PM2.5, out of range"),
        N_("check its unit and its cable"),
    ),
    "above_range": (
        N_(
            "the sensor sends an invalid value for PM2.5, above its range, "
            "so either the air is hazardous or the sensor is faulty"
        ),
        N_("keep the windows closed, and check its inlet and its unit"),
    ),
    "malformed": (
        N_("the sensor's messages are malformed, such as broken JSON"),
        N_("see why in the agent's log"),
    ),
    "too_large": (N_("the sensor's messages are too large"), N_("raise limits.payload_bytes")),
    "too_deep": (N_("the sensor's messages are nested too deeply"), N_("raise limits.nesting")),
    "too_late": (N_("the sensor's readings are stamped over 7 hours ago"), N_("set its clock")),
    "no_time": (N_("the sensor's readings have no time, which the replay clock needs"), N_("add one")),
    # Its own message shows a fault.
    "dead_channel": (
        N_("Laser channel {channel} has failed or is dirty, so only the other one is used."),
        "",
    ),
    "flat_battery": (
        N_("The sensor's battery is flat, so it sends 1000 in place of PM2.5"),
        N_("charge it."),
    ),
    "place_swapped": (
        N_(
            "the device's latitude {latitude} and longitude {longitude} look swapped, "
            "since a latitude is from -90 to 90"
        ),
        N_("exchange them"),
    ),
    "place_impossible": (
        N_("the device's latitude {latitude} and longitude {longitude} are impossible"),
        N_("give degrees, a latitude from -90 to 90 and a longitude from -180 to 180"),
    ),
    # The values are in doubt.
    "pinned": (
        N_(
            "PM2.5 is pinned at {pm25}, the sensor's limit, "
            "so either the air is hazardous or the sensor is faulty"
        ),
        N_("keep the windows closed, and check its inlet"),
    ),
    "smoke": (N_("the air was bad on the way to that limit, or is bad nearby"), N_("take it for smoke")),
    "frozen": (N_("PM2.5 is frozen at {pm25}"), N_("restart the sensor")),
    "near_zero": (
        N_("PM2.5 has stayed near zero for days"),
        N_("unless the air is filtered, check the inlet"),
    ),
    "humidity_stuck": (
        N_("humidity is stuck at {humidity}% and is left out"),
        N_("dry or replace its sensor"),
    ),
    "fog": (N_("humidity is over 90%, and fog can read as PM2.5"), N_("doubt high values until it lifts")),
    # Others speak against it.
    "flat": (
        N_("the sensor has stayed near {pm25} µg/m³ since {day}, whatever its neighbours read"),
        _CHECK_FAN,
    ),
    "astray": (
        N_("the sensor has not followed its neighbours' ups and downs since {day}"),
        N_("check or replace it"),
    ),
    "above": (
        N_("the sensor has read about {excess} µg/m³ above its neighbours since {day}"),
        _LOOK_FOR_SOURCE,
    ),
    "multiple": (N_("the sensor has read about {factor} times its neighbours since {day}"), _LOOK_FOR_SOURCE),
    "below": (N_("the sensor has read about {percent}% of its neighbours since {day}"), _CHECK_FAN),
    "devices_apart": (
        N_("its devices disagree, since {lower} reads about {low} and {higher} reads about {high} µg/m³"),
        N_("check both, and keep the right one"),
    ),
    "bad_reference": (
        N_("its reference is stuck, at zero, or implausibly far from it, so the calibration learns nothing"),
        N_("check the monitor, its unit and this sensor"),
    ),
    # The fault is the agent's own.
    "no_broker": (
        N_("no readings can come, since the agent has been cut off from its broker"),
        N_("see the agent's log"),
    ),
    "clock_behind": (
        N_(
            "this machine's clock is behind the history, which runs until {until}, "
            "and stored hours are not overwritten"
        ),
        N_("set the clock, or delete the hours with a wrong date by `edgeagent remove STATION --from TIME`"),
    ),
    "cannot_save": (N_("the agent cannot save to its disk"), N_("see its log")),
}
"""By code: what is wrong, and what to do."""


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
    return tr("{what}: {remedy}", what=what, remedy=remedy) if remedy else what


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
    return fill(what, problem.values), tr(remedy)


def _sentence(clause: str) -> str:
    """Backticks mark a command in the terminal."""
    plain = clause.replace("`", "").rstrip(".。")
    return plain and tr("{reason}.", reason=capital(plain))


def heading(health: Health) -> str:
    """Whose trouble it is."""
    if health.has(NO_BROKER):
        return tr("No connection")
    if health.has(CLOCK_BEHIND):
        return tr("Clock problem")
    return tr("Sensor needs attention") if health.state == "ok" else tr("Sensor problem")
