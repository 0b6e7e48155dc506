"""Values with their sentences put in, as the topics, the API and `status --json` all give them."""

from typing import Any

from msgspec.structs import asdict

from edgeagent.advice.outlook import Outlook
from edgeagent.advice.ventilation import Ventilation
from edgeagent.station.series.health import Health
from edgeagent.words import problems, rooms, sentences


def health(value: Health) -> dict[str, Any]:
    warnings = [
        {"code": each.code, "text": problems.line(each.problem), "since": each.since}
        for each in value.warnings
    ]
    return asdict(value) | {"reason": problems.line(value.reason) or None, "warnings": warnings}


def outlook(value: Outlook) -> dict[str, Any]:
    return asdict(value) | {"summary": sentences.summary(value.summary), "advice": sentences.advice(value)}


def ventilation(value: Ventilation) -> dict[str, Any]:
    protection = value.protection
    return {
        "outdoor": value.outdoor,
        "air_now": value.air_now,
        "indoor_pm25": value.indoor_pm25,
        "outdoor_pm25": value.outdoor_pm25,
        "cleanest": value.cleanest,
        "advice": value.advice,
        "reason": rooms.airing(value),
        "protection": protection and asdict(protection) | {"summary": rooms.protection(protection.summary)},
    }
