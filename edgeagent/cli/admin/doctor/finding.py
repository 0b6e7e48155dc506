"""The outcome of one check. Every warning and failure comes with its fix."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """A warning leaves forecasts possible, or is a doubt that a short check cannot settle."""

    level: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str


def passed(subject: str, text: str) -> Finding:
    return Finding("ok", subject, text)


def warned(subject: str, text: str, fix: str) -> Finding:
    return Finding("warn", subject, f"{text}\n{fix}")


def failed(subject: str, text: str, fix: str) -> Finding:
    return Finding("FAIL", subject, f"{text}\n{fix}")


def raised(subject: str, error: Exception) -> Finding:
    """A failure from one of our own errors, whose message holds the fix."""
    return Finding("FAIL", subject, str(error))
