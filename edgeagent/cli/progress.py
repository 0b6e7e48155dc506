"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

_REDRAWS = 100


@contextmanager
def learning(stations: str, length: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that moves the bar on. Off a terminal, only the label is printed."""
    label, least = f"Learning {stations}", length // _REDRAWS + 1
    with click.progressbar(length=length, label=label, file=sys.stderr, update_min_steps=least) as bar:
        yield bar.update
        bar.update(length)
