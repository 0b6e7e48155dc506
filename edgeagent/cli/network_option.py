"""The stations of some files as a network."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from edgeagent.config.matching import Matcher, Standing
from edgeagent.config.schema import Config
from edgeagent.ids import station_id
from edgeagent.readings import Reading
from edgeagent.sources.files import History
from edgeagent.sources.files.tables.notes import listed
from edgeagent.station.network.replay import Surroundings, replay_network


def without_places(files: Sequence[Path], config: Config) -> Sequence[Path]:
    """A pattern such as `*.csv` also finds the places file."""
    places = config.places and config.places.resolve()
    return [path for path in files if path.resolve() != places] or files


def match_files(history: History, config: Config) -> None:
    """Have the config speak of the files' stations, however it spells them."""
    matcher = Matcher(config)
    for name in history.stations:
        matcher.add(station_id(name), name, Standing.FED)


def surroundings_of(stations: Mapping[str, Sequence[Reading]], config: Config) -> dict[str, Surroundings]:
    """What each station, by id, sees of the others. Those that the places file lacks are named."""
    unplaced = [id for id, own in stations.items() if id not in config.stations and own and not own[0].place]
    if config.places and unplaced:
        click.echo(f"{config.places.name} does not name {listed(unplaced)}: no neighbours there.", err=True)
    ignored = {id: Surroundings() for id, own in config.stations.items() if own.ignore}
    heard = {id: readings for id, readings in stations.items() if id not in ignored}
    return ignored | replay_network(heard, {id: config.settings(id) for id in heard}, config.links)
