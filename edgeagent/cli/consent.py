"""Asking before a change that cannot be undone."""

import click

from edgeagent.errors import EdgeagentError

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def confirm(question: str, *, yes: bool) -> None:
    """Return once the user agrees. No answer, as in a script, counts as no."""
    try:
        if yes or click.confirm(question, err=True):
            return
    except click.Abort:
        click.echo(err=True)
    raise EdgeagentError("nothing was changed; --yes goes on without asking")
