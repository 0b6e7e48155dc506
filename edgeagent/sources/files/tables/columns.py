"""A table's useful columns, as text, and the limits on how much is held."""

import re
import zlib
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.headers import Layout
from edgeagent.sources.files.tables.notes import FileError, Notes, OptionError
from edgeagent.sources.files.tables.options import FileOptions

MAX_LINES = 3_000_000
MAX_CELLS = 20_000_000
MAX_TEXT = 200_000_000
MAX_GROUPS = 10_000

Rows = NDArray[np.intp]
"""Positions of rows in a table."""

_BATCH = 256
"""Rows between flushes. With more, the garbage collector would keep walking through all the columns."""
_SHARED_TEXTS = 100_000
_SPARE_COLUMNS = 4
_ID_HEADER = re.compile(r"(id|name|code|no|nr|number|serial|key|box|kit|unit|logger|monitor|chip)$|^id")
_WORD = re.compile(r"[^\W\d_]{2}|^[^\W\d_]")


class Allowance:
    """How much more may be read. One is shared by all the files of a command."""

    def __init__(self) -> None:
        self._left = {"lines": MAX_LINES, "cells": MAX_CELLS, "characters of distinct text": MAX_TEXT}
        self._limits = dict(self._left)

    def spend(self, what: str, amount: int) -> None:
        self.check(what, amount)
        self._left[what] -= amount

    def check(self, what: str, amount: int) -> None:
        if self._left[what] < amount:
            raise FileError(say.TOO_MUCH(limit=self._limits[what], what=what))


class Packed(Sequence[str]):
    """Cells that all differ, as times do, held as compressed texts: a tenth of a list's memory."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        self._starts: list[int] = []
        self._texts: list[bytes] = []
        self._length = 0
        self.extend(cells)

    def extend(self, cells: Iterable[str]) -> None:
        cells = iter(cells)
        while batch := list(islice(cells, 2 * _BATCH)):
            text = "\n".join(batch)
            if text.count("\n") >= len(batch):
                text = "\n".join(cell.replace("\n", " ") for cell in batch)
            self._starts.append(self._length)
            self._texts.append(zlib.compress(text.encode(errors="surrogatepass"), 1))
            self._length += len(batch)

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        if isinstance(at, slice):
            return list(islice(self, at.start, at.stop, at.step))
        batch = bisect_right(self._starts, at) - 1
        return _unpacked(self._texts[batch])[at - self._starts[batch]]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(_unpacked, self._texts))


def _unpacked(text: bytes) -> list[str]:
    return zlib.decompress(text).decode(errors="surrogatepass").split("\n")


class Origin(NamedTuple):
    """What the tables of one file share."""

    options: FileOptions
    notes: Notes
    allowance: Allowance
    delimiter: str = ","
    header_line: int = 1
    title: str = ""
    """The text above the first header."""
    sheet: str = ""


class Table:
    """The rows under one header."""

    def __init__(self, layout: Layout, origin: Origin) -> None:
        self.layout, self.origin = layout, origin
        self.options, self.notes = origin.options, origin.notes
        self.lines = array("I")
        """Each row's line in the file."""
        self.unit_row: list[str] = []
        """A row of text right under the header, which may give units."""
        self.columns: dict[int, list[str] | Packed] = {at: [] for at in layout.used()}
        if len(layout.times) == 1 and layout.value is None and not layout.open:
            self.columns[layout.times[0]] = Packed()
        self.spare: list[int] = []
        """Columns of no known meaning, which may tell sensors apart."""
        self._waiting: list[list[str]] = []
        self._texts: dict[str, str] = {}

    def add(self, row: list[str], line: int) -> None:
        if len(self._waiting) >= _BATCH:
            self.flush()
        self._waiting.append(row)
        self.lines.append(line)

    def drop_last(self) -> int:
        """Take back the row just added, and give its line."""
        self._waiting.pop()
        return self.lines.pop()

    def flush(self) -> None:
        """Move the rows added so far into `columns`, where equal texts share one object."""
        if not self._waiting:
            return
        if len(self._waiting) == len(self.lines):
            self._keep_spare()
        self.origin.allowance.spend("cells", len(self._waiting) * len(self.columns))
        if len(self._texts) > _SHARED_TEXTS:
            self._texts.clear()
        known = len(self._texts)
        for at, column in self.columns.items():
            cells = [row[at] for row in self._waiting]
            if isinstance(column, Packed):
                self.origin.allowance.spend("characters of distinct text", sum(map(len, cells)))
                column.extend(cells)
            else:
                column.extend(map(self._texts.setdefault, cells, cells))
        new = islice(reversed(self._texts), len(self._texts) - known)
        self.origin.allowance.spend("characters of distinct text", sum(map(len, new)))
        self._waiting.clear()

    def _keep_spare(self) -> None:
        """Going by the first rows, keep a few further columns that could be a sensor's id by another name."""
        keys, known = self.layout.keys, self.layout._replace(open=False).used()
        named, worded = [], []
        for at in (at for at in range(len(keys)) if at not in known and keys[at] not in ("", "channel")):
            cells = {row[at].strip() for row in self._waiting}
            if _ID_HEADER.search(keys[at]):
                named.append(at)
            elif all(map(_WORD.search, cells)):
                worded.append(at)
        self.spare = (named + worded)[:_SPARE_COLUMNS]
        self.columns |= {at: [] for at in self.spare if at not in self.columns}

    def cells(self, at: int, rows: Rows) -> list[str]:
        """A column's cells in some rows. The list may be the column itself."""
        column = self.columns[at]
        whole = column if isinstance(column, list) else list(column)
        is_all = len(rows) == len(whole) and bool(np.all(rows[1:] > rows[:-1]))
        return whole if is_all else list(map(whole.__getitem__, rows.data))

    def headers(self, columns: Iterable[int]) -> list[str]:
        return [self.layout.header[at] for at in columns]

    def note_unused(self, used: Container[int | None]) -> None:
        if unused := [cell for at, cell in enumerate(self.layout.header) if cell and at not in used]:
            self.notes.add(say.NOT_USED(headers=unused))

    def groups(self, columns: Sequence[int], rows: Rows) -> dict[tuple[str, ...], Rows]:
        """Split rows by their texts in some columns, keeping their order."""
        if not columns:
            return {(): rows}
        groups: dict[tuple[str, ...], array[int]] = defaultdict(lambda: array("q"))
        texts = zip(*(map(str.strip, self.cells(at, rows)) for at in columns), strict=True)
        for row, group in zip(rows.data, texts, strict=True):
            groups[group].append(row)
        if len(groups) > MAX_GROUPS:
            raise OptionError(say.MANY_NAMES(headers=self.headers(columns), limit=MAX_GROUPS))
        return {group: np.array(members, np.intp) for group, members in groups.items()}
