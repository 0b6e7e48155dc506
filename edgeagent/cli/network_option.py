"""The stations of some files as a network."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import click

from edgeagent.cli.progress import learning
from edgeagent.config.matching import Matcher, Standing
from edgeagent.config.schema import Config
from edgeagent.ids import station_id
from edgeagent.sources.files import History
from edgeagent.sources.wording import listed
from edgeagent.station.playback import Histories, Playback, Progress


def without_places(files: Sequence[Path], config: Config) -> Sequence[Path]:
    """A pattern such as `*.csv` also finds the places file."""
    places = config.places and config.places.resolve()
    return [path for path in files if path.resolve() != places] or files


def match_files(history: History, config: Config) -> None:
    """Have the config speak of the files' stations, however it spells them."""
    matcher = Matcher(config)
    for name in history.stations:
        matcher.add(station_id(name), name, Standing.FED)


def playbacks(histories: Histories, config: Config) -> Iterator[Playback]:
    """One for the stations that can see each other, and then one for each of the rest, to spare memory."""
    links = config.links
    named = {id for pairs in (links.outdoors, links.references) for pair in pairs.items() for id in pair}
    linked, unplaced = {}, []
    for gauge, readings in histories.items():
        own, reported = config.stations.get(gauge.id), readings and readings[0].place
        if (gauge.id in named or gauge.settings.place.position or reported) and not (own and own.ignore):
            linked[gauge] = readings
        if readings and not (own or reported):
            unplaced.append(gauge.id)
    if config.places and unplaced:
        click.echo(f"{config.places.name} does not name {listed(unplaced)}: no neighbours there.", err=True)
    if linked:
        yield Playback(linked, links)
    for gauge, readings in histories.items():
        if gauge not in linked:
            yield Playback({gauge: readings})


def progress_of(playback: Playback) -> AbstractContextManager[Progress]:
    ids = [gauge.id for gauge in playback.histories]
    return learning(listed(ids), sum(map(len, playback.histories.values())))
