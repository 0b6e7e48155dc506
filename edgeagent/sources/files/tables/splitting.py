"""A file as tables of text: its delimiter and headers found.

Most files hold one table. InfluxDB writes several, as does joining exports end to end.
"""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.sources.files.tables.columns import Allowance, Table
from edgeagent.sources.files.tables.headers import Layout, no_column, read_header
from edgeagent.sources.files.tables.notes import Notes, counted, quoted
from edgeagent.sources.files.tables.options import FileOptions

MAX_LINE_LENGTH = 65_536
MAX_COLUMNS = 1000
MAX_TABLES = 200
MAX_HEADER_LINE = 100

_LINES_AT_ONCE = 128
_DELIMITERS = ",;\t|"
_DATED = re.compile(r"^\d\d\W|\d:\d\d|\b(19|20)\d\d\b")
# A cell that starts with a date or a Unix time, or is a decimal fraction.
_DATUM = re.compile(r"\d+[-/. ]+\w+[-/. ]+\d|\w{3,9}\.? \d\d?,? \d{4}|(20\d{6}|1\d{9})|-?\d+[.,]\d+\s*$")
_DIGITS = re.compile(r"[+-]?\d[\d\s.,:/TZ+-]*")


class _Candidate(NamedTuple):
    """A line that may be the header. Its first three fields say how likely that is."""

    is_no_comment: bool
    fits: bool
    """Rows of data as wide as it follow."""
    words: int
    position: int
    delimiter: str
    layout: Layout


def read_tables(path: Path, options: FileOptions, allowance: Allowance, notes: Notes) -> list[Table]:
    """Read a text file, which may be gzipped. Each table returned has rows."""
    try:
        with path.open("rb") as file:
            data = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            if path.is_file():  # it can be read twice, and counting takes far less than parsing
                _check_length(data, allowance)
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


def _check_length(data: io.BufferedIOBase, allowance: Allowance) -> None:
    lines = 0
    # No further than a file within the limits could be of use, however well it was compressed.
    for block in islice(iter(partial(data.read, 1 << 20), b""), 1000):
        lines += block.count(b"\n")
        allowance.check("lines", lines)
    data.seek(0)


def _lines(text: TextIO, allowance: Allowance) -> Iterator[str]:
    source, before = iter(partial(text.readline, MAX_LINE_LENGTH + 1), ""), 0
    while lines := list(islice(source, _LINES_AT_ONCE)):
        if len(longest := max(lines, key=len)) > MAX_LINE_LENGTH:
            number = before + lines.index(longest) + 1
            raise EdgeagentError(f"line {number} is longer than {MAX_LINE_LENGTH:,} characters: is this CSV?")
        allowance.spend("lines", len(lines))
        before += len(lines)
        yield from lines


def _find_header(lines: list[str], options: FileOptions) -> tuple[int, str]:
    """The position and delimiter of the first line that names a time and values, or else the likeliest."""
    likeliest: _Candidate | None = None
    data = None
    for position, line in enumerate(lines):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            rows = csv.reader(lines[position : position + 10], delimiter=delimiter, skipinitialspace=True)
            row = next(rows)
            if len(row) > MAX_COLUMNS:
                raise EdgeagentError(f"line {position + 1} has more than {MAX_COLUMNS:,} columns")
            if not any(map(str.strip, row)) or (row[0].startswith("#") and len(row) < 2):
                continue
            layout = read_header(row, options.columns)
            if layout.has_time() and layout.has_values() and _is_header(row, options):
                return position, delimiter
            if _is_data(row):
                data = data or line.strip()
                break
            fits = len(row) > 1 and any(len(below) >= len(row) - 1 and _is_data(below) for below in rows)
            words = sum(bool(cell) and not _DIGITS.match(cell) for cell in row)
            candidate = _Candidate(not row[0].startswith("#"), fits, words, position, delimiter, layout)
            if not data and (likeliest is None or candidate[:3] > likeliest[:3]):
                likeliest = candidate
    if likeliest and likeliest.fits and likeliest.layout.open:
        return likeliest.position, likeliest.delimiter
    if likeliest and (likeliest.words > 1 or not data):
        raise no_column(likeliest.layout, likeliest.position + 1)
    if data:
        raise UsageError(
            f"no header row comes before {quoted(data)}; add a first line that names each column, "
            "such as time,pm25,humidity"
        )
    raise EdgeagentError("the file is empty")


def _is_data(row: list[str]) -> bool:
    return any(map(_DATUM.match, row)) or (bool(_DATED.search(row[0] if row else "")) and row[0].isdigit())


def _is_header(row: list[str], options: FileOptions) -> bool:
    """Whether a row could be a header: it has no number or time, save one that the user calls a header."""
    return all(cell in options.columns.values() for cell in filter(_DIGITS.fullmatch, row))


class _Splitter:
    """Deals rows to the table of the header above them, and accounts for those that do not fit it."""

    def __init__(self, header: list[str], delimiter: str, options: FileOptions, allowance: Allowance) -> None:
        self._delimiter, self._options, self._allowance = delimiter, options, allowance
        self._tables: dict[tuple[str, ...], Table] = {}
        self._short: list[int] = []
        self._overlong: list[int] = []
        self._start(header, read_header(header, options.columns))

    def _start(self, header: list[str], layout: Layout) -> None:
        if tuple(header) not in self._tables:
            self._tables[tuple(header)] = Table(layout, self._delimiter, self._allowance)
        if len(self._tables) > MAX_TABLES:
            raise EdgeagentError(f"more than {MAX_TABLES} different headers")
        self._table = self._tables[tuple(header)]
        self._full_width = len(header)
        self._width = max(at for at, cell in enumerate(layout.header) if cell) + 1

    def take(self, rows: Sequence[list[str]], first: int, last_lines: Sequence[int]) -> None:
        """Take rows that start on line `first`. Most often all are plain data, which is seen at once."""
        if (
            last_lines[-1] - first < len(rows)
            and set(map(len, rows)) == {self._full_width}
            and (self._width == self._full_width or not any(any(row[self._width :]) for row in rows))
            and any(all(map(_DIGITS.fullmatch, column)) for column in zip(*rows, strict=True))
        ):
            self._table.add(rows, last_lines)
            return
        for row, before, last_line in zip(rows, (first - 1, *last_lines), last_lines, strict=False):
            self._take_row(row, before + 1, last_line)

    def _take_row(self, row: list[str], line: int, last_line: int) -> None:
        """A row ends on a later line if a quoted cell has a line break."""
        if last_line > line and any(
            cell.count(self._delimiter) >= self._width - 1 for cell in row if len(cell.splitlines()) > 1
        ):
            raise EdgeagentError(f"line {line} opens a quote that swallows the rows after it")
        if not any(map(_DIGITS.fullmatch, row)) and self._take_text(row):
            return
        if len(row) > self._width and "".join(row[self._width :]).strip():
            self._overlong.append(line)
            return
        if (missing := self._full_width - len(row)) > 0:
            if row[0].startswith("#"):
                return
            if len(row) < self._width:
                self._short.append(line)
            row += [""] * missing
        self._table.add([row], [line])

    def _take_text(self, row: list[str]) -> bool:
        """Take a row without numbers if it is empty, a comment, the units or another header."""
        if not "".join(row).strip():
            return True
        if known := self._tables.get(tuple(row)):
            self._start(row, known.layout)
            return True
        if row[0].startswith("#"):
            return True
        if len(row) > MAX_COLUMNS or any(map(_DATED.search, row)):
            return False
        layout = read_header(row, self._options.columns)
        has_time = layout.time_parts or any(layout.header[at] for at in layout.times)
        is_first = not self._table.lines and not self._table.unit_row
        if has_time and (layout.has_values() or (not is_first and sum(map(bool, row)) > 1)):
            self._start(row, layout)
        elif is_first:
            self._table.unit_row = row
        else:
            return False
        return True

    def finish(self, last_line: int, notes: Notes) -> list[Table]:
        if self._short == [last_line]:  # the last cell of a line that was cut off may have lost digits
            notes.drop(1, "row", "cut off", self._table.drop_last())
        elif self._short:
            count = counted(len(self._short), "row")
            notes.remark(f"{count} had fewer cells than the header (line {self._short[0]})")
        for table in self._tables.values():
            table.flush()
        filled = [table for table in self._tables.values() if table.lines]
        _account_for_overlong(self._overlong, sum(len(table.lines) for table in filled), notes)
        if not filled:
            notes.remark("no rows under the header")
        return filled


def _split(lines: Iterator[str], options: FileOptions, allowance: Allowance, notes: Notes) -> list[Table]:
    opening = list(islice(lines, MAX_HEADER_LINE))
    skipped, delimiter = _find_header(opening, options)
    if skipped:
        notes.remark(f"the header is on line {skipped + 1}")
    reader = csv.reader(chain(opening[skipped:], lines), delimiter=delimiter, skipinitialspace=True)
    splitter = _Splitter(next(reader), delimiter, options, allowance)
    last_line = skipped + reader.line_num
    while numbered := [(row, skipped + reader.line_num) for row in islice(reader, _LINES_AT_ONCE)]:
        rows, last_lines = zip(*numbered, strict=True)
        splitter.take(rows, last_line + 1, last_lines)
        last_line = last_lines[-1]
    tables = splitter.finish(last_line, notes)
    for table in tables:
        table.title, table.header_line = "".join(opening[:skipped]), skipped + 1
    return tables


def _account_for_overlong(lines: list[int], kept: int, notes: Notes) -> None:
    if len(lines) > max(kept // 10, 1 if kept else 0):
        raise EdgeagentError(
            f"{counted(len(lines), 'row')} had more cells than the header, the first on line {lines[0]}. "
            "If numbers have decimal commas, quote them or separate the columns with semicolons"
        )
    if lines:
        notes.drop(len(lines), "row", "more cells than the header", lines[0])
