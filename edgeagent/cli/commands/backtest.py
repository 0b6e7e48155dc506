"""`edgeagent backtest`: what the daemon would have forecast from a file, and how well."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import msgspec

from edgeagent.cli import learning, options
from edgeagent.cli.file_options import OUTPUT_FILE, check_output, file_options, files_argument, load_history
from edgeagent.cli.terminal import tell
from edgeagent.config.schema import Config
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.files import write_file, writing
from edgeagent.forecast.serving.predictor import BASELINES
from edgeagent.forecast.settings import ModelName
from edgeagent.ids import station_id
from edgeagent.readings import Reading
from edgeagent.reports.backtest import Backtest, collect
from edgeagent.reports.figures import as_data, as_table
from edgeagent.reports.findings import CHARTED_STATIONS, examine, on_network
from edgeagent.reports.forecasts_file import write_forecasts
from edgeagent.sources.files import FileOptions, History
from edgeagent.sources.weather.settings import Locality, WeatherSettings
from edgeagent.sources.weather.view import EVERY_STATION, WeatherByStation
from edgeagent.station.gauge import Gauge
from edgeagent.steps import step_of
from edgeagent.words.wording import printable


def _place(_context: click.Context, _option: click.Parameter, text: str | None) -> Locality | None:
    if text is None:
        return None
    with suppress(ValueError):
        latitude, longitude = map(float, text.split(","))
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return Locality.around(latitude, longitude)
    raise click.BadParameter(f"{text!r} is no place; give degrees north and east, such as 52.52,13.41")


@click.command("backtest")
@files_argument
@learning.model_option
@learning.weather_option
@click.option(
    "--fetch-weather",
    "place",
    callback=_place,
    metavar="LAT,LON",
    help="Download Open-Meteo's past weather forecasts for this place, and also learn from them. "
    "The service is free for non-commercial use.",
)
@options.places
@learning.horizons_option
@click.option("--forecasts", type=OUTPUT_FILE, metavar="OUT.csv", help="Write every forecast to a file.")
@click.option("--report", type=OUTPUT_FILE, metavar="OUT.html", help="Write a report as one HTML file.")
@options.as_json
@options.config
@file_options
def command(
    files: tuple[Path, ...],
    model: ModelName | None,
    weather_path: Path | None,
    place: Locality | None,
    horizons: int,
    forecasts: Path | None,
    report: Path | None,
    as_json: bool,
    reading: FileOptions,
    **flags: Any,
) -> None:
    """Replay history files, and show how accurate the agent's forecasts would have been.

    Each forecast uses only the readings before it. The results are listed by the number of hours ahead,
    and are compared with persistence, which simply repeats the last value.
    """
    config = options.load_config(**flags)
    for path in (forecasts, report):
        check_output(path, [*files, *filter(None, [weather_path, config.places])])
    if forecasts and report and forecasts.resolve() == report.resolve():
        raise UsageError("--forecasts and --report name the same file: give each its own")
    if place and weather_path:
        raise UsageError("give --weather or --fetch-weather, not both")
    history = load_history(learning.without_places(files, config), reading)
    weather = learning.load_weather(weather_path, reading)
    if place:
        weather = _fetch_weather(place, history, config.weather)
    learning.match_files(history, config)
    backtests = _backtests(history, config, model, weather, horizons, CHARTED_STATIONS if report else 0)
    if not backtests:
        raise EdgeagentError("no station has PM2.5 to forecast")
    if forecasts:
        with writing(forecasts) as out:
            write_forecasts(backtests, out)
    findings = [examine(backtest) for backtest in backtests]
    if report:
        from edgeagent.reports.report import render_report

        write_file(report, render_report(findings).encode())
    if as_json:
        if any(each.hindsight for each in findings):
            tell("The weather is hindsight, so these figures flatter.")
        click.echo(msgspec.json.encode({"stations": [as_data(each) for each in findings]}))
    else:
        click.echo("\n\n".join(map(as_table, findings)))
        if len(findings) > 1:
            click.echo(f"\nAll stations together: {printable(' '.join(on_network(findings)))}")


def _fetch_weather(place: Locality, history: History, settings: WeatherSettings) -> WeatherByStation:
    """The forecasts that had been published during the history."""
    from edgeagent.sources.weather.services.open_meteo import ARCHIVE_START, fetch_archive  # loads HTTP

    if settings.source not in (None, "open-meteo"):
        settings = WeatherSettings()  # the address and the token are another service's
    ends = [step_of(readings[at].time or 0) for readings in history.stations.values() for at in (0, -1)]
    start, end = max(min(ends), ARCHIVE_START), min(max(ends), step_of(time.time())) + 1
    tell(f"Fetching Open-Meteo's past forecasts for {place}")
    issues = fetch_archive(settings, place, start, end, strict=True).issues
    if not issues:
        raise EdgeagentError("Open-Meteo has no forecasts for these hours: its archive starts in 2024")
    return WeatherByStation({EVERY_STATION: issues}, False, [])


def _backtests(
    history: History,
    config: Config,
    model: ModelName | None,
    weather: WeatherByStation | None,
    horizons: int,
    charted: int,
) -> list[Backtest]:
    """In the order of the files. Outlooks cost as much as forecasts, so only `charted` stations get them."""
    names = {station_id(name): name for name in history.stations}
    wishes = {id: config.wishes(id) for id in list(names)[:charted]}
    histories: dict[Gauge, Sequence[Reading]] = {}
    for id, name in names.items():
        histories[learning.new_station(id, config, model, weather)] = history.stations[name]
    backtests = {}
    for playback in learning.playbacks(histories, config):
        with learning.progress_of(playback) as progress:
            collectors = collect(playback, horizons, progress, wishes)
        for id in list(collectors):
            try:
                backtest = collectors.pop(id).backtest(names[id])
            except EdgeagentError as error:
                tell(f"Left out: {error}")
                continue
            backtests[id] = msgspec.structs.replace(backtest, spells=playback.spells[id])
            if weather and not backtest.weather:
                cause = "none is for this station and its hours"
                if backtest.model in BASELINES:
                    cause = f"{backtest.model} takes none"
                tell(f"No weather was used for {id}: {cause}.")
    return [backtests[id] for id in names if id in backtests]
