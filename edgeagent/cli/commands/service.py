"""`edgeagent service`: print, install or remove the systemd unit."""

import os
from pathlib import Path

import click

from edgeagent.cli import options
from edgeagent.cli.admin import unit
from edgeagent.cli.admin.install import Action, check_can_change, plan_install, plan_removal
from edgeagent.cli.options import PATH
from edgeagent.cli.terminal import confirm, tell

_dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would be done.")


@click.group("service", invoke_without_command=True)
@click.option("--config", type=PATH, metavar="FILE", help="Print a unit that uses this config file.")
@click.option("--state-dir", type=PATH, metavar="DIR", help="Print a unit that uses this state folder.")
@click.pass_context
def command(context: click.Context, config: Path | None, state_dir: Path | None) -> None:
    """Print the systemd unit, or install or remove it."""
    if context.invoked_subcommand:
        if config or state_dir:
            raise click.UsageError("these options only shape the printed unit; see `service install --help`")
        return
    paths = {}
    if config:
        from edgeagent.config.loading import named_paths

        settings = options.load_config(config)
        paths = {key: getattr(settings, key) for key in named_paths(config)}
    own_state_dir = paths.pop("state_dir", None)
    state_dir = state_dir.absolute() if state_dir else own_state_dir
    click.echo(unit.render(config and config.absolute(), state_dir, paths.values()), nl=False)


@command.command()
@click.option("--config", type=PATH, metavar="FILE", help="Copy this file to /etc/edgeagent/config.toml.")
@options.yes
@_dry_run_option
def install(config: Path | None, yes: bool, dry_run: bool) -> None:
    """Create the service's user, config, state folder and systemd unit, then enable and start it.

    Run this again after you move or upgrade edgeagent. The config and the history are kept.
    """
    if _carry_out(plan_install(config, os.environ.get("SUDO_USER")), yes, dry_run):
        tell(
            "The service is running, and starts at boot. `edgeagent status` shows its forecasts: "
            "with sudo until you next log in."
        )


@command.command()
@click.option("--purge", is_flag=True, help="Also delete all history, the config and the user.")
@options.yes
@_dry_run_option
def remove(purge: bool, yes: bool, dry_run: bool) -> None:
    """Stop the service and remove its unit. The history and the config are kept, unless you give --purge."""
    if not (plan := plan_removal(purge=purge)):
        tell("The service is not installed.")
    elif _carry_out(plan, yes, dry_run):
        kept = "" if purge else " Its history and config are kept; --purge deletes them."
        tell(f"The service is removed.{kept}")


def _carry_out(plan: list[Action], yes: bool, dry_run: bool) -> bool:
    click.echo("This will:")
    for action in plan:
        click.echo(f"  {action.description}")
    if dry_run:
        return False
    check_can_change()
    confirm("Go on?", yes=yes)
    for action in plan:
        action.do()
    return True
