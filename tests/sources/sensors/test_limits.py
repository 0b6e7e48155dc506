"""The decoder's limits, and seeded fuzzing. Set FUZZ_ROUNDS=2000 to dig deeper."""

import json
import os
import random
import tracemalloc

import pytest

from edgeagent.readings import QUANTITIES, format_time
from edgeagent.sources.sensors import fields, memory
from edgeagent.sources.sensors.decoder import MAX_PAYLOAD_BYTES, MAX_TOPIC_LENGTH, Decoder
from edgeagent.sources.sensors.mapping import Mapping
from edgeagent.sources.sensors.payload import MAX_DEPTH
from tests.sources.sensors.messages import read, send
from tests.sources.sensors.test_payloads import CASES

CAUSES = ("too_large", "too_deep", "malformed", "empty", "not_a_reading", "unknown", "no_value", "duplicate")
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "100"))
ODD = [None, True, -1, 0, 1e308, 10**400, float("nan"), "", "x" * 300, "\0", "9999-12-31T23:59:59-23:00"]
ODD += ["0001-01-01T00:00:00+23:00", "1e999", [], {}, [[]], [{}], {"value": []}, {"value": 1, "unit": {}}]


def test_payload_size():
    padded = '{"pm25": 7, "pad": "%s"}'
    room = MAX_PAYLOAD_BYTES - len(padded % "")
    assert read("sensors/a/air", padded % ("x" * room))
    assert send(Decoder(), "sensors/a/air", padded % ("x" * (room + 1))).cause == "too_large"


def test_keys_in_an_object():
    message = {"pm25": 7} | {f"key{n}": n for n in range(1, fields.MAX_KEYS)}
    assert read("sensors/a/air", message)
    assert send(Decoder(), "sensors/a/air", message | {"more": 1}).cause == "too_large"


def test_topic_length():
    assert send(Decoder(), "x" * MAX_TOPIC_LENGTH + "/pm25", "7").cause == "too_large"


@pytest.mark.parametrize(
    ("depth", "cause"), [(MAX_DEPTH, None), (MAX_DEPTH + 1, "too_deep"), (100_000, "too_deep")]
)
def test_nesting(depth, cause):
    payload = '{"pm25": 7, "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"
    assert send(Decoder(), "sensors/a/air", payload).cause == cause


def test_brackets_in_text_and_long_batches_are_not_nesting():
    assert read("sensors/a/air", {"pm25": 7, "note": "[" * 100})
    assert len(read("sensors/a/air", [{"pm25": 7}] * 1000)) == 1000


def test_memory_stops_growing_under_junk_topics_and_keys(monkeypatch):
    monkeypatch.setattr(memory, "MAX_REMEMBERED", 50)
    monkeypatch.setattr(fields, "MAX_CACHED_KEYS", 50)
    decoder = Decoder()

    def junk(numbers):
        for n in numbers:
            send(decoder, f"n{n}/sensor/pm25/state", "7")
            send(decoder, f"n{n}/sensor/pm25/unit_of_measurement", "ppm")
            send(decoder, f"purpleair/{n}", {"pm2_5_atm": 1, "pm2_5_atm_b": 2, f"key{n}": 1})
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        filled = junk(range(200))
        assert junk(range(200, 1000)) - filled < 50_000
    finally:
        tracemalloc.stop()


def mutate_value(value, rng):
    if rng.random() < 0.12:
        return rng.choice(ODD)
    if isinstance(value, dict):
        return {key: mutate_value(item, rng) for key, item in value.items() if rng.random() > 0.05}
    return [mutate_value(item, rng) for item in value] if isinstance(value, list) else value


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(data))
        data[at : at + rng.choice([0, 1, 5, 500])] = rng.choice(
            [b"", b"\xff", *(bytes([c]) for c in b'\\"{[,= /9e-\n')]
        )
    return bytes(data)


def check_contract(decoded):
    has_values = any(reading.values for reading in decoded.readings)
    assert (decoded.cause is None) == (decoded.reason is None) == has_values
    assert decoded.cause in (None, *CAUSES)
    for reading in decoded.readings:
        assert reading.values or reading.dropped
        assert reading.station is None or reading.station.encode()
        assert reading.time is None or format_time(reading.time) > "1980"
        for quantity, value in reading.values.items():
            assert type(value) is float
            assert QUANTITIES[quantity].lowest <= value <= QUANTITIES[quantity].highest


def test_no_message_breaks_the_contract():
    rng = random.Random(ROUNDS)
    decoder = Decoder(
        [Mapping(topic="mapped", quantity="pm25", path="sensorData[0].pm25.value", time_path="mac")]
    )
    topics = [case["topic"] for case in CASES]
    for case in CASES * ROUNDS:
        payload = case["payload"].encode()
        if payload.endswith((b"}", b"]")) and rng.random() < 0.7:
            payload = json.dumps(mutate_value(json.loads(payload), rng)).encode()
        else:
            payload = mutate_bytes(payload, rng)
        mutated = mutate_bytes(case["topic"].encode(), rng).decode(errors="replace")
        for topic in (case["topic"], rng.choice([mutated, rng.choice(topics), "own/topic", "mapped"])):
            check_contract(decoder.decode(topic, payload))


def test_a_cut_off_json_message_is_never_salvaged():
    decoder = Decoder()
    for case in CASES:
        payload = case["payload"].encode()
        if payload.endswith((b"}", b"]")):
            assert not any(
                decoder.decode(case["topic"], payload[:end]).readings for end in range(len(payload))
            )
