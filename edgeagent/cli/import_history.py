"""`edgeagent import`: add history to a station and learn from it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from edgeagent.cli.file_options import file_options, load_history
from edgeagent.cli.options import config_option, load_config, state_dir_option
from edgeagent.cli.progress import with_progress

if TYPE_CHECKING:
    from edgeagent.sensors.files import FileOptions


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--station", "name", metavar="ID", help="The station to add to. Default: as the file names it.")
@state_dir_option
@config_option
@file_options
def command(
    files: tuple[Path, ...],
    name: str | None,
    state_dir: Path | None,
    config_path: Path | None,
    reading: "FileOptions",
) -> None:
    """Add history to a station, so that it is skilful at once.

    What is already stored stays as it is, so importing a file twice changes nothing. Stop the daemon first.
    """
    from edgeagent.evaluation.wording import versus_persistence
    from edgeagent.forecast.runtime import Runtime
    from edgeagent.forecast.workshop import InlineWorkshop
    from edgeagent.store.importing import import_readings
    from edgeagent.store.names import station_id
    from edgeagent.store.writer import Writer

    config = load_config(config_path, state_dir=state_dir)
    history = load_history(files, msgspec.structs.replace(reading, station=name))
    runtime = Runtime(InlineWorkshop())
    with Writer(config.state_dir) as store:
        for found, readings in history.stations.items():
            id = station_id(found)
            if config.settings(id).epa_correction:
                click.echo(
                    f"{id}: epa_correction is on, so the files' PM2.5 is taken as raw, and corrected",
                    err=True,
                )
            station, added, completed, kept = import_readings(
                store, id, with_progress(readings, id), config.settings(id), runtime
            )
            click.echo(f"{id}: {added:,} hours added, {completed:,} completed, {kept:,} already stored")
            if (added or completed) and station.forecast is not None:
                click.echo(
                    f"{id}: over its last days, {versus_persistence(station.forecast.skill.mae_ratio)}"
                )
            if store.count_steps(id) > config.limits.history_steps:
                click.echo(
                    f"{id}: the daemon keeps only the latest {config.limits.history_steps:,} hours; "
                    "to keep more, raise history_steps under [limits]",
                    err=True,
                )
