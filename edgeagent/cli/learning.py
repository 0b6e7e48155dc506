"""What the commands that learn from files share: the model, the weather, and the stations as a network."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import get_args

import click
import msgspec

from edgeagent.cli.terminal import learning_bar, tell
from edgeagent.config.matching import Matcher, Standing
from edgeagent.config.schema import Config
from edgeagent.forecast.settings import ModelName, Settings
from edgeagent.ids import station_id
from edgeagent.readings import ALL_HORIZONS, HORIZONS
from edgeagent.sources.files import FileOptions, History
from edgeagent.sources.weather.file import read_weather
from edgeagent.sources.weather.view import WeatherByStation
from edgeagent.sources.wording import listed
from edgeagent.station.playback import Histories, Playback, Progress
from edgeagent.station.replay import ReplayStation

model_option = click.option(
    "--model",
    type=click.Choice(get_args(ModelName)),
    metavar="NAME",
    help=f"The model to use: {', '.join(get_args(ModelName))}. Default: the one in the config, else blend.",
)
weather_option = click.option(
    "--weather",
    "weather_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also learn from the weather forecasts in this CSV file. "
    "Its columns are issued, time and the quantities.",
)
horizons_option = click.option(
    "--horizons",
    type=click.Choice([HORIZONS, ALL_HORIZONS]),
    default=HORIZONS,
    show_default=True,
    help="How many hours ahead to forecast.",
)


def with_model(settings: Settings, name: ModelName | None) -> Settings:
    """The settings, with the model that the option names."""
    if name is None:
        return settings
    return msgspec.structs.replace(settings, model=msgspec.structs.replace(settings.model, name=name))


def load_weather(path: Path | None, reading: FileOptions) -> WeatherByStation | None:
    """Read the file, and tell the user on standard error what was used and dropped."""
    if path is None:
        return None
    weather = read_weather(path, reading)
    tell(*weather.notes)
    return weather


def new_station(
    id: str, config: Config, model: ModelName | None, weather: WeatherByStation | None
) -> ReplayStation:
    own = weather.of(id) if weather else None
    return ReplayStation(id, with_model(config.settings(id), model), weather=own.at if own else None)


def without_places(files: Sequence[Path], config: Config) -> Sequence[Path]:
    """A pattern such as `*.csv` also finds the places file."""
    places = config.places and config.places.resolve()
    return [path for path in files if path.resolve() != places] or files


def match_files(history: History, config: Config) -> None:
    """Match the names in the config to the files' stations, even if they are spelled differently."""
    matcher = Matcher(config)
    for name in history.stations:
        matcher.add(station_id(name), name, Standing.FED)


def playbacks(histories: Histories, config: Config) -> Iterator[Playback]:
    """One for all stations that may use each other, then one for each of the rest, to save memory."""
    links = config.links
    named = {id for pairs in (links.outdoors, links.references) for pair in pairs.items() for id in pair}
    linked, unplaced = {}, []
    for gauge, readings in histories.items():
        own = config.stations.get(gauge.id)
        reported = readings and readings[0].place
        is_linked = gauge.id in named or gauge.settings.place.position or reported
        if is_linked and not (own and own.ignore):
            linked[gauge] = readings
        if readings and not (own or reported):
            unplaced.append(gauge.id)
    if config.places and unplaced:
        tell(f"{config.places.name} does not name {listed(unplaced)}: no neighbours there.")
    if linked:
        yield Playback(linked, links)
    for gauge, readings in histories.items():
        if gauge not in linked:
            yield Playback({gauge: readings})


def progress_of(playback: Playback) -> AbstractContextManager[Progress]:
    ids = [gauge.id for gauge in playback.histories]
    return learning_bar(listed(ids), sum(map(len, playback.histories.values())))
