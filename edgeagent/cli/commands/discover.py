"""`edgeagent discover`: find the sensors on a broker, and write a config for them."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from edgeagent.cli import options
from edgeagent.cli.admin.survey import Survey, visit
from edgeagent.cli.terminal import tell
from edgeagent.config import starter
from edgeagent.config.schema import Config
from edgeagent.daemon.broker.login import credentials
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.files import write_file
from edgeagent.ids import station_id
from edgeagent.readings import QUANTITIES
from edgeagent.words import problems
from edgeagent.words.wording import printable

_SHOWN_TOPICS = 40
_OFFERED_MAPPINGS = 3


@click.command("discover")
@options.broker
@click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="FILTER",
    help="Listen only to this topic filter. Can be repeated. Default: all topics.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=30,
    show_default=True,
    metavar="N",
    help="How many seconds to listen. Ctrl-C stops earlier.",
)
@click.option(
    "--write",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write a commented config file for the sensors that were found.",
)
@options.config
def command(seconds: float, write: Path | None, **flags: Any) -> None:
    """List the sensors on a broker, and the topics that are not understood."""
    if write and write.exists():
        raise UsageError(f"{write} exists already: delete it first, or name another file")
    if write and not write.parent.is_dir():
        raise UsageError(f"there is no folder {write.parent} to write the config in")
    config = _with_password(options.load_config(**flags))
    survey = Survey(config)
    link = visit(config, flags["topics"] or ["#"])
    if link.refused_filters == ["#"]:
        link.close()
        link = visit(config, config.filters())
    with link, contextlib.suppress(KeyboardInterrupt):
        if link.refused_filters:
            tell(f"The broker refused these filters: {' '.join(link.refused_filters)}")
        tell(f"Listening to {link.broker} for {seconds:g} s; Ctrl-C ends it early.")
        survey.listen(link, seconds)

    _show(survey)
    if write:
        _write(config, survey, write)
    if not survey.stations():
        raise EdgeagentError(_why_none(survey, write))


def _with_password(config: Config) -> Config:
    username, password = credentials(config)
    if username and not password and sys.stdin.isatty():
        password = click.prompt(f"Password of {username}", "", hide_input=True, show_default=False, err=True)
        config = msgspec.structs.replace(config, password=password or None)
    return config


def _show(survey: Survey) -> None:
    devices = sorted(survey.devices.values(), key=lambda device: device.name)
    for heading, wanted in (("Stations", True), ("Sensors without PM2.5, which can feed a station", False)):
        if group := [device for device in devices if ("pm25" in device.values) == wanted]:
            click.echo(f"{heading}:")
        for device in group:
            values = [
                f"{q} {device.values[q]:.6g} {k.unit}" for q, k in QUANTITIES.items() if q in device.values
            ]
            click.echo(printable(f"  {device.name} ({device.firmware}): {', '.join(values)}"))
            if wanted and (id := station_id(device.name)) != device.name:
                click.echo(f"      its id is {id}; `formerly` in the config gives it another")
            if not wanted and "co2" in device.values:
                table = f"[stations.{station_id(device.name)}]"
                click.echo(f"      for advice on airing its room, set `outdoor` under {table} in the config")
            missed = survey.missed_topics(device)
            for topic in sorted(device.topics):
                note = "  (not subscribed to: add it to `topics`)" if topic in missed else ""
                click.echo(printable(f"      {topic}{note}"))
    if survey.unread:
        click.echo("Topics not understood:")
    alike: dict[str, list[str]] = {}
    for topic in sorted(_likeliest(survey)[:_SHOWN_TOPICS]):
        alike.setdefault(problems.line(survey.unread[topic].why), []).append(topic)
    for why in sorted(alike):
        click.echo(printable(f"  {why}"))
        for topic in alike[why]:
            click.echo(printable(f"      {topic}  {survey.unread[topic].sample}"))
    if len(survey.unread) > _SHOWN_TOPICS or survey.overflowed:
        click.echo("There is more than is shown: narrow it down with --topic.")


def _likeliest(survey: Survey) -> list[str]:
    """The topics that were not understood, first those that look like an air sensor's."""

    def unlikely(topic: str) -> bool:
        text = f"{topic} {survey.unread[topic].sample}".lower()
        return not any(word in text for word in ("pm", "dust", "air", "partic"))

    return sorted(survey.unread, key=lambda topic: (unlikely(topic), topic))


def _write(config: Config, survey: Survey, path: Path) -> None:
    stations = survey.stations()
    missed = [topic for device in stations for topic in survey.missed_topics(device)]
    # A value's unit and availability may come on the topics beside it.
    wider = [f"{t.rpartition('/')[0]}/+" if t.count("/") > 1 else t for t in missed if t.isprintable()]
    if wider:
        config = msgspec.structs.replace(config, topics=tuple(dict.fromkeys([*wider, *config.filters()])))
    names = sorted({device.name for device in stations})
    text = starter.render(config, path.absolute().parent, names, _likeliest(survey)[:_OFFERED_MAPPINGS])
    if path.exists():
        raise EdgeagentError(f"{path} was made meanwhile, and is left as it is")
    write_file(path, text.encode(), 0o600)  # it may hold the password
    tell(f"Wrote {path}. Try it with: edgeagent run --config {path}")


def _why_none(survey: Survey, written: Path | None) -> str:
    first = f"delete {written} and " if written else ""
    wait = f"Some sensors report only every 5 minutes: {first}try --seconds 330"
    if survey.messages:
        return f"no PM2.5 was found. {wait}. If a topic above carries it, describe that in a [[mapping]]"
    return (
        f"no PM2.5 was found: no message arrived at all. {wait}. Check that the sensor publishes to this "
        "broker, and that the broker's ACL lets this user read its topic"
    )
