"""`edgeagent import`: add history to a station and learn from it."""

import shlex
import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import click
import msgspec

from edgeagent.cli import learning, options
from edgeagent.cli.admin.access import Access
from edgeagent.cli.file_options import file_options, files_argument, load_history
from edgeagent.cli.terminal import learning_bar, tell
from edgeagent.config.matching import Standing
from edgeagent.config.schema import Config
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.joining import namesakes
from edgeagent.errors import UsageError
from edgeagent.ids import station_id
from edgeagent.readings import STEP_SECONDS, Reading, format_time
from edgeagent.sources.files import FileOptions, History
from edgeagent.sources.weather.issue import pack
from edgeagent.sources.weather.view import WeatherByStation
from edgeagent.sources.wording import listed
from edgeagent.station.gauge import Gauge
from edgeagent.steps import step_of
from edgeagent.store.importing import Addition, Imported, additions_of, learn_stored, put_addition
from edgeagent.store.reader import Reader
from edgeagent.store.shifted import shift_of
from edgeagent.store.sqlite.schema import RECENT_STEPS
from edgeagent.store.writer import Writer
from edgeagent.words.wording import versus_persistence

_WIDEST_ZONE_HOURS = 14


@click.command("import")
@files_argument
@click.option(
    "--station",
    "name",
    metavar="ID",
    help="The station to add the history to. Default: the station named in the file.",
)
@click.option(
    "--replace",
    is_flag=True,
    help="Overwrite stored hours with those of the files. The old values are saved to a file.",
)
@learning.weather_option
@options.places
@options.state_dir
@options.config
@file_options
def command(
    files: tuple[Path, ...],
    name: str | None,
    replace: bool,
    weather_path: Path | None,
    reading: FileOptions,
    **flags: Any,
) -> None:
    """Add history to a station, so that its models can learn from it at once.

    Stored values are kept unless you give --replace, so importing a file twice changes nothing. This command
    works while the agent runs.
    """
    if name is not None and not name.strip():
        raise UsageError("--station is empty: name a station, or leave the option out")
    config = options.load_config(**flags)
    hourly = msgspec.structs.replace(reading, station=name, hourly=True)
    history = load_history(learning.without_places(files, config), hourly)
    _check_zone(history)
    weather = learning.load_weather(weather_path, reading)
    with closing(Access(config.state_dir)) as access:
        with access.reading() as store:
            ids = _choose_stations(list(history.stations), store, config, exact=name is not None)
            replayed = store.fact("clock") == "replay"
        names = dict(zip(ids, history.stations, strict=True))
        histories = {
            Gauge(id, config.settings(id)): readings if replayed else _until_now(id, readings)
            for id, readings in zip(ids, history.stations.values(), strict=True)
        }
        changed: dict[str, None] = {}
        for addition in chain.from_iterable(map(additions_of, learning.playbacks(histories, config))):
            if weather:
                addition.weather = _packed_issues(addition.station, names[addition.station], weather)
            with access.reading() as store:
                _check_shift(store, addition)
            addition.replace = replace
            imported = _add(access, addition, config)
            _report(imported, addition, config.state_dir)
            changed |= dict.fromkeys(imported.changed)
            with access.reading() as store:
                _check_room(store, imported.station, config)
        if access.abandoned:
            back = ", and the hours that it replaced are in the newest *.replaced-N.csv" if replace else ""
            tell(f"The daemon stopped meanwhile. What it stored counts as already stored{back}.")
        if access.writer:
            for id in changed:
                _learn(access.writer, id, config)
        elif changed:
            tell("The running daemon has taken it, and learns from it while forecasts go on.")
    tell(f"The history is in {config.state_dir}.")


def _choose_stations(names: list[str], store: Reader, config: Config, *, exact: bool) -> list[str]:
    """The station for each name: its own, or else the one live or configured station spelled alike."""
    known = store.stations()
    devices = Devices(config, store.devices(), stored=known)
    # The daemon serves a renamed device, or one that feeds another station, under that name alone.
    ids = [devices.routes.get(id, id) for id in map(station_id, names)]
    free = set() if exact else {*devices.heard(), *config.stations}.difference(ids)
    named = {*known, *config.stations, *config.links.references.values()}
    for at, (name, id) in enumerate(zip(names, ids, strict=True)):
        if id in named:
            continue
        alike = namesakes(name, free, config, devices)
        if len(alike) == 1:
            ids[at] = alike[0]
            free.remove(alike[0])
            tell(f"{name!r} is taken for {devices.shown_name(alike[0])!r}")
        elif known:
            tell(
                f"{id} is a new station. To add to one of {listed(alike or known)}, name it with --station, "
                f'or join them afterwards with formerly = "{id}" under that station in the config'
            )
    for name, id in zip(names, ids, strict=True):
        devices.meet(id, name, Standing.IMPORTED)
    return ids


def _check_zone(history: History) -> None:
    """Refuse local times that were taken for UTC: the hours would be stored under the wrong times."""
    last = max(readings[-1].time or 0 for readings in history.stations.values())
    ahead = step_of(last) - step_of(time.time())
    if 0 < ahead <= _WIDEST_ZONE_HOURS and history.assumed_utc:
        raise UsageError(
            f"the history runs until {format_time(last)}, which is in the future: give its --timezone, "
            "such as Europe/Berlin. Nothing was imported"
        )


def _check_shift(store: Reader, addition: Addition) -> None:
    """Refuse hours that would be stored twice, some hours apart."""
    if shift := shift_of(store, addition.station, addition.steps):
        first, last = (addition.steps[at].index + shift for at in (0, -1))
        span = f"--from {format_time(first * STEP_SECONDS)} --to {format_time((last + 1) * STEP_SECONDS)}"
        apart = f"{abs(shift)} h {'later' if shift > 0 else 'earlier'}"
        raise UsageError(
            f"{addition.station} has these values already, {apart}, so none of its hours were imported. "
            "If the file is now read correctly, delete the stored ones and import it again: "
            f"edgeagent remove {addition.station} {span}"
        )


def _until_now(id: str, readings: Sequence[Reading]) -> Sequence[Reading]:
    """Rows dated later are no measurements, and would take the place of those that are still to come."""
    now = time.time()
    past = bisect_right(readings, now, key=lambda reading: reading.time or 0)
    if later := len(readings) - past:
        tell(
            f"Warning: {id}: left out {later:,} rows that are in the future, since it is {format_time(now)}. "
            "If they were measured, check their dates and this machine's clock."
        )
    return readings[:past] if later else readings


def _packed_issues(id: str, name: str, weather: WeatherByStation) -> list[bytes]:
    """The weather file may name the station as the other files do."""
    own = weather.of(id if id in weather.issues else station_id(name))
    if own is None:
        tell(f"{id}: the weather file has no rows for this station")
        return []
    if weather.hindsight:
        tell(f"{id}: the weather is hindsight, so its skill flatters until real forecasts come")
    return list(map(pack, own.issues))


def _add(access: Access, addition: Addition, config: Config) -> Imported:
    store = access.request(addition)
    if isinstance(store, Writer):
        imported = put_addition(store, addition, config.settings, config.links.references)
        store.commit()
        return imported
    assert store.imported is not None
    return store.imported


def _report(imported: Imported, addition: Addition, folder: Path) -> None:
    id = imported.station
    if issues := len(addition.weather):
        click.echo(
            f"{id}: {imported.issues:,} weather forecasts added, {issues - imported.issues:,} already stored"
        )
    replaced = f"{imported.replaced:,} replaced, " if addition.replace else ""
    click.echo(
        f"{id}: {imported.added:,} hours added, {imported.completed:,} completed, {replaced}"
        f"{imported.kept:,} already stored"
    )
    if imported.way_back:
        back = shlex.join(["--replace", str(folder / imported.way_back), "--state-dir", str(folder)])
        click.echo(f"{id}: to put the replaced hours back: edgeagent import {back}")
    if imported.unfinished and addition.replace:
        tell(
            f"{id}: {imported.unfinished:,} hours stay as stored, since they were not complete when the file "
            "was written. To edit them, export them again once they are over"
        )
    if imported.differing:
        tell(f"{id}: {imported.differing:,} stored hours differ from the file's, and stay without --replace")


def _learn(store: Writer, id: str, config: Config) -> None:
    with learning_bar(id, store.count_steps(id, RECENT_STEPS)) as progress:
        station = learn_stored(store, id, config.settings(id), lambda: progress(1))
    if station.forecast and (ratio := station.forecast.skill.mae_ratio) is not None:
        click.echo(f"{id}: over its last days, {versus_persistence(ratio)}")


def _check_room(store: Reader, id: str, config: Config) -> None:
    if (limit := config.limits.history_steps) and store.count_steps(id, limit + 1) > limit:
        tell(
            f"{id}: the daemon keeps only the latest {limit:,} hours; "
            "to keep all, remove history_steps under [limits]"
        )
