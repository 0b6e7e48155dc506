"""A file as lines of text, and those as rows of cells. Histories, weather and places are all opened here."""

import codecs
import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import Allowance
from edgeagent.sources.files.tables.containers import File, is_workbook, open_sheets
from edgeagent.sources.files.tables.notes import FileError, OptionError

MAX_LINE_LENGTH = 65_536
MAX_COLUMNS = 1000
MAX_HEADER_LINE = 100

_DELIMITERS = ",;\t|"
_LINES_AT_ONCE = 128


class Start(NamedTuple):
    """A line that may be the header, as one delimiter splits it."""

    line: int
    delimiter: str
    cells: list[str]


class Text:
    """An open file. Its opening lines can be looked at again and again, and the rest read once."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.opening = list(islice(lines, MAX_HEADER_LINE))
        self._rest = lines

    def starts(self) -> Iterator[Start]:
        """Each opening line that is not empty or a plain comment, by each delimiter, the commonest first."""
        for number, line in enumerate(self.opening, 1):
            for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
                cells = next(self.glance(number, delimiter))
                if len(cells) > MAX_COLUMNS:
                    raise FileError(say.MANY_COLUMNS(line=number, limit=MAX_COLUMNS))
                is_comment = len(cells) == 1 and cells[0].startswith("#")
                if any(map(str.strip, cells)) and not is_comment:
                    yield Start(number, delimiter, cells)

    def glance(self, line: int, delimiter: str) -> Iterator[list[str]]:
        """The rows of ten opening lines."""
        return csv.reader(self.opening[line - 1 : line + 9], delimiter=delimiter, skipinitialspace=True)

    def rows(self, header: Start, most_delimiters: int) -> Iterator[tuple[int, list[str]]]:
        """Each row under the header, with its first line.

        A quoted cell may run over several lines. With more delimiters than given, it has swallowed rows.
        """
        # The last line is ended, so that a quote that it leaves open shows as a break in its cell.
        lines = chain(self.opening[header.line - 1 :], self._rest, ["\n"])
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
        next(reader)
        line = header.line + reader.line_num
        for row in reader:
            next_line = header.line + reader.line_num
            if next_line > line + 1 and any(
                "\n" in cell.rstrip() and cell.count(header.delimiter) > most_delimiters for cell in row
            ):
                raise FileError(say.OPEN_QUOTE(line=line))
            if row:
                yield line, row
            line = next_line


@contextmanager
def open_texts(file: File, encoding: str, allowance: Allowance) -> Iterator[Iterator[tuple[str, Text]]]:
    """Each sheet with its name, or the one text without. Raises FileError, also while they are read."""
    try:
        if is_workbook(file):
            with open_sheets(file) as sheets:
                yield ((name, Text(_counted(lines, allowance))) for name, lines in sheets.items())
            return
        with file.open("rb") as stored:
            data: Any = gzip.open(stored) if file.suffix.lower() == ".gz" else stored  # noqa: SIM115
            if file.is_file():  # it can be read twice, and counting takes far less than parsing
                _check_length(data, allowance)
            if data.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                encoding = "utf-16"
            text = io.TextIOWrapper(data, encoding)
            lines = iter(partial(text.readline, MAX_LINE_LENGTH + 1), "")
            yield iter([("", Text(_counted(lines, allowance)))])
    except (zipfile.BadZipFile, RuntimeError) as error:  # the second is for a password
        raise FileError(say.DAMAGED(kind="zip", cause=str(error)[:100])) from error
    except UnicodeError as error:
        raise OptionError(say.NOT_TEXT(encoding=encoding.upper().removesuffix("-SIG"))) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(say.DAMAGED_GZIP(cause=str(error))) from error
    except OSError as error:
        raise FileError(say.CANNOT_OPEN(cause=error.strerror or str(error))) from error
    except csv.Error as error:
        raise FileError(say.NOT_CSV(cause=str(error))) from error


def _check_length(data: io.BufferedIOBase, allowance: Allowance) -> None:
    lines = 0
    # No further than a file within the limits could be of use, however well it was compressed.
    for block in islice(iter(partial(data.read, 1 << 20), b""), 1000):
        lines += block.count(b"\n")
        allowance.check("lines", lines)
    data.seek(0)


def _counted(source: Iterator[str], allowance: Allowance) -> Iterator[str]:
    before = 0
    while lines := list(islice(source, _LINES_AT_ONCE)):
        if len(longest := max(lines, key=len)) > MAX_LINE_LENGTH:
            raise FileError(say.LONG_LINE(line=before + lines.index(longest) + 1, limit=MAX_LINE_LENGTH))
        allowance.spend("lines", len(lines))
        before += len(lines)
        yield from lines
