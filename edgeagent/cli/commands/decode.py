"""`edgeagent decode`: show what messages mean."""

import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

import click

from edgeagent.cli import options
from edgeagent.readings import Reading
from edgeagent.sources.sensors.decoder import Decoder, why_no_pm25
from edgeagent.words import problems

_BATCH_BYTES = 1 << 20


@click.command("decode")
@options.config
def command(config_path: Path | None) -> None:
    """Show what MQTT messages mean, or why they mean nothing.

    Reads JSON lines with `topic` and `payload` from standard input, and prints one JSON line for each:

    \b
        mosquitto_sub -t '#' -F %j | edgeagent decode
    """
    decoder = options.load_config(config_path).decoder()
    for lines in _batches():
        answers = [_describe(decoder, line) for line in lines]
        # Like the daemon, read a topic's first value again after the attributes that came with it.
        descriptions = (
            _describe(decoder, line)[0] if early else description
            for line, (description, early) in zip(lines, answers, strict=True)
        )
        click.echo("".join(f"{json.dumps(each)}\n" for each in descriptions), nl=False)


def _batches() -> Iterator[list[bytes]]:
    """The lines of standard input, as many at a time as have arrived."""
    rest = b""
    while chunk := cast(BufferedReader, sys.stdin.buffer).read1(_BATCH_BYTES):
        *lines, rest = (rest + chunk).split(b"\n")
        yield [line for line in lines if line.strip()]
    if rest.strip():
        yield [rest]


def _describe(decoder: Decoder, line: bytes) -> tuple[dict[str, Any], bool]:
    """What to print for a line, and whether the message came early."""
    try:
        # mosquitto_sub copies a binary payload into its line as it is.
        message = json.loads(line.decode("utf-8-sig", "surrogateescape"), strict=False)
        topic, payload = message["topic"], message["payload"]
        topic.encode()
        if not isinstance(payload, str):  # null for an empty payload; JSON itself under `-F %J`
            payload = "" if payload is None else json.dumps(payload)
        sent = payload.encode(errors="surrogateescape")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        reason = "The line is not a JSON object with a topic and a payload, as `mosquitto_sub -F %j` prints."
        return {"readings": [], "reason": reason}, False
    decoded = decoder.decode(topic, sent)
    readings = [reading for reading in decoded.readings + decoded.duplicates if reading.values]
    description = {
        "readings": [_describe_reading(reading) for reading in readings],
        "reason": problems.line(why_no_pm25(decoded, sent)) or (None if readings else decoded.reason),
        "topic": topic,
        "firmware": decoded.firmware,
    }
    if readings and decoded.duplicates:
        description["duplicate"] = decoded.reason
    return description, decoded.early


def _describe_reading(reading: Reading) -> dict[str, Any]:
    time = None
    if reading.time is not None:
        moment = datetime.fromtimestamp(reading.time, UTC).replace(tzinfo=None)
        time = moment.isoformat(timespec="milliseconds").removesuffix(".000") + "Z" * reading.zoned
    notes = {"dropped": reading.dropped, "fault": problems.line(reading.fault), "age": reading.age}
    description = {"station": reading.station, "time": time, "values": reading.values}
    return description | {key: note for key, note in notes.items() if note}
