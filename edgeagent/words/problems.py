"""What is wrong with a sensor, and what to do about it."""

from typing import NamedTuple

from edgeagent.station.series.health import Health


class Trouble(NamedTuple):
    """A problem as the page puts it."""

    what: str
    remedy: str
    since: str | None


def troubles(health: Health) -> list[Trouble]:
    """None for a sound sensor. A reason is worded as `what is wrong: what to do`."""
    reasons = {health.reason: health.since} | {warning.text: warning.since for warning in health.warnings}
    found = []
    for reason, since in reasons.items():
        if reason:
            what, _, remedy = reason.replace("`", "").rstrip(".").partition(": ")
            found.append(Trouble(_sentence(what), _sentence(remedy), since))
    return found


def _sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:]}."
