"""A state folder's stations, as text for the terminal."""

import math
import textwrap
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import click
import msgspec

from edgeagent.advice.adviser import Adviser
from edgeagent.advice.glance import shown_level
from edgeagent.advice.outlook import Outlook
from edgeagent.advice.switches import Switches
from edgeagent.advice.ventilation import Ventilation
from edgeagent.advice.weather import Influence, influence
from edgeagent.cli.terminal import tell
from edgeagent.config.schema import Config
from edgeagent.forecast.bands import HARMFUL, Band, band_named
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.ring import row_of
from edgeagent.outlets.web.source import Latest
from edgeagent.readings import HORIZONS, QUANTITIES, STEP_SECONDS, UNMARKED
from edgeagent.sources.weather.credits import CREDITS
from edgeagent.station.clocks.clock import ClockName
from edgeagent.station.sensed import Sensed
from edgeagent.station.series.calibration import LEAST_PAIRS
from edgeagent.steps import step_of
from edgeagent.store.reader import Reader, SavedStatus
from edgeagent.words import figures, problems, rooms, sentences
from edgeagent.words.terminal_chart import bars
from edgeagent.words.wording import (
    INDEX_NAMES,
    MISSING,
    POLLUTANT_NAMES,
    adjusted,
    amount,
    chance,
    duration,
    exact,
    local_time,
    percent,
    printable,
    ratio,
    versus_persistence,
    words,
)

_COLOURS = {"ok": "green", "warming_up": "yellow", "stale": "yellow", "sensor_fault": "red"}
_PAST_STEPS = 24
_CHART_ROWS = 4
_DATE = "%a %d %b %Y, %H:%M %Z"


def saved_stations(store: Reader, config: Config, ids: Iterable[str]) -> list[tuple[Latest, SavedStatus]]:
    """These stations, the most urgent first."""
    stations = []
    for id in ids:
        if status := store.status(id) or _restored(store, config, id):
            forecast = Forecast.decode(status.forecast) if status.forecast else None
            outlook = msgspec.json.decode(status.outlook, type=Outlook | None)
            ventilation = msgspec.json.decode(status.ventilation, type=Ventilation | None)
            stations.append((Latest(id, status.health, forecast, outlook, ventilation), status))
    return sorted(stations, key=lambda station: station[0].urgency())


def _restored(store: Reader, config: Config, id: str) -> SavedStatus | None:
    """What a daemon would save of a station that none has served, such as an imported one. It is slow."""
    from edgeagent.store.saved import as_saved

    clock: ClockName = "live" if store.fact("clock") == "live" else "replay"
    outdoors = config.links.outdoors
    wanted = [each for each in (outdoors.get(id), id) if each and each in store.stations()]
    try:
        stations = {each: as_saved(store, each, store.settings(each), clock) for each in wanted}
        summaries = {each: station.summary() for each, station in stations.items()}
    except Exception as error:
        tell(f"Left out {id}, which cannot be restored: {error!r}. Please report this.")
        return None

    def sense(each: str) -> Sensed:
        return stations[each].sensed() if each in stations else Sensed()

    adviser = Adviser(outdoors, config.wishes, Switches(None), sense)
    for each, summary in summaries.items():
        adviser.update_sensor(each, summary.health.condition)
        if summary.forecast:
            adviser.update(summary.forecast)
    summary = summaries[id]
    return SavedStatus(
        saved_at=time.time(),
        health=summary.health,
        forecast=summary.forecast.encode() if summary.forecast else None,
        weather=msgspec.json.encode(summary.forecast and influence(summary.forecast)),
        outlook=msgspec.json.encode(adviser.outlooks.get(id)),
        ventilation=msgspec.json.encode(adviser.rooms.ventilations.get(id)),
        last_reading_time=summary.last_reading_time,
        last_values=summary.last_values,
        frozen_at=summary.frozen_at,
    )


def render_table(
    store: Reader, stations: Sequence[tuple[Latest, SavedStatus]], shown_name: Callable[[str], str]
) -> str:
    """One line for each station, which ends with what is wrong and what to do."""
    names = [_title(store, station.station, shown_name(station.station)) for station, _ in stations]
    width, live = max(map(len, ["station", *names])), store.fact("clock") == "live"
    airs = [_air(station) or MISSING for station, _ in stations]
    layout = "{:<{width}}  {}  {:>5}  {:>5}  {:<7}  {:<{air}}  {:>5}  {:<16}  {}"
    row = partial(layout.format, width=width, air=max(map(len, ["air", *airs])))
    titles = "now", "peak", "outlook", "air", "skill", "last reading", ""
    lines = [click.style(row("station", "status      ", *titles).rstrip(), bold=True)]
    for name, air, (station, record) in zip(names, airs, stations, strict=True):
        _, health, forecast, *_ = station
        status, peak, heard = station.status, forecast and forecast.peak, record.last_reading_time
        cells = (
            click.style(f"{words(status):<12}", fg=_COLOURS[status]),
            amount(forecast.current if forecast else None),
            amount(peak.pm25 if peak else None),
            _level(station),
            air,
            ratio(forecast.skill.mae_ratio if forecast else None),
            MISSING if heard is None else _when(heard, "%Y-%m-%d %H:%M", live=live),
            printable(problems.line(health.reason)),
        )
        lines.append(row(name, *cells).rstrip())
    return "\n".join(lines)


def render_station(store: Reader, station: Latest, record: SavedStatus, name: str) -> str:
    """A heading, a chart where there is a forecast, and a line for each fact."""
    id, health, forecast, outlook, ventilation = station
    status, live = station.status, store.fact("clock") == "live"
    name = _title(store, id, name)
    heading = f"{click.style(name, bold=True)}  {click.style(words(status), fg=_COLOURS[status])}"
    lines = [f"{heading}: {printable(problems.line(health.reason))}" if health.reason else heading]
    others = (warning.problem for warning in health.warnings if warning.problem != health.reason)
    lines += [f"  warning  {printable(problems.line(problem))}" for problem in others]
    facts = {}
    if outlook:
        facts["outlook"] = f"{_level(station)}. {sentences.summary(outlook.summary)}"
        facts["advice"] = sentences.advice(outlook) or ""
    if outlook and forecast:
        for kind, span, pm25, band, when in figures.to_plan_by(outlook, forecast):
            facts[span] = f"{kind} {exact(pm25, forecast.risk.threshold)} µg/m³ ({words(band.label)}), {when}"
    if ventilation:
        facts["airing"] = rooms.airing(ventilation)
        if ventilation.protection:
            facts["room"] = rooms.protection(ventilation.protection.summary)
    facts["reading"] = "none yet"
    if (heard := record.last_reading_time) is not None:
        values = (
            f"{quantity} {amount(record.last_values[quantity])} {unit}"
            for quantity, (unit, *_) in QUANTITIES.items()
            if quantity in record.last_values
        )
        facts["reading"] = _when(heard, _DATE, live=live)
        facts["values"] = ", ".join(values)
        facts["adjusted"] = _corrections(store, id, heard)
    if forecast:
        lines += _chart(store, forecast)
        facts |= _forecast_facts(station, forecast) | {"weather": _weather(record, forecast)}
    if (frozen := record.frozen_at) is not None:
        # On the replay clock the station's "now" is its latest reading.
        now = time.time() if live or heard is None else heard
        facts["model"] = f"{duration(now - frozen - STEP_SECONDS)} old"
    dropped = sorted(health.dropped.items())
    facts["dropped"] = ", ".join(f"{count:,} {words(cause)}" for cause, count in dropped)
    for label, text in facts.items():
        lines += textwrap.wrap(
            printable(text), 80, initial_indent=f"  {label:<9}", subsequent_indent=" " * 11
        )
    return "\n".join(lines)


def _band(station: Latest) -> Band | None:
    """The outlook's band, so that no line contradicts its summary. An old stored outlook has none."""
    _, _, forecast, outlook, _ = station
    if forecast is None or forecast.current is None or (outlook and outlook.level == "unknown"):
        return None
    if outlook is None or outlook.category is None:
        return figures.band_shown(forecast.current, forecast)
    band = band_named(outlook.category, forecast.aqi.scale)
    return band._replace(over_limit=outlook.level == "bad" and band.harm < HARMFUL)


def _level(station: Latest) -> str:
    if station.outlook is None:
        return MISSING
    band = _band(station)
    return "bad" if band and band.harm >= HARMFUL else shown_level(station.outlook)


def _air(station: Latest) -> str:
    """The band, with its pollutant if that is not PM2.5."""
    if (band := _band(station)) is None:
        return ""
    pollutant = station.outlook and station.outlook.pollutant
    if pollutant and pollutant != "pm25" and not band.over_limit:
        return f"{words(band.label)} ({POLLUTANT_NAMES[pollutant]})"
    return words(band.label)


def _title(store: Reader, id: str, name: str) -> str:
    if name == id:  # the daemon may have had another config
        name = store.settings(id).name or id
    return id if name == id else f"{name} ({id})"


def _when(heard: float, pattern: str, *, live: bool) -> str:
    return f"{duration(time.time() - heard)} ago" if live else local_time(heard, pattern)


def _corrections(store: Reader, id: str, heard: float) -> str:
    """How the PM2.5 is corrected, and what that made of the latest hour."""
    settings = store.settings(id)
    steps = [step for step in store.steps(id, step_of(heard) - _PAST_STEPS) if "pm25" in step.counts]
    if not (text := adjusted(settings.corrections(steps[-1].marks if steps else UNMARKED))):
        return ""
    if settings.reference and not (steps and steps[-1].curve):
        return f"not calibrated yet: that takes {LEAST_PAIRS} settled hours beside {settings.reference}"
    if steps:
        measured = steps[-1].means()["pm25"]
        text += f": {amount(measured)} counts as {amount(steps[-1].corrected(measured, settings.correct))}"
    if settings.reference and all(step.reference is None for step in steps):
        text += ". The reference is away, and what it taught is kept"
    return text


def _forecast_facts(station: Latest, forecast: Forecast) -> dict[str, str]:
    aqi, risk, skill, band = forecast.aqi, forecast.risk, forecast.skill, _band(station)
    facts = {"air": _air(station)}
    if band and aqi.category == band.label:
        facts["air"] += f", {INDEX_NAMES[aqi.scale]} {aqi.now}"
    elif band and aqi.category:
        facts["air"] += f". The {INDEX_NAMES[aqi.scale]} is {aqi.now}, but it is an average of PM2.5 alone"
    if peak := forecast.peak:
        low, median, high = map(amount, forecast.points[0])
        facts["forecast"] = f"{median} µg/m³ ({low} to {high}) from {local_time(forecast.start_of(0))}"
        if not (station.outlook and station.outlook.today):
            facts["forecast"] += f", peak {amount(peak.pm25)} on {local_time(peak.time, '%a %H:%M %Z')}"
    if risk.within_24 is not None:
        facts["risk"] = (
            f"{chance(risk.within_6)} in 6 h and {chance(risk.within_24)} in 24 h "
            f"of passing {risk.threshold:g} µg/m³"
        )
    if band and (worse := figures.worse_bands(band, forecast)):
        chances = ", ".join(f"{words(each.name)} {chance(probability)}" for each, probability in worse)
        facts["chances"] = f"in 24 h: {chances}"
    facts["skill"] = versus_persistence(skill.mae_ratio)
    if skill.mae_ratio is not None:
        facts["skill"] = f"{ratio(skill.mae_ratio)}: {facts['skill']}, over {skill.steps} h"
    if skill.coverage is not None:
        facts["interval"] = f"held {percent(skill.coverage)} of outcomes; the aim is 80%"
    return facts


def _weather(record: SavedStatus, forecast: Forecast) -> str:
    """How the weather changes the forecast, and the credit for its source."""
    does, used = msgspec.json.decode(record.weather, type=Influence | None), forecast.weather
    said = [sentences.weather(does)] if does else []
    return " ".join([*said, str(CREDITS.get(used.source, f"From {used.source}"))] if used else said)


def _chart(store: Reader, forecast: Forecast) -> list[str]:
    """The last day, then the forecast."""
    first = step_of(forecast.origin) + 1 - _PAST_STEPS
    past, correct = [math.nan] * _PAST_STEPS, store.settings(forecast.station).correct
    for step in store.steps(forecast.station, since=first, until=first + _PAST_STEPS):
        past[step.index - first] = row_of(step, correct).get("pm25", math.nan)
    ahead = forecast.points[:, 1].tolist()
    known = [value for value in past + ahead if not math.isnan(value)]
    if not known:
        return []
    top = max(*known, 10)
    scale, threshold = forecast.aqi.scale, forecast.risk.threshold
    left, right = (bars(values, top, scale, _CHART_ROWS, threshold) for values in (past, ahead))
    labels = [amount(top), *[""] * (_CHART_ROWS - 2), "0"]
    rows = [f"{label:>10} {before}│{after}" for label, before, after in zip(labels, left, right, strict=True)]
    axis = f"{'':>10} {'-24 h':<{_PAST_STEPS - 9}}measured │ forecast{'+24 h':>{HORIZONS - 9}}"
    return [*rows, click.style(axis, dim=True)]
