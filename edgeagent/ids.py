"""Station ids: safe in a topic, a file name and a query, and never shared by two names."""

import hashlib
import re
import unicodedata
from collections.abc import Container
from functools import lru_cache

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,199}")
_ACCENTS = re.compile("[\u0300-\u036f]")
"""Other scripts' marks are vowels and the like, which make another word."""


def station_id(name: str) -> str:
    """The name itself where that is safe. Otherwise its safe letters, then a hash of all of it."""
    if _ID.fullmatch(name):
        return name
    letters = "".join(c for c in unicodedata.normalize("NFKD", name[:200]) if not unicodedata.combining(c))
    readable = "-".join(re.findall("[A-Za-z0-9]+", letters))[:48]
    return f"{readable or 'station'}-{_digest(name)}"


def shown_name(id: str, device_name: str) -> str:
    """What people see: the device's name that the id was made from. A later namesake keeps its id."""
    fit = 0 < len(device_name) <= 200 and device_name.isprintable()
    return device_name if fit and station_id(device_name) == id else id


@lru_cache(maxsize=8192)
def loose_name(name: str) -> str:
    """What two spellings of a name share, such as `Living room` and Home Assistant's `living_room`.

    That is all but case, accents, spaces and punctuation. Numbers stay apart: `11-2` is not `1-12`.
    """
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", name.casefold()))
    spaced = "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in text)
    return re.sub(r"(?<=\d) +(?=\d)", "-", spaced).replace(" ", "") or name


def likely_name(id: str) -> str:
    """What is left of a name in its id, for a station that no device has named."""
    return re.sub(r"(?<=.)-[0-9a-f]{8}\Z", "", id)


def free_id(name: str, network: str, taken: Container[str]) -> str:
    """The id for a new device: its name's, or where that is taken, one that its network sets apart."""
    id = base = station_id(name)
    while id in taken:
        id = f"{base[:191]}-{_digest(f'{network}/{id}')}"
    return id


def shard_of(id: str, shards: int) -> int:
    """Which of several agents serves a station. This must never change: it decides where history lies."""
    return int(_digest(id), 16) % shards


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
