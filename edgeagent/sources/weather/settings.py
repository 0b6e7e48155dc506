"""Where to fetch the weather, and for which places."""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple
from urllib.parse import unquote

import msgspec
from msgspec import Meta

from edgeagent.places import kilometres

NEARBY_KM = 5.0
_TELLING_LETTERS = 6

Url = Annotated[
    str,
    Meta(
        pattern=r"^https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w.~/-]*)?\Z",
        description="http:// or https:// and a host, as in http://127.0.0.1:8080",
    ),
]
_Entity = Annotated[str, Meta(pattern=r"^weather\.[a-z0-9_]+\Z", description="an id such as weather.home")]
Line = Annotated[str, Meta(pattern=r"^[ -~]{1,1000}\Z", description="one line of ASCII text in quotes")]


class WeatherSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The `[weather]` table."""

    source: Literal["open-meteo", "met-norway", "home-assistant"] | None = None
    """The weather service to fetch forecasts from. By default none is used."""
    url: Url | None = None
    """An address to use instead of the service's usual one, or the address of Home Assistant."""
    air_quality_url: Url | None = None
    """An address to use for Open-Meteo's PM2.5 forecast. By default `url` applies."""
    token: Line | None = None
    """An access token for Home Assistant, or the key of a paid Open-Meteo plan."""
    entity: _Entity | None = None
    """The weather entity in Home Assistant. By default it is the first with an hourly forecast."""
    contact: Line | None = None
    """Your e-mail address or website, which is sent in the `User-Agent` header. `met-norway` requires it."""

    def __repr__(self) -> str:
        return f"WeatherSettings({self.source})"  # never the token

    def redacted(self, text: str) -> str:
        """The text without the words that hold a piece of the token. A reply may echo it, cut or escaped."""
        token = _letters(self.token or "") or self.token
        if not token:
            return text
        pieces = {
            token[at : at + _TELLING_LETTERS] for at in range(max(len(token) - _TELLING_LETTERS, 0) + 1)
        }

        def hidden(word: str) -> str:
            spellings = word, _letters(word), _letters(unquote(word))
            return "..." if any(piece in one for piece in pieces for one in spellings) else word

        return " ".join(map(hidden, text.split(" ")))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


class Locality(NamedTuple):
    """Coordinates to two decimals, which is about a kilometre: a service never learns a house."""

    latitude: float
    longitude: float

    @classmethod
    def around(cls, latitude: float, longitude: float) -> "Locality":
        return cls(round(latitude, 2) + 0.0, round(longitude, 2) + 0.0)

    def __str__(self) -> str:
        return f"{self.latitude},{self.longitude}"

    def nearby(self, others: Iterable["Locality"]) -> "Locality | None":
        """The first of the others that is close enough to share a forecast with."""
        return next((other for other in others if kilometres(self, other) <= NEARBY_KM), None)
