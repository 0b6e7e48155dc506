"""Shorthand for feeding a decoder."""

import json

from edgeagent.sources.sensors.decoder import Decoder


def send(decoder, topic, payload):
    """Decode bytes, text, or anything else as JSON."""
    if not isinstance(payload, bytes | str):
        payload = json.dumps(payload)
    return decoder.decode(topic, payload if isinstance(payload, bytes) else payload.encode())


def read(topic, payload, decoder=None):
    """The station and rounded values of each reading that has any."""
    return [
        (reading.station, {quantity: round(value, 1) for quantity, value in reading.values.items()})
        for reading in send(decoder or Decoder(), topic, payload).readings
        if reading.values
    ]
