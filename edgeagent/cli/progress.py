"""A progress bar on standard error."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

import click

_Item = TypeVar("_Item")
_REDRAWS = 100


def with_progress(items: Sequence[_Item], label: str) -> Iterator[_Item]:
    """Yield the items. Off a terminal, only the label is printed."""
    size = len(items) // _REDRAWS + 1
    with click.progressbar(range(0, len(items), size), label=label, file=sys.stderr) as starts:
        for start in starts:
            yield from items[start : start + size]
