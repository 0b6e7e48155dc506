"""What a source has to tell the user: notes, each a code with values.

`files.tables.say` and `sensors.reasons` list the codes with their English. `Note.sentence` fills it in.
"""

import string
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec

MAX_LISTED = 30
MAX_QUOTED_LENGTH = 60


@dataclass(frozen=True, eq=False)
class Wording:
    """A code, with its fact and the advice that follows where the reader can take it.

    `{name!r}` quotes a source's own text, and `{count:rows}` is `1 row` or `2 rows`. A list is spelled out.
    """

    fact: str
    on_format: str = ""
    """Advice on an option that says how the text is written, such as `--timezone`."""
    on_columns: str = ""
    """Advice on an option that says what a history's columns hold, such as `--column`."""

    def __call__(self, **values: object) -> "Note":
        frozen = ((name, tuple(value) if type(value) is list else value) for name, value in values.items())
        return Note(self, tuple(frozen))


class Note(msgspec.Struct, frozen=True):
    """One thing to tell. Equal notes are told once."""

    code: Wording
    values: tuple[tuple[str, object], ...] = ()
    where: object = None
    """The file or files that it is about."""

    def about(self, where: object) -> "Note":
        return Note(self.code, self.values, where)

    @lru_cache(maxsize=128)  # noqa: B019 (most messages that are no reading give one of a few reasons)
    def sentence(self, *, on_format: bool = True, on_columns: bool = True) -> str:
        """With the advice on those options that the reader has. A weather file's columns take none."""
        return _Sentences(on_format, on_columns).of(self)

    def __str__(self) -> str:
        return self.sentence()


class _Sentences(string.Formatter):
    def __init__(self, on_format: bool, on_columns: bool) -> None:
        self._on_format, self._on_columns = on_format, on_columns

    def of(self, note: Note) -> str:
        template = note.code.fact
        if self._on_format:
            template += note.code.on_format
        if self._on_columns:
            template += note.code.on_columns
        text = self.format(template, **dict(note.values))
        return f"{note.where}: {text}" if note.where else text

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return quoted(value) if conversion == "r" else value

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Note):
            return self.of(value)
        if isinstance(value, tuple) and value and isinstance(value[0], Note):
            return "; ".join(filter(None, map(self.of, value)))
        if isinstance(value, tuple):
            return listed(value)
        if format_spec.endswith("s"):
            return counted(value, format_spec.removesuffix("s"))
        return format(value, format_spec)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """Text from a file, short and safe to print on a terminal."""
    return repr(text if len(text) <= MAX_QUOTED_LENGTH else text[:MAX_QUOTED_LENGTH] + "...")


def listed(texts: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, texts)))
    more = f" and {len(distinct) - MAX_LISTED} more" if len(distinct) > MAX_LISTED else ""
    return ", ".join(map(quoted, distinct[:MAX_LISTED])) + more
