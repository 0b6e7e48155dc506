"""A file as tables of text: its delimiter and headers found, and only the useful columns kept.

Most files hold one table. InfluxDB writes several, as does joining exports end to end.
"""

import csv
import gzip
import io
import re
import zlib
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.sensors.files.headers import Layout, read_header
from edgeagent.sensors.files.notes import Notes, counted, listed
from edgeagent.sensors.files.options import FileOptions

MAX_LINES = 3_000_000
MAX_CELLS = 20_000_000
MAX_TEXT = 200_000_000
MAX_LINE_LENGTH = 65_536
MAX_COLUMNS = 1000
MAX_TABLES = 200
MAX_HEADER_LINE = 100

Rows = NDArray[np.intp]
"""Positions of rows in a table."""

_DELIMITERS = ",;\t|"
_BATCH_CELLS = 50_000
_DIGITS = re.compile(r"[+-]?\d[\d\s.,:/TZ+-]*")


class Allowance:
    """How much more may be read. One is shared by all the files of a command."""

    def __init__(self) -> None:
        self._left = {"lines": MAX_LINES, "cells": MAX_CELLS, "characters of distinct text": MAX_TEXT}
        self._limits = dict(self._left)

    def spend(self, what: str, amount: int) -> None:
        self._left[what] -= amount
        if self._left[what] < 0:
            raise EdgeagentError(
                f"more than {self._limits[what]:,} {what}, the limit for one command; "
                "read the history in parts, or export hourly means"
            )


class Table:
    """The rows under one header."""

    def __init__(self, layout: Layout, delimiter: str, allowance: Allowance) -> None:
        self.layout = layout
        self.delimiter = delimiter
        self.lines = array("I")
        """Each row's line in the file."""
        self.unit_row: list[str] = []
        """A row of text right under the header, which may give units."""
        self.columns: dict[int, list[str]] = {at: [] for at in layout.used()}
        self._allowance = allowance
        self._waiting: list[list[str]] = []
        self._batch = _BATCH_CELLS // len(layout.header)
        self._texts: dict[str, str] = {}

    def add(self, row: list[str], line: int) -> None:
        self._waiting.append(row)
        self.lines.append(line)
        if len(self._waiting) >= self._batch:
            self.flush()

    def flush(self) -> None:
        """Move the rows added so far into `columns`, where equal texts share one object."""
        self._allowance.spend("cells", len(self._waiting) * len(self.columns))
        if len(self._texts) > 2 * _BATCH_CELLS:
            self._texts.clear()
        known = len(self._texts)
        for at, column in self.columns.items():
            cells = [row[at] for row in self._waiting]
            column.extend(map(self._texts.setdefault, cells, cells))
        new = islice(reversed(self._texts), len(self._texts) - known)
        self._allowance.spend("characters of distinct text", sum(map(len, new)))
        self._waiting.clear()

    def cells(self, at: int, rows: Rows) -> list[str]:
        return list(map(self.columns[at].__getitem__, rows.tolist()))

    def groups(self, columns: Sequence[int], rows: Rows) -> dict[tuple[str, ...], Rows]:
        """Split rows by their texts in some columns, keeping their order."""
        if not columns:
            return {(): rows}
        groups: dict[tuple[str, ...], list[int]] = {}
        texts = zip(*(map(str.strip, self.cells(at, rows)) for at in columns), strict=True)
        for row, group in zip(rows.tolist(), texts, strict=True):
            groups.setdefault(group, []).append(row)
        return {group: np.array(members) for group, members in groups.items()}


def read_tables(path: Path, options: FileOptions, allowance: Allowance, notes: Notes) -> list[Table]:
    """Read a text file, which may be gzipped. Each table returned has rows."""
    try:
        with path.open("rb") as file:
            data = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            with io.TextIOWrapper(data, options.encoding, newline="") as text:
                return _split(_lines(text, allowance), options, allowance, notes)
    except UnicodeError as error:
        raise UsageError(
            f"not {options.encoding.upper().removesuffix('-SIG')} text; save it as CSV UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise EdgeagentError(f"the gzip data is damaged or cut short: {error}") from error
    except OSError as error:
        raise EdgeagentError(error.strerror or str(error)) from error
    except csv.Error as error:
        raise EdgeagentError(f"not valid CSV, perhaps because a quote is never closed: {error}") from error


def _lines(text: TextIO, allowance: Allowance) -> Iterator[str]:
    number = 0
    while line := text.readline(MAX_LINE_LENGTH + 1):
        number += 1
        if len(line) > MAX_LINE_LENGTH:
            raise EdgeagentError(f"line {number} is longer than {MAX_LINE_LENGTH:,} characters: is this CSV?")
        allowance.spend("lines", 1)
        yield line


def _find_header(lines: list[str], options: FileOptions) -> tuple[int, str]:
    """The first line that some delimiter splits into a time and values: its position, and that delimiter."""
    nearest: tuple[tuple[bool, int], int, Layout] | None = None
    for position, line in enumerate(lines):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            row = next(
                csv.reader(lines[position : position + 10], delimiter=delimiter, skipinitialspace=True)
            )
            if len(row) > MAX_COLUMNS:
                raise EdgeagentError(f"line {position + 1} has more than {MAX_COLUMNS:,} columns")
            if not any(map(str.strip, row)) or (row[0].startswith("#") and len(row) < 2):
                continue
            layout = read_header(row, options.columns)
            if layout.has_time() and layout.has_values() and _is_header(row, options):
                return position, delimiter
            likeness = (not row[0].startswith("#"), sum(bool(c) and not _DIGITS.match(c) for c in row))
            if nearest is None or likeness > nearest[0]:
                nearest = likeness, position, layout
    if nearest is None:
        raise EdgeagentError("the file is empty")
    _, position, layout = nearest
    missing, role = ("time", "time") if layout.has_values() else ("PM2.5", "pm25")
    raise UsageError(
        f"no header names a {missing} column. Line {position + 1} has {listed(layout.header)}; "
        f"name the column with --column {role}=HEADER"
    )


def _is_header(row: list[str], options: FileOptions) -> bool:
    """Whether a row could be a header: it has no number or time, save one that the user calls a header."""
    return all(cell in options.columns.values() for cell in filter(_DIGITS.fullmatch, row))


def _split(lines: Iterator[str], options: FileOptions, allowance: Allowance, notes: Notes) -> list[Table]:
    opening = list(islice(lines, MAX_HEADER_LINE))
    skipped, delimiter = _find_header(opening, options)
    reader = csv.reader(chain(opening[skipped:], lines), delimiter=delimiter, skipinitialspace=True)
    header = next(reader)
    table = Table(read_header(header, options.columns), delimiter, allowance)
    tables = {tuple(header): table}
    width = _width(header)
    short: list[int] = []
    overlong: list[int] = []
    end = skipped + reader.line_num
    for row in reader:
        line, end = end + 1, skipped + reader.line_num
        if end > line and any(
            cell.count(delimiter) >= width - 1 for cell in row if len(cell.splitlines()) > 1
        ):
            raise EdgeagentError(f"line {line} opens a quote that swallows the rows after it")
        if not any(map(_DIGITS.fullmatch, row)):
            if not "".join(row).strip() or row[0].startswith("#"):
                continue
            next_table = tables.get(tuple(row)) or _new_table(row, delimiter, options, allowance)
            if next_table:
                table = tables[tuple(row)] = next_table
                width = _width(row)
                if len(tables) > MAX_TABLES:
                    raise EdgeagentError(f"more than {MAX_TABLES} different headers")
                continue
            if not table.lines and not table.unit_row and not any(cell[:1].isdigit() for cell in row):
                table.unit_row = row
                continue
        if len(row) > width and "".join(row[width:]).strip():
            overlong.append(line)
            continue
        if len(row) < len(table.layout.header):
            if row[0].startswith("#"):
                continue
            if len(row) < width:
                short.append(line)
            row += [""] * (len(table.layout.header) - len(row))
        table.add(row, line)
    for each in tables.values():
        each.flush()
    if short == [end]:  # the last cell of a line that was cut off may have lost digits
        notes.drop(1, "row", "cut off", table.lines.pop())
        for column in table.columns.values():
            column.pop()
    elif short:
        notes.remark(f"{counted(len(short), 'row')} had fewer cells than the header (line {short[0]})")
    filled = [each for each in tables.values() if each.lines]
    _account_for_overlong(overlong, sum(len(each.lines) for each in filled), notes)
    if not filled:
        notes.remark("no rows under the header")
    return filled


def _width(header: list[str]) -> int:
    return max(at for at, cell in enumerate(header) if cell.strip()) + 1


def _new_table(row: list[str], delimiter: str, options: FileOptions, allowance: Allowance) -> Table | None:
    if len(row) > MAX_COLUMNS or any(cell[:2].isdigit() for cell in row):
        return None
    layout = read_header(row, options.columns)
    named_time = layout.time_parts or any(layout.header[at] for at in layout.times)
    return Table(layout, delimiter, allowance) if named_time and sum(map(bool, layout.header)) > 1 else None


def _account_for_overlong(lines: list[int], kept: int, notes: Notes) -> None:
    if len(lines) > max(kept // 10, 1 if kept else 0):
        raise EdgeagentError(
            f"{counted(len(lines), 'row')} had more cells than the header, the first on line {lines[0]}. "
            "If numbers have decimal commas, quote them or separate the columns with semicolons"
        )
    if lines:
        notes.drop(len(lines), "row", "more cells than the header", lines[0])
