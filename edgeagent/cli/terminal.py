"""What a command tells and asks its user. It goes to standard error, which leaves the output to results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from edgeagent.errors import EdgeagentError

_REDRAWS = 100


def tell(*lines: object) -> None:
    for line in lines:
        click.echo(line, err=True)


def confirm(question: str, *, yes: bool) -> None:
    """Ask before a change that cannot be undone. No answer, as in a script, counts as no."""
    try:
        if yes or click.confirm(question, err=True):
            return
    except click.Abort:
        tell("")
    raise EdgeagentError("nothing was changed; --yes goes on without asking")


@contextmanager
def learning_bar(stations: str, length: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that moves the bar on. Off a terminal, only the label is printed."""
    label, least = f"Learning {stations}", length // _REDRAWS + 1
    with click.progressbar(length=length, label=label, file=sys.stderr, update_min_steps=least) as bar:
        yield bar.update
        bar.update(length)
