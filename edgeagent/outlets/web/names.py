"""Which station an address means. `known` holds each station's shown name by its id."""

from collections.abc import Mapping
from difflib import get_close_matches

from edgeagent.ids import loose_name


def find(wanted: str, known: Mapping[str, str]) -> str | None:
    """The id of the only station with this name or id, however it is spaced or capitalised."""
    for spell in (str, loose_name):
        spelled = spell(wanted)
        if len(ids := [id for id, name in known.items() if spelled in (spell(id), spell(name))]) == 1:
            return ids[0]
    return None


def nearest(wanted: str, known: Mapping[str, str]) -> str | None:
    """The id of the station whose name or id is most like this, if any is."""
    ids = {loose_name(text): id for id, name in known.items() for text in (id, name)}
    wanted = loose_name(wanted[:200])
    like = get_close_matches(wanted, ids, 1) or [text for text in ids if wanted in text]
    return ids[like[0]] if like else None
