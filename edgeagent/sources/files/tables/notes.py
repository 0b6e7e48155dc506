"""The notes that gather while a file is read, and the errors that end the reading."""

from collections import Counter

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.sources.files.tables import say
from edgeagent.sources.wording import MAX_LISTED, Note


class FileError(EdgeagentError):
    """A file or table cannot be read."""

    def __init__(self, note: Note) -> None:
        super().__init__(note)
        self.note = note


class OptionError(FileError, UsageError):
    """A file cannot be read until the user gives an option."""


class Notes:
    """Remarks on one file, and a count of what was dropped from it, with the first example of each."""

    def __init__(self) -> None:
        self._remarks: dict[Note, None] = {}
        self._dropped: Counter[tuple[str, Note]] = Counter()
        self._examples: dict[tuple[str, Note], tuple[int, str]] = {}

    def __contains__(self, note: Note) -> bool:
        return note in self._remarks

    def add(self, note: Note) -> None:
        self._remarks[note] = None

    def drop(self, count: int, cause: Note, line: int, cell: str = "", quantity: str = "") -> None:
        """Count lost rows, or lost values of a quantity."""
        self._dropped[quantity, cause] += count
        self._examples.setdefault((quantity, cause), (line, cell))

    def remarks(self) -> list[Note]:
        return at_most(MAX_LISTED, list(self._remarks))

    def losses(self) -> list[Note]:
        losses = []
        for (quantity, cause), (line, cell) in self._examples.items():
            wording = say.DROPPED_VALUES if quantity else say.DROPPED_ROWS
            example = say.CELL(line=line, cell=cell) if cell else say.LINE(line=line)
            count = self._dropped[quantity, cause]
            losses.append(wording(count=count, quantity=quantity, cause=cause, example=example))
        return losses

    def all(self) -> list[Note]:
        return self.remarks() + self.losses()


def at_most(limit: int, notes: list[Note]) -> list[Note]:
    """The first notes, and a count of the rest."""
    return notes if len(notes) <= limit else [*notes[:limit], say.MORE_NOTES(count=len(notes) - limit)]
