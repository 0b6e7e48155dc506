"""`edgeagent doctor`: check the set-up."""

from typing import Any

import click

from edgeagent.cli import options
from edgeagent.cli.admin.doctor import examine
from edgeagent.cli.admin.doctor.finding import Finding, passed, raised
from edgeagent.config.locations import find_config
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.words.wording import printable

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command("doctor")
@options.broker
@options.topics
@options.state_dir
@options.clock
@click.option(
    "--seconds",
    type=click.FloatRange(0, 86_400),
    default=5,
    show_default=True,
    metavar="N",
    help="How many seconds to wait for a sensor's message.",
)
@options.config
def command(seconds: float, **flags: Any) -> None:
    """Check the set-up, and say how to fix what is wrong.

    The checks cover the config, this machine, the state folder, the weather service, the addresses for
    notices, Home Assistant, the broker and the sensors. They send no notice, and are safe while the agent
    runs.
    """
    try:
        config = options.load_config(**flags)
    except UsageError as error:
        _show(raised("config", error))
        raise UsageError("the config must be fixed before the rest can be checked") from error
    _show(passed("config", str(find_config(flags["config_path"]) or "no file, so the defaults apply")))
    failures = []
    for finding in examine(config, seconds):
        _show(finding)
        if finding.level == "FAIL":
            failures.append(finding.subject)
    if failures:
        raise EdgeagentError(f"failed: {', '.join(dict.fromkeys(failures))}")


def _show(finding: Finding) -> None:
    text = f"\n{'':18}".join(map(printable, finding.text.split("\n")))
    click.echo(f"{click.style(f'{finding.level:5}', fg=_COLOURS[finding.level])}{finding.subject:13}{text}")
