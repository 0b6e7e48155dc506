"""The files in a zip, and the sheets of a workbook. Both are known by the ending of their name."""

import csv
import io
import re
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

_TABLES = (".csv", ".tsv", ".xlsx")
_TEXTS = (".txt", ".dat", ".tab", ".log")
_ENDING = re.compile(rf"(?<=.)({'|'.join(map(re.escape, _TABLES + _TEXTS))})?(\.gz)?$", re.IGNORECASE)


def files_in(path: Path) -> list[File]:
    """The file itself, or the tables in a zip. Raises FileError.

    A zip's text files are read only if it has no tables, since beside tables they are usually a README.
    """
    if path.suffix.lower() != ".zip":
        return [path]
    with _reading("zip"):
        archive = zipfile.ZipFile(path)
    names = [name for name in sorted(archive.namelist()) if not Path(name).name.startswith(".")]
    tables = [name for name in names if name.lower().endswith((*_TABLES, ".gz"))]
    members = tables or [name for name in names if name.lower().endswith(_TEXTS)]
    if not 0 < len(members) <= MAX_MEMBERS:
        raise FileError(say.ZIP_MEMBERS(count=len(members), limit=MAX_MEMBERS))
    return [zipfile.Path(archive, name) for name in members]


def stem_of(file: File) -> str:
    """The file's name without an ending such as `.csv` or `.csv.gz`."""
    return _ENDING.sub("", file.name, count=1)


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
            # A sheet leaves out a row's empty last cells. Padding keeps that row from looking cut off.
            width = max(width, len(row))
            padding = [""] * (width - len(row))
            line = io.StringIO()
            csv.writer(line).writerow([*map(_text, row), *padding])
            yield line.getvalue()


def _text(cell: object) -> str:
    if isinstance(cell, datetime):  # it is stored as a fraction of a day, which may fall just short
        return (cell + timedelta(seconds=0.5)).isoformat(" ", "seconds")
    return "" if cell is None else " ".join(str(cell).splitlines())


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Turn any error into a FileError: a damaged zip or workbook can make its library raise anything."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(say.CANNOT_OPEN(cause=error.strerror or str(error))) from error
    except Exception as error:
        raise FileError(say.DAMAGED(kind=kind, cause=str(error)[:100])) from error
