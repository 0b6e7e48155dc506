"""The marks that say whether a station is indoors or private, in files and in messages."""

import re
from collections.abc import Collection, Iterable

from edgeagent.places import Place

_INDOORS, _OUTDOORS = Place(indoor=True), Place(indoor=False)
_PRIVATE, _PUBLIC = Place(public=False), Place(public=True)
_OPPOSITES = {_INDOORS: _OUTDOORS, _OUTDOORS: _INDOORS, _PRIVATE: _PUBLIC, _PUBLIC: _PRIVATE}
_WORDS = {
    **dict.fromkeys(("indoor", "indoors", "inside"), _INDOORS),
    **dict.fromkeys(("outdoor", "outdoors", "outside"), _OUTDOORS),
    **dict.fromkeys(("private", "privat", "secret", "restricted", "confidential", "unlisted"), _PRIVATE),
    **dict.fromkeys(("hidden", "hide", "hidefrommap"), _PRIVATE),
    **dict.fromkeys(("public", "visible", "published", "onmap", "showonmap"), _PUBLIC),
}
"""Each is a header, or a cell under any header."""
_ANSWERS = {
    **dict.fromkeys(
        ("true", "t", "yes", "y", "1", "x", "wahr", "ja", "vrai", "oui", "verdadero", "sí"), True
    ),
    **dict.fromkeys(("false", "f", "no", "n", "0", "falsch", "nein", "faux", "non", "falso"), False),
}
_HIDING = re.compile(r"priv|hid(?:e|den)|secre|confidential", re.IGNORECASE)
_HINT = re.compile(rf"{_HIDING.pattern}|publi|visib|indoor", re.IGNORECASE)


_KINDS = ("locationtype", "sitetype", "placement", "environment", "exposure", "access")
"""Headers whose cells may be words such as `inside`."""


def names_mark(header: str) -> bool:
    return _header(header) in _WORDS


def may_hold_marks(header: str) -> bool:
    is_likely = names_mark(header) or _header(header) in _KINDS or bool(_HINT.search(header))
    return is_likely and not header.strip().startswith("#")


def marks_among(header: str, cells: Collection[str]) -> list[tuple[str, str]]:
    """The cells of a history's column that are marks. A `visibility` column may hold the weather instead."""
    if _header(header) == "locationtype" and _says_yes_or_no(cells):
        header = "indoor"  # PurpleAir's 1 is inside
    is_mark = names_mark(header) or (_HIDING.search(header) and _says_yes_or_no(cells))
    return [(header, cell) for cell in cells if is_mark or self_evident(cell)]


def _says_yes_or_no(cells: Collection[str]) -> bool:
    unread = [_cell(cell) for cell in cells if not self_evident(cell)]
    return bool(unread) and all(cell in _ANSWERS for cell in unread)


def self_evident(cell: str) -> bool:
    """Whether a cell is a mark whatever its header says, as `private` is."""
    return _cell(cell) in _WORDS


def looks_like_marks(header: str, cells: Collection[str]) -> bool:
    """Whether a column that is not understood may yet be meant to hide a station."""
    return _says_yes_or_no(cells) or (bool(_HINT.search(header)) and not all(map(self_evident, cells)))


def read_marks(cells: Iterable[tuple[str, str]]) -> Place:
    """What some headers and their cells say. The mark that hides wins. Raises ValueError for other words."""
    said = set()
    for header, cell in cells:
        if self_evident(cell):
            said.add(_WORDS[_cell(cell)])
        elif not names_mark(header):
            raise ValueError(
                f"the column {header[:60]!r} is not understood: call it private, or put a # before its name"
            )
        elif (answer := _ANSWERS.get(_cell(cell))) is not None:
            mark = _WORDS[_header(header)]
            said.add(mark if answer else _OPPOSITES[mark])
        else:
            raise ValueError(f"{_header(header)} is {cell[:60]!r}: write true or false")
    indoor = next((mark.indoor for mark in (_INDOORS, _OUTDOORS) if mark in said), None)
    public = next((mark.public for mark in (_PRIVATE, _PUBLIC) if mark in said), None)
    return Place(None, indoor, public)


def _header(text: str) -> str:
    """`is_public` and `Public (y/n)` are `public`."""
    return re.sub(r"[(\[].*|[\W_]", "", text.lower()).removeprefix("is")


def _cell(text: str) -> str:
    """A spreadsheet may write 1 as `1.0`."""
    return re.sub(r"[.,]0+$", "", text.strip().lower())
