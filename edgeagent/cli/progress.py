"""A progress bar on standard error."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

import click

_Item = TypeVar("_Item")
_REDRAWS = 100


def with_progress(items: Sequence[_Item], station: str) -> Iterator[_Item]:
    """Yield a station's items. Off a terminal, only the label is printed."""
    size = len(items) // _REDRAWS + 1
    with click.progressbar(
        range(0, len(items), size), label=f"Learning {station}", file=sys.stderr
    ) as starts:
        for start in starts:
            yield from items[start : start + size]
