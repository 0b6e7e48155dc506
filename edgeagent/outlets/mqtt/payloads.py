"""Values with their sentences put in, as the topics, the API and `status --json` all give them."""

from typing import Any

from msgspec.structs import asdict

from edgeagent.advice.outlook import Outlook
from edgeagent.advice.ventilation import Ventilation
from edgeagent.words import sentences


def outlook(value: Outlook) -> dict[str, Any]:
    return asdict(value) | {"summary": sentences.summary(value.summary)}


def ventilation(value: Ventilation) -> dict[str, Any]:
    return asdict(value) | {"reason": sentences.airing(value.reason)}
