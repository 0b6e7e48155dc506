"""`edgeagent report`: how the air was over a month or a year."""

from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from edgeagent.cli import options
from edgeagent.cli.file_options import OUTPUT_FILE, check_output
from edgeagent.cli.terminal import tell
from edgeagent.config.schema import Config
from edgeagent.daemon.command_socket import request_save
from edgeagent.daemon.devices import Devices
from edgeagent.errors import UsageError
from edgeagent.files import write_file
from edgeagent.reports.history import read_hours
from edgeagent.reports.period.document import render_file
from edgeagent.reports.period.period import Period
from edgeagent.reports.period.plain import as_data, as_table
from edgeagent.reports.period.survey import Subject, survey
from edgeagent.sources.home_assistant import labels
from edgeagent.sources.wording import listed
from edgeagent.station.series.state import read_state
from edgeagent.store.reader import Reader
from edgeagent.words.figures import harmful_above
from edgeagent.words.language import speaking


@click.command("report")
@click.option("--month", metavar="YYYY-MM", help="The month, such as 2026-03.")
@click.option("--year", metavar="YYYY", help="A whole year, instead of a month.")
@click.option(
    "--out",
    type=OUTPUT_FILE,
    metavar="FILE.html",
    help="Write the report as one HTML file, without the stations that are marked as indoors or private.",
)
@click.option("--private", is_flag=True, help="Also include private and indoor stations in the HTML file.")
@options.as_json
@options.state_dir
@options.config
def command(
    month: str | None, year: str | None, out: Path | None, private: bool, as_json: bool, **flags: Any
) -> None:
    """Summarise the air quality of a month or a year.

    The report compares each station with the WHO guideline and with the EU and US limits. This command is
    safe while the agent runs.
    """
    config = options.load_config(**flags)
    try:
        period = Period.parse(month, year)
    except ValueError:
        raise UsageError("give either --month, such as 2026-03, or --year, such as 2026") from None
    check_output(out, [*filter(None, [flags["config_path"], config.places]), *config.state_dir.glob("*.db")])
    request_save(config.state_dir)
    with Reader(config.state_dir) as store:
        every, public = _subjects(store, config)
        threshold = harmful_above(config.threshold, config.aqi_scale)
        examine = partial(survey, period, read=partial(read_hours, store), threshold=threshold)
        shown = every if private else public
        if out and not shown:
            raise UsageError(
                "no station is public, so the file would be empty: add --private to have them all"
            )
        filed = examine(shown) if out else None
        if as_json or not out:
            whole = filed if filed and shown == every else examine(every)
            click.echo(msgspec.json.encode(as_data(whole)) if as_json else as_table(whole))
    if out and filed:
        with speaking():
            write_file(out, render_file(filed, config.aqi_scale).encode())
        tell(f"Wrote {out}, with {listed([one.name for one in shown])}.")
        if hidden := [one.name for one in every if one not in shown]:
            tell(f"Left out as private, indoors or without a place: {listed(hidden)}. --private adds them.")


def _subjects(store: Reader, config: Config) -> tuple[list[Subject], list[Subject]]:
    """All stations, and the public ones: those that a visitor sees, or where none is placed, the unmarked."""
    devices = Devices(config, store.devices(), store.fact(labels.FACT), store.stations())
    every, unmarked, placed = [], [], []
    for id in store.stations():
        stored = store.settings(id)
        owners = devices.settings(id).place.completed(stored.place)
        place = owners.completed(read_state(store.state(id)).place)
        name = config.name(id) or stored.name or devices.shown_name(id)
        subject = Subject(id, name, bool(place.indoor), config.links.outdoors.get(id))
        every.append(subject)
        if not (place.hidden or devices.ignored(id)):
            unmarked.append(subject)
            if owners.position is not None:
                placed.append(subject)
    return every, placed or unmarked
