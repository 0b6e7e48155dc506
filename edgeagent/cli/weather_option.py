"""The options for the weather and the horizons, of the commands that learn from files."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from edgeagent.errors import EdgeagentError
from edgeagent.readings import ALL_HORIZONS, HORIZONS
from edgeagent.sources.files import FileOptions, History
from edgeagent.sources.weather.file import read_weather
from edgeagent.sources.weather.settings import Locality, WeatherSettings
from edgeagent.sources.weather.view import EVERY_STATION, WeatherByStation, WeatherView
from edgeagent.steps import step_of


def _place(_context: click.Context, _option: click.Parameter, text: str | None) -> Locality | None:
    if text is None:
        return None
    with suppress(ValueError):
        latitude, longitude = map(float, text.split(","))
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return Locality.around(latitude, longitude)
    raise click.BadParameter(f"{text!r} is no place; give degrees north and east, such as 52.52,13.41")


weather_option = click.option(
    "--weather",
    "weather_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Learn from these weather forecasts too: CSV with issued, time and quantities.",
)
fetch_weather_option = click.option(
    "--fetch-weather",
    "place",
    callback=_place,
    metavar="LAT,LON",
    help="Learn from Open-Meteo's past forecasts for this place. Free for non-commercial use.",
)
horizons_option = click.option(
    "--horizons",
    type=click.Choice([HORIZONS, ALL_HORIZONS]),
    default=HORIZONS,
    show_default=True,
    help="Hours ahead: one day, or two.",
)


def load_weather(path: Path | None, reading: FileOptions) -> WeatherByStation | None:
    """Read the file, and tell the user on standard error what was used and dropped."""
    if path is None:
        return None
    weather = read_weather(path, reading)
    for note in weather.notes:
        click.echo(note, err=True)
    return weather


def fetch_weather(place: Locality, history: History, settings: WeatherSettings) -> WeatherByStation:
    """The forecasts that had been published during the history."""
    from edgeagent.sources.weather.services.open_meteo import ARCHIVE_START, fetch_archive  # loads HTTP

    if settings.source not in (None, "open-meteo"):
        settings = WeatherSettings()  # the address and the token are another service's
    ends = [step_of(readings[at].time or 0) for readings in history.stations.values() for at in (0, -1)]
    start, end = max(min(ends), ARCHIVE_START), min(max(ends), step_of(time.time())) + 1
    click.echo(f"Fetching Open-Meteo's past forecasts for {place}", err=True)
    issues = fetch_archive(settings, place, start, end, strict=True).issues
    if not issues:
        raise EdgeagentError("Open-Meteo has no forecasts for these hours: its archive starts in 2024")
    return WeatherByStation({EVERY_STATION: issues}, False, [])


def weather_of(weather: WeatherByStation | None, id: str) -> Callable[[int], WeatherView | None] | None:
    """What a `Station` takes as its weather."""
    own = None if weather is None else weather.of(id)
    return None if own is None else own.at
