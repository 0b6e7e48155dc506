"""`edgeagent calibrate`: what calibrating against a reference would do for a sensor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from edgeagent.cli import options
from edgeagent.cli.file_options import OUTPUT_FILE, check_output, file_options, files_argument, load_history
from edgeagent.cli.terminal import tell
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.files import writing
from edgeagent.ids import station_id
from edgeagent.readings import Reading
from edgeagent.reports.calibration import as_table, judge, replay_calibration, write_rows
from edgeagent.sources.files import FileOptions, History, read_history
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.notes import FileError
from edgeagent.sources.wording import listed


@click.command("calibrate")
@files_argument
@click.option(
    "--reference", metavar="STATION", help="If the files hold two stations, the one that is the reference."
)
@click.option(
    "--out",
    type=OUTPUT_FILE,
    metavar="OUT.csv",
    help="Write the measured and the calibrated value of each hour to a file.",
)
@options.as_json
@options.config
@file_options
def command(
    files: tuple[Path, ...],
    reference: str | None,
    out: Path | None,
    as_json: bool,
    reading: FileOptions,
    **flags: Any,
) -> None:
    """Test whether calibration against a reference monitor would improve a sensor.

    FILE has the sensor's values in the column pm25, and the monitor's in the column reference. As in the
    agent, each hour is calibrated from earlier hours only. Nothing is stored.
    """
    config = options.load_config(**flags)
    check_output(out, files)
    reading = msgspec.structs.replace(reading, hourly=True)
    if reference:
        history = load_history(files, reading)
        if reference not in history.stations:
            known = listed(history.stations)
            raise UsageError(f"--reference: there is no station {reference!r}; there are {known}")
        monitor = history.stations[reference]
    else:
        history, monitor = _read_columns(files, reading)
    sensors = [name for name, readings in history.stations.items() if readings is not monitor]
    if len(sensors) != 1:
        raise UsageError(f"the files hold {len(sensors)} sensors beside the reference: give one at a time")
    rows = replay_calibration(history.stations[sensors[0]], monitor, config.settings(station_id(sensors[0])))
    if out:
        with writing(out) as file:
            write_rows(rows, file)
    outcome = judge(rows)
    click.echo(msgspec.json.encode(outcome) if as_json else as_table(outcome))


def _read_columns(files: Sequence[Path], reading: FileOptions) -> tuple[History, Sequence[Reading]]:
    """The sensor, and the reference's column read as if it were the PM2.5."""
    columns = dict(reading.columns)
    header = columns.pop("reference", "reference")
    if header == columns.get("pm25"):
        raise UsageError(f"--column gives {header!r} for both pm25 and reference")
    history = read_history(files, msgspec.structs.replace(reading, columns=columns | {"reference": header}))
    # A file without that column would give the sensor's own PM2.5 as the reference's.
    as_reference = msgspec.structs.replace(reading, columns=columns | {"pm25": header}, required=header)
    try:
        monitors = read_history(files, as_reference)
    except FileError as error:
        kind = UsageError if isinstance(error, UsageError) else EdgeagentError
        cause = error.note.sentence(on_columns=False)  # those options would name the sensor's columns
        raise kind(f"cannot read the reference, {header!r}: {cause}") from error
    for note in dict.fromkeys(history.notes + monitors.notes):
        if note.code is not say.NOT_USED:  # each reading leaves the other's column out
            tell(note if note in history.notes else f"reference: {note}")
    return history, next(iter(monitors.stations.values()))
