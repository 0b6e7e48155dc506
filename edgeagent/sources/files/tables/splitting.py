"""A file's rows, dealt into a table for each header.

Most files hold one table. InfluxDB writes several, as does joining exports end to end.
"""

import re

from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import Allowance, Origin, Table
from edgeagent.sources.files.tables.containers import File
from edgeagent.sources.files.tables.headers import no_column, read_header
from edgeagent.sources.files.tables.notes import FileError, Notes, OptionError
from edgeagent.sources.files.tables.options import FileOptions
from edgeagent.sources.files.tables.text import MAX_COLUMNS, Start, Text, open_texts

MAX_TABLES = 200

_DATED = re.compile(r"^\d\d\W|\d:\d\d|\b(19|20)\d\d\b")
# A cell that starts with a date or a Unix time, or is a decimal fraction.
_DATUM = re.compile(r"\d+[-/. ]+\w+[-/. ]+\d|\w{3,9}\.? \d\d?,? \d{4}|(20\d{6}|1\d{9})|-?\d+[.,]\d+\s*$")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_ENTITY = re.compile(r"[a-z_]+\.[a-z0-9_]+")
_DIGITS = re.compile(r"[+-]?\d[\d\s.,:/TZ+-]*")


def read_tables(file: File, options: FileOptions, allowance: Allowance, notes: Notes) -> list[Table]:
    """Each table returned has rows. Beside sheets of readings, others are left out. Raises FileError."""
    sheets, tables, refusals = [], [], []
    with open_texts(file, options.encoding, allowance) as texts:
        for sheet, text in texts:
            sheets.append(sheet)
            try:
                tables += _read_sheet(text, sheet, options, allowance, notes)
            except FileError as error:
                if not isinstance(error, OptionError) and error.note != say.EMPTY():
                    raise
                refusals.append(error)
    if refusals and len(refusals) == len(sheets):
        raise next((one for one in refusals if isinstance(one, OptionError)), refusals[0])
    if len(sheets) > 1:
        tables = [one for one in tables if one.layout.has_time() and one.layout.has_values()] or tables
        notes.add(say.SHEETS(names=[one.origin.sheet for one in tables], count=len(sheets)))
    return tables


def _read_sheet(
    text: Text, sheet: str, options: FileOptions, allowance: Allowance, notes: Notes
) -> list[Table]:
    if _JSON.match("".join(text.opening[:5])):
        raise OptionError(say.JSON())
    header = _find_header(text, options)
    if header.line > 1:
        notes.add(say.HEADER_LINE(line=header.line))
    title = "".join(text.opening[: header.line - 1])
    origin = Origin(options, notes, allowance, header.delimiter, header.line, title, sheet)
    splitter = _Splitter(header.cells, origin)
    for line, row in text.rows(header, most_delimiters=splitter.width - 2):
        splitter.take(row, line)
    return splitter.finish(notes)


def _find_header(text: Text, options: FileOptions) -> Start:
    """The first line that names a time and values, or else the likeliest above the data."""
    above_data, data_lines = [], set()
    for start in text.starts():
        if start.line in data_lines:
            continue
        layout = read_header(start.cells, options.columns)
        if layout.has_time() and layout.has_values() and _is_header(start.cells, options):
            return start
        if _is_data(start.cells):
            data_lines.add(start.line)
        elif not data_lines:
            above_data.append(start)
    if above_data:
        best = max(above_data, key=lambda one: (one.cells[0][:1] != "#", _fits(text, one), _words(one)))
        layout = read_header(best.cells, options.columns)
        if layout.open and _fits(text, best):
            return best
        if _words(best) > 1 or not data_lines:
            raise no_column(layout, best.line)
    if data_lines:
        raise OptionError(say.NO_HEADER(row=text.opening[min(data_lines) - 1].strip()))
    raise FileError(say.EMPTY())


def _fits(text: Text, start: Start) -> bool:
    """Whether rows of data follow that are as wide."""
    header, *rows = text.glance(start.line, start.delimiter)
    return len(header) > 1 and any(len(row) >= len(header) - 1 and _is_data(row) for row in rows)


def _words(start: Start) -> int:
    return sum(bool(cell) and not _DIGITS.match(cell) for cell in start.cells)


def _is_data(row: list[str]) -> bool:
    return any(map(_DATUM.match, row)) or (bool(_DATED.search(row[0] if row else "")) and row[0].isdigit())


def _is_header(row: list[str], options: FileOptions) -> bool:
    """Whether a row could be a header: it has no number or time, save one that the user calls a header."""
    return all(cell in options.columns.values() for cell in filter(_DIGITS.fullmatch, row))


class _Splitter:
    """Deals rows to the table of the header above them, and accounts for those that do not fit it."""

    def __init__(self, header: list[str], origin: Origin) -> None:
        self._origin, self._options = origin, origin.options
        self._tables: dict[tuple[str, ...], Table] = {}
        self._short: list[int] = []
        self._overlong: list[int] = []
        self._last_line = 0
        self._entity: list[str] = []
        """The cell that each row gains, below a line that only names its entity."""
        self._start(header)

    def _start(self, header: list[str]) -> None:
        layout = read_header(header, self._options.columns)
        if tuple(header) not in self._tables:
            self._tables[tuple(header)] = Table(layout, self._origin)
        if len(self._tables) > MAX_TABLES:
            raise FileError(say.MANY_HEADERS(limit=MAX_TABLES))
        self._table = self._tables[tuple(header)]
        self._full_width = len(header)
        self.width = max(at for at, cell in enumerate(layout.header) if cell) + 1
        """Up to the last column that has a name."""

    def take(self, row: list[str], line: int) -> None:
        self._last_line = line
        if not any(map(_DIGITS.fullmatch, row)) and self._take_text(row):
            return
        if self._entity:
            row = self._entity + row
        if len(row) > self.width and "".join(row[self.width :]).strip():
            self._overlong.append(line)
            return
        if (missing := self._full_width - len(row)) > 0:
            if row[0].startswith("#"):
                return
            if len(row) < self.width:
                self._short.append(line)
            row += [""] * missing
        self._table.add(row, line)

    def _take_text(self, row: list[str]) -> bool:
        """Take a row without numbers if it is empty, a comment, the units or another header."""
        if not "".join(row).strip():
            return True
        if tuple(row) in self._tables:
            self._entity = []
            self._start(row)
            return True
        if _ENTITY.fullmatch(row[0]) and not any(row[1:]) and (self._entity or not self._table.lines):
            if not self._entity:
                self._start(["entity_id", *self._table.layout.header])
            self._entity = row[:1]
            return True
        if row[0].startswith("#"):
            return True
        if len(row) > MAX_COLUMNS or any(map(_DATED.search, row)):
            return False
        layout = read_header(row, self._options.columns)
        has_time = layout.time_parts or any(layout.header[at] for at in layout.times)
        is_first = not self._table.lines and not self._table.unit_row
        if has_time and (layout.has_values() or (not is_first and sum(map(bool, row)) > 1)):
            self._entity = []
            self._start(row)
        elif is_first:
            self._table.unit_row = row
        else:
            return False
        return True

    def finish(self, notes: Notes) -> list[Table]:
        if self._short == [self._last_line]:  # the last cell of a line that was cut off may have lost digits
            notes.drop(1, say.CUT_OFF(), self._table.drop_last())
        elif self._short:
            notes.add(say.SHORT_ROWS(count=len(self._short), line=self._short[0]))
        for table in self._tables.values():
            table.flush()
        filled = [table for table in self._tables.values() if table.lines]
        kept = sum(len(table.lines) for table in filled)
        if len(self._overlong) > max(kept // 10, 1 if kept else 0):
            raise FileError(say.WIDE_ROWS(count=len(self._overlong), line=self._overlong[0]))
        if self._overlong:
            notes.drop(len(self._overlong), say.WIDE_ROW(), self._overlong[0])
        if not filled:
            notes.add(say.NO_ROWS())
        return filled
