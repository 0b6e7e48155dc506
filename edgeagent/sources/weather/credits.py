"""What a service's licence wants said wherever its weather is shown."""

from typing import NamedTuple

LICENCE_URL = "https://creativecommons.org/licenses/by/4.0/"


class Credit(NamedTuple):
    """Both services license their data under CC BY 4.0."""

    text: str
    url: str

    def __str__(self) -> str:
        return f"{self.text} ({self.url}), adapted, under CC BY 4.0 ({LICENCE_URL})"


CREDITS = {
    "open-meteo": Credit("Weather data by Open-Meteo.com, air quality by CAMS", "https://open-meteo.com/"),
    "met-norway": Credit("Weather data from MET Norway", "https://api.met.no/"),
}
"""By an issue's source."""
