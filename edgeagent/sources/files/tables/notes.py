"""What reading a file has to tell the user."""

from collections import Counter
from collections.abc import Iterable

MAX_LISTED = 30
MAX_QUOTED_LENGTH = 60


class Notes:
    """Remarks on one file, and a count of what was dropped from it, with the first example of each."""

    def __init__(self) -> None:
        self.assumed_utc = False
        """Times without a zone were read as UTC."""
        self._remarks: dict[str, None] = {}
        self._dropped: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    def remark(self, text: str) -> None:
        self._remarks[text] = None

    def drop(self, count: int, noun: str, cause: str, line: int, cell: str = "") -> None:
        self._dropped[noun, cause] += count
        self._examples.setdefault((noun, cause), f"line {line}" + (f": {quoted(cell)}" if cell else ""))

    def losses(self) -> list[str]:
        return [
            f"dropped {counted(count, noun)}: {cause} ({self._examples[noun, cause]})"
            for (noun, cause), count in self._dropped.items()
        ]

    def lines(self) -> list[str]:
        remarks = list(self._remarks)
        if len(remarks) > MAX_LISTED:
            remarks[MAX_LISTED:] = [f"and {len(remarks) - MAX_LISTED} more such notes"]
        return remarks + self.losses()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """Text from a file, short and safe to print on a terminal."""
    return repr(text if len(text) <= MAX_QUOTED_LENGTH else text[:MAX_QUOTED_LENGTH] + "...")


def listed(texts: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, texts)))
    more = f" and {len(distinct) - MAX_LISTED} more" if len(distinct) > MAX_LISTED else ""
    return ", ".join(map(quoted, distinct[:MAX_LISTED])) + more
