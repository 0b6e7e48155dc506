"""`edgeagent status`: each station, from the state folder."""

from typing import Any

import click
import msgspec

from edgeagent.cli import options
from edgeagent.cli.status_view import render_station, render_table, saved_stations
from edgeagent.cli.terminal import tell
from edgeagent.daemon.command_socket import request_save
from edgeagent.daemon.devices import Devices
from edgeagent.outlets.web.documents import describe
from edgeagent.sources.home_assistant import labels
from edgeagent.store.reader import NOTICES_FACT, Reader

_FEW_STATIONS = 5


@click.command("status")
@click.argument("names", metavar="[STATION]...", nargs=-1)
@click.option("--long", is_flag=True, help="Show the details of every station, even if there are many.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.state_dir
@options.config
def command(names: tuple[str, ...], long: bool, as_json: bool, **flags: Any) -> None:
    """Show each station's outlook, advice, reading, forecast, skill and health.

    Stations with a fault come first, then those with the highest forecast. If there are more than five,
    each gets one line: name a station to see its details. This command also works while the agent is stopped.
    """
    config = options.load_config(**flags)
    request_save(config.state_dir)
    with Reader(config.state_dir) as store:
        ids = list(dict.fromkeys(map(store.find, names))) or store.stations()
        shown_name = Devices(config, store.devices(), store.fact(labels.FACT), store.stations()).shown_name
        running, clock, stations = store.in_use(), store.fact("clock"), saved_stations(store, config, ids)
        if as_json:
            described = [describe(*station) for station in stations]
            click.echo(msgspec.json.encode({"running": running, "clock": clock, "stations": described}))
            return
        if not running:
            tell(f"The agent is not running. This is what it last saved in {store.folder}.\n")
        if config.notify.everyone() and (failures := store.fact(NOTICES_FACT)):
            tell(f"Warning: {failures}. `edgeagent notify --test` tries again.\n")
        if len(stations) > _FEW_STATIONS and not (names or long):
            click.echo(render_table(store, stations, shown_name))
            tell("\nPM2.5 in µg/m³. `edgeagent status STATION` shows one in full.")
            return
        blocks = [render_station(store, one, record, shown_name(one.station)) for one, record in stations]
    click.echo("\n\n".join(blocks) or "No stations yet. `edgeagent doctor` says why.")
