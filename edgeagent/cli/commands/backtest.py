"""`edgeagent backtest`: what the daemon would have forecast from a file, and how well."""

from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from edgeagent.cli.file_options import file_options, load_history
from edgeagent.cli.model_option import model_option, with_model
from edgeagent.cli.network_option import match_files, playbacks, progress_of, without_places
from edgeagent.cli.options import config_option, json_option, load_config, places_option
from edgeagent.cli.output import OUTPUT_FILE, check_output
from edgeagent.cli.weather_option import (
    fetch_weather,
    fetch_weather_option,
    horizons_option,
    load_weather,
    weather_of,
    weather_option,
)
from edgeagent.config.schema import Config
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.files import write_file, writing
from edgeagent.forecast.serving.predictor import BASELINES
from edgeagent.forecast.settings import ModelName
from edgeagent.ids import station_id
from edgeagent.readings import Reading
from edgeagent.reports.backtest import Backtest, collect
from edgeagent.reports.figures import as_data, as_table
from edgeagent.reports.findings import examine
from edgeagent.reports.forecasts_file import write_forecasts
from edgeagent.sources.files import FileOptions, History
from edgeagent.sources.weather.settings import Locality
from edgeagent.sources.weather.view import WeatherByStation
from edgeagent.station.gauge import Gauge
from edgeagent.station.replay import ReplayStation


@click.command("backtest")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@model_option
@weather_option
@fetch_weather_option
@places_option
@horizons_option
@click.option("--forecasts", type=OUTPUT_FILE, metavar="OUT.csv", help="Write every forecast.")
@click.option("--report", type=OUTPUT_FILE, metavar="OUT.html", help="Write a self-contained report.")
@json_option
@config_option
@file_options
def command(
    files: tuple[Path, ...],
    model: ModelName | None,
    weather_path: Path | None,
    place: Locality | None,
    places: Path | None,
    horizons: int,
    forecasts: Path | None,
    report: Path | None,
    as_json: bool,
    config_path: Path | None,
    reading: FileOptions,
) -> None:
    """Replay history through the daemon's core, and print its skill by horizon.

    Each forecast sees only the readings before it, and is scored beside persistence, which repeats the
    last value.
    """
    config = load_config(config_path, places=places)
    for path in (forecasts, report):
        check_output(path, [*files, *filter(None, [weather_path, config.places])])
    if forecasts and report and forecasts.resolve() == report.resolve():
        raise UsageError("--forecasts and --report name the same file: give each its own")
    if place and weather_path:
        raise UsageError("give --weather or --fetch-weather, not both")
    history = load_history(without_places(files, config), reading)
    weather = fetch_weather(place, history, config.weather) if place else load_weather(weather_path, reading)
    match_files(history, config)
    backtests = _backtests(history, config, model, weather, horizons)
    if not backtests:
        raise EdgeagentError("no station has PM2.5 to forecast")
    if forecasts:
        with writing(forecasts) as out:
            write_forecasts(backtests, out)
    if report:
        from edgeagent.reports.report import render_report

        write_file(report, render_report(backtests).encode())
    findings = [examine(backtest) for backtest in backtests]
    if as_json:
        if any(each.hindsight for each in findings):
            click.echo("The weather is hindsight, so these figures flatter.", err=True)
        click.echo(msgspec.json.encode({"stations": [as_data(each) for each in findings]}))
    else:
        click.echo("\n\n".join(map(as_table, findings)))


def _backtests(
    history: History, config: Config, model: ModelName | None, weather: WeatherByStation | None, horizons: int
) -> list[Backtest]:
    """In the order of the files."""
    names = {station_id(name): name for name in history.stations}
    histories: dict[Gauge, Sequence[Reading]] = {}
    for id, name in names.items():
        station = ReplayStation(id, with_model(config.settings(id), model), weather=weather_of(weather, id))
        histories[station] = history.stations[name]
    backtests = {}
    for playback in playbacks(histories, config):
        with progress_of(playback) as progress:
            collectors = collect(playback, horizons, progress)
        for id in list(collectors):
            try:
                backtest = collectors.pop(id).backtest(names[id])
            except EdgeagentError as error:
                click.echo(f"Left out: {error}", err=True)
                continue
            backtests[id] = msgspec.structs.replace(backtest, spells=playback.spells[id])
            if weather and not backtest.weather:
                baseline = backtest.model in BASELINES
                cause = (
                    f"{backtest.model} takes none" if baseline else "none is for this station and its hours"
                )
                click.echo(f"No weather was used for {id}: {cause}.", err=True)
    return [backtests[id] for id in names if id in backtests]
