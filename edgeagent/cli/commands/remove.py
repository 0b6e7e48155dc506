"""`edgeagent remove`: delete a station."""

from typing import Any

import click

from edgeagent.admin.access import Access
from edgeagent.admin.removal import clear_topics, remove_station
from edgeagent.cli.consent import confirm, yes_option
from edgeagent.cli.options import broker_options, config_option, load_config, state_dir_option
from edgeagent.daemon.requests import Removal
from edgeagent.errors import EdgeagentError
from edgeagent.store.reader import Reader
from edgeagent.store.save_request import request_save
from edgeagent.store.writer import Writer


@click.command("remove")
@click.argument("name", metavar="STATION")
@yes_option
@state_dir_option
@broker_options
@config_option
def command(name: str, yes: bool, **flags: Any) -> None:
    """Delete a station's history, retained topics and Home Assistant entities.

    It works while the daemon runs. `history` saves a copy that can be imported again.
    """
    config = load_config(**flags)
    request_save(config.state_dir)
    with Reader(config.state_dir) as reader:  # a Writer would create a folder that is not there
        station = reader.find(name)
        hours = reader.count_steps(station)
    confirm(f"Delete {station} and its {hours} hours of history?", yes=yes)
    with Access(config.state_dir) as access:
        store = access.request(Removal(station))
        topics = remove_station(store, config, station) if isinstance(store, Writer) else []
    click.echo(f"Removed {station}.")
    try:
        if topics:
            clear_topics(config, topics)
    except EdgeagentError as error:
        click.echo(f"Its topics will be cleared when the daemon next runs, since {error}", err=True)
    click.echo(
        f"If its sensor still publishes it will come back, unless [stations.{station}] has ignore = true.",
        err=True,
    )
