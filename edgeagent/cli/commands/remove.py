"""`edgeagent remove`: delete a station, or some of its hours."""

from contextlib import closing
from typing import Any

import click

from edgeagent.cli import options
from edgeagent.cli.admin.access import Access
from edgeagent.cli.admin.removal import remove
from edgeagent.cli.terminal import confirm, tell
from edgeagent.daemon.command_socket import request_save
from edgeagent.daemon.devices import Devices
from edgeagent.errors import EdgeagentError
from edgeagent.ids import station_id
from edgeagent.store.reader import Reader
from edgeagent.store.sqlite.erasing import Removal
from edgeagent.store.writer import Writer


@click.command("remove")
@click.argument("name", metavar="STATION")
@options.span
@options.yes
@options.state_dir
@options.broker
@options.config
def command(name: str, start: str | None, end: str | None, yes: bool, **flags: Any) -> None:
    """Delete a station with its history, its MQTT topics and its Home Assistant entities.

    With --from or --to, only those hours are deleted. The data is also deleted from the backups, so first
    save a copy with the history command. This command works while the agent runs.
    """
    config = options.load_config(**flags)
    span = None if start is None and end is None else options.span_of(start, end)
    request_save(config.state_dir)
    with Reader(config.state_dir) as reader:  # a Writer would create a folder that is not there
        only_weather = not span and station_id(name) in reader.weather_owners()
        station = station_id(name) if only_weather else reader.find(name)
        hours = sum(1 for _ in reader.steps(station, *span)) if span else reader.count_steps(station)
        routes = Devices(config, reader.devices(), stored=reader.stations()).routes
    if span and not hours:
        raise EdgeagentError(f"{station} has no hours in that span")
    what = f"{hours} hours of {station}" if span else f"{station} and its {hours} hours of history"
    confirm(f"Delete {what}?", yes=yes)
    removal = Removal(station, span, [device for device, fed in routes.items() if fed == station])
    with closing(Access(config.state_dir)) as access:
        store = access.request(removal)
        if isinstance(store, Writer):
            leftovers, failure = remove(store, config, removal)
        else:
            leftovers, failure = store.leftovers, None
    click.echo(f"Removed {what if span else station}.")
    if leftovers:
        tell(f"These files in {config.state_dir} may still hold it: {', '.join(leftovers)}.")
    if failure:
        tell(f"Its topics, and with them its id, go when the daemon next runs, since {failure}")
    if not span:
        fix = f"[stations.{station}] has ignore = true"
        tell(f"If its sensor still publishes it will come back, unless {fix}.")
