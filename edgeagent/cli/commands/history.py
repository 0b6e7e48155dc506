"""`edgeagent history`: stations' steps as CSV."""

from collections.abc import Iterator
from typing import Any

import click

from edgeagent.cli import options
from edgeagent.cli.terminal import tell
from edgeagent.daemon.command_socket import request_save
from edgeagent.errors import UsageError
from edgeagent.forecast.settings import Adjustment
from edgeagent.reports.history import daily, read_hours
from edgeagent.store.hours import Hour, write_hours
from edgeagent.store.reader import Reader
from edgeagent.words.wording import adjusted


@click.command("history")
@click.argument("names", metavar="[STATION]...", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Print every station, one after another.")
@options.span
@click.option(
    "--daily",
    "by_day",
    is_flag=True,
    help="Print one mean for each local day, with the number of hours in it.",
)
@click.option("--raw", is_flag=True, help="Print PM2.5 as measured, without correction or calibration.")
@options.state_dir
@options.config
def command(
    names: tuple[str, ...],
    every: bool,
    start: str | None,
    end: str | None,
    by_day: bool,
    raw: bool,
    **flags: Any,
) -> None:
    """Print the hourly means of stations as CSV, in a form that the import command can read.

    The time of each row is the start of its hour, in UTC. In --from and --to, a time without a zone is local
    time. This command is safe while the agent runs.
    """
    if every == bool(names):
        raise UsageError("name a station or give --all" + (", but not both" if every else ""))
    config = options.load_config(**flags)
    span = options.span_of(start or None, end or None)
    request_save(config.state_dir)
    with Reader(config.state_dir) as store, click.open_file("-", "w", encoding="utf-8") as out:
        stations = store.stations() if every else list(dict.fromkeys(map(store.find, names)))
        faulty: set[tuple[str, int]] = set()

        def hours_of(station: str) -> Iterator[Hour]:
            for hour in read_hours(store, station, *span, raw=raw):
                if hour.faulty:
                    faulty.add((station, hour.time))
                yield hour

        corrected = [station for station in stations if store.settings(station).corrections()]
        if raw:  # only the column pm25_raw can mark an hour that must not be corrected again
            hours = (hour for station in corrected for hour in hours_of(station))
            if with_raw := any(hour.lacks_raw for hour in hours):
                tell("Where pm25_raw is empty, only a value that may be corrected is known.")
        else:
            with_raw = bool(corrected)
        rows = (lambda id: daily(hours_of(id))) if by_day else hours_of
        if write_hours(out, stations, rows, with_raw=with_raw) or (corrected and not raw):
            how = sorted({how for station in corrected for how in store.settings(station).corrections()})
            words = adjusted(how or [Adjustment("epa")])
            tell(f"pm25 is {words}, and pm25_raw is what was measured, where known.")
        out.flush()
    if faulty:
        tell(f"Left out the PM2.5 of {len(faulty)} hours in which the sensor was at fault.")
