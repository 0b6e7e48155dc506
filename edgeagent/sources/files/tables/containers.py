"""The files in a zip, and the sheets of a workbook. Both are known by the ending of their name."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.notes import FileError

MAX_MEMBERS, MAX_SHEETS = 5000, 50
MAX_WORKBOOK_BYTES = 300_000_000
"""Unpacked."""

File = Path | zipfile.Path

_TABLES = (".csv", ".tsv", ".xlsx", ".gz")
_TEXTS = (".txt", ".dat", ".tab", ".log")


def files_in(path: Path) -> list[File]:
    """The file itself, or the tables in a zip. Beside those, a text is taken for a note. Raises FileError."""
    if path.suffix.lower() != ".zip":
        return [path]
    with _reading("zip"):
        archive = zipfile.ZipFile(path)
    names = [name for name in sorted(archive.namelist()) if not Path(name).name.startswith(".")]
    tables, texts = ([name for name in names if name.lower().endswith(ends)] for ends in (_TABLES, _TEXTS))
    if not 0 < len(tables or texts) <= MAX_MEMBERS:
        raise FileError(say.ZIP_MEMBERS(count=len(tables or texts), limit=MAX_MEMBERS))
    return [zipfile.Path(archive, name) for name in tables or texts]


def is_workbook(file: File) -> bool:
    return file.suffix.lower() == ".xlsx"


@contextmanager
def open_sheets(file: File) -> Iterator[dict[str, Iterator[str]]]:
    """By name, each of a workbook's sheets as lines of CSV. Raises FileError, also while they are read."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"), ExitStack() as opened:
        with _reading("workbook"):
            data = opened.enter_context(file.open("rb"))
            if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_WORKBOOK_BYTES:
                raise FileError(say.TOO_MUCH(limit=MAX_WORKBOOK_BYTES, what="bytes in a workbook"))
            book = opened.enter_context(closing(openpyxl.load_workbook(data, read_only=True, data_only=True)))
        if len(book.worksheets) > MAX_SHEETS:
            raise FileError(say.TOO_MUCH(limit=MAX_SHEETS, what="sheets"))
        yield {cells.title: _lines(cells) for cells in book.worksheets}


def _lines(cells: Any) -> Iterator[str]:
    with _reading("workbook"):
        cells.reset_dimensions()  # some programs state them wrongly
        width = 0
        for row in cells.iter_rows(values_only=True):
            width = max(width, len(row))  # a row ends at its last cell, and is not cut off
            csv.writer(line := io.StringIO()).writerow([*map(_text, row), *[""] * (width - len(row))])
            yield line.getvalue()


def _text(cell: object) -> str:
    if isinstance(cell, datetime):  # it is stored as a fraction of a day, which may fall just short
        return (cell + timedelta(seconds=0.5)).isoformat(" ", "seconds")
    return "" if cell is None else " ".join(str(cell).splitlines())


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """A damaged one fails deep in a library, with an error of any kind."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(say.CANNOT_OPEN(cause=error.strerror or str(error))) from error
    except Exception as error:
        raise FileError(say.DAMAGED(kind=kind, cause=str(error)[:100])) from error
