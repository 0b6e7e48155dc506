"""Whether the weather's source answers. Nothing is called unless one is set."""

from edgeagent.cli.admin.doctor.finding import Finding, failed, passed, warned
from edgeagent.config.schema import Config
from edgeagent.errors import EdgeagentError
from edgeagent.sources.weather.credits import CREDITS
from edgeagent.sources.weather.fetching import fetch
from edgeagent.steps import step_of


def check(config: Config, now: float) -> Finding:
    settings = config.weather
    if settings.source is None:
        return passed("weather", "none is fetched; a [weather] source would help to foresee bad air")
    needs_place = settings.source != "home-assistant"
    place = next(iter(config.weather_places().values()), None) if needs_place else None
    if needs_place and not place:
        fix = "To try it now, set latitude and longitude."
        return warned("weather", "the place is left to Home Assistant", fix)
    try:
        (issue,), flaws, *_ = fetch(settings, place, now)
    except EdgeagentError as error:
        return failed("weather", f"{settings.source}: {error}", "Check the network, and the [weather] table.")
    hours = issue.end - 1 - step_of(now)
    text = f"{settings.source} forecasts {', '.join(issue.quantities)} for {max(hours, 0)} hours"
    text += f" at {place}" if place else ""
    text += f"\n{CREDITS[settings.source]}" if settings.source in CREDITS else ""
    if hours < 24:
        return warned("weather", text, "That is less than a day: check this machine's clock, and the source.")
    if flaws:
        return warned("weather", text, f"The rest is used, but this is incomplete: {', '.join(flaws)}.")
    return passed("weather", text)
