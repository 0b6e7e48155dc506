"""`edgeagent export`: a station's frozen predictor as one ONNX file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from edgeagent.cli import learning, options
from edgeagent.cli.file_options import OUTPUT_FILE, check_output, file_options, load_history
from edgeagent.cli.terminal import tell
from edgeagent.config.schema import Config
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.files import write_file
from edgeagent.forecast.serving.export import Form, to_onnx
from edgeagent.forecast.serving.predictor import BASELINES
from edgeagent.forecast.settings import ModelName
from edgeagent.ids import station_id
from edgeagent.sources.files import FileOptions
from edgeagent.sources.wording import listed
from edgeagent.station.builder import NoModelError
from edgeagent.station.gauge import Gauge
from edgeagent.station.station import Station
from edgeagent.store.reader import Reader
from edgeagent.store.saved import as_saved
from edgeagent.store.sqlite import database


@click.command("export")
@click.option(
    "--station",
    "name",
    metavar="ID",
    help="The station to export, from the state folder or from the --from files.",
)
@click.option(
    "--from",
    "files",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Learn from this history file instead of using the state folder. Can be repeated.",
)
@learning.weather_option
@click.option("--weather-inputs", is_flag=True, help="Give the model an input for a weather forecast.")
@options.places
@click.option(
    "--neighbour-inputs",
    is_flag=True,
    help="Give the model an input for the recent hours of neighbouring stations.",
)
@learning.model_option
@learning.horizons_option
@click.option("--out", required=True, type=OUTPUT_FILE, metavar="FILE.onnx", help="The file to write.")
@options.state_dir
@options.config
@file_options
def command(
    name: str | None,
    files: tuple[Path, ...],
    weather_path: Path | None,
    weather_inputs: bool,
    neighbour_inputs: bool,
    model: ModelName | None,
    horizons: int,
    out: Path,
    reading: FileOptions,
    **flags: Any,
) -> None:
    """Write a station's current model as a self-contained ONNX file. This is safe while the agent runs."""
    if name is None and not files:
        raise UsageError("say what to export: --station ID, or --from FILE")
    if weather_path and not files:
        raise UsageError("--weather goes with --from: a stored station has its own weather")
    config = options.load_config(**flags)
    check_output(out, [*files, *filter(None, [weather_path])] or [config.state_dir / database.FILE])
    if files:
        reading = msgspec.structs.replace(reading, station=name)
        station = _learned(files, neighbour_inputs, weather_path, reading, model, config)
    else:
        station = _stored(name or "", model, config)
    try:
        frozen = station.frozen(model)
    except NoModelError as error:
        raise EdgeagentError(f"there is nothing to export: {error}") from error
    if weather_inputs and (cause := frozen.lacks_weather()):
        raise EdgeagentError(f"--weather-inputs would change nothing: {cause}")
    memory = None if frozen.model in BASELINES else station.trainer.memory
    neighbours = memory.neighbours.view() if memory and memory.neighbours else None
    if neighbour_inputs and neighbours is None:
        raise EdgeagentError(
            f"--neighbour-inputs would change nothing: {frozen.model} of {station.id} has none"
        )
    form = Form(horizons, weather_inputs, neighbours if neighbour_inputs else None)
    write_file(out, to_onnx(frozen, station.id, form))
    if neighbours and not neighbour_inputs:
        tell("The file forecasts without neighbours. For it to take them, add --neighbour-inputs.")
    if station.trainer.memory and station.trainer.memory.weather and not weather_inputs:
        tell("The file forecasts without the weather. For it to take that, add --weather-inputs.")
    tell(f"Wrote {frozen.model} of {station.id} to {out}. Columns: {','.join(frozen.columns)}")


def _learned(
    files: Sequence[Path],
    among_others: bool,
    weather_path: Path | None,
    reading: FileOptions,
    model: ModelName | None,
    config: Config,
) -> Station:
    files = learning.without_places(files, config)
    history = load_history(files, msgspec.structs.replace(reading, station=None) if among_others else reading)
    learning.match_files(history, config)
    names = list(history.stations)
    if among_others and reading.station in names:
        names = [reading.station]
    if len(names) > 1:
        raise UsageError(f"the history has several stations ({listed(names)}): pick one with --station")
    weather = learning.load_weather(weather_path, reading)
    station = learning.new_station(station_id(names[0]), config, model, weather)
    histories = {
        station if name in names else Gauge(station_id(name), config.settings(station_id(name))): readings
        for name, readings in history.stations.items()
    }
    playback = next(each for each in learning.playbacks(histories, config) if station in each.histories)
    with learning.progress_of(playback) as progress:
        for _ in playback.forecasts(progress):
            pass
    return station


def _stored(name: str, model: ModelName | None, config: Config) -> Station:
    with Reader(config.state_dir) as store:
        id = store.find(name)
        settings = store.settings(id)
        station = as_saved(store, id, settings)
        if model is None or station.runs(model):
            return station
        tell(f"The agent does not run {model}, so it is learned from the history of {id}.")
        return as_saved(store, id, learning.with_model(settings, model))
