"""Failures that owners of real sensors reported, as far as decoding has a part in them."""

import pytest

from edgeagent.sources.sensors.decoder import Decoder
from edgeagent.words import problems
from tests.sources.sensors.messages import read, send


def levels(topic, payloads):
    """Each message's PM2.5, or the cause for which it has none."""
    decoder = Decoder()
    results = []
    for payload in payloads:
        decoded = send(decoder, topic, payload)
        reading = decoded.readings[0] if decoded.readings else None
        results.append(decoded.cause if reading is None else reading.values.get("pm25", *reading.dropped[:1]))
    return results


def zigbee(*values):
    return levels("zigbee2mqtt/box", [{"pm25": value} for value in values])


def test_pinned_at_full_scale_reaches_the_health_checks():
    values = {"pm25": 999.9, "pm10": 1999.9}
    assert read("tele/a/SENSOR", {"SDS0X1": {"PM2.5": 999.9, "PM10": 1999.9}}) == [("a", values)]


def test_stale_value_inside_live_messages_ends_at_null():
    decoded = send(Decoder(), "zigbee2mqtt/box", {"pm25": None, "temperature": 21})
    assert decoded.readings[0].values == {"temperature": 21}
    assert decoded.offline == [(decoded.readings[0].network, "box")]


def test_garbage_spikes():
    assert zigbee(6, 43521, 9254, 300) == [6, "out_of_range", "out_of_range", 300]


def test_sentinel_as_data():
    assert zigbee(12, -1, -1, 14) == [12, "sentinel", "sentinel", 14]


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([(0, 80)], 80),
        ([(81, 0.2)], 81),
        ([(900, 0.4)], 0.4),
        ([(20, 70), (20, 75), (20, 72), (20, 80)], 80),
        ([(300, 0.2), (300, 0.5), (300, 0.1), (300, 0.3)], 0.3),
    ],
)
def test_dead_channel_averaged_in(pairs, expected):
    decoder = Decoder()
    for a, b in pairs:
        [reading] = send(decoder, "purpleair/hill", {"pm2_5_atm": a, "pm2_5_atm_b": b}).readings
    assert reading.values == {"pm25": expected}
    assert f"channel {'B' if expected == a else 'A'}" in problems.line(reading.fault)


def test_clean_air_is_no_dead_channel():
    [reading] = send(Decoder(), "purpleair/hill", {"pm2_5_atm": 0, "pm2_5_atm_b": 2}).readings
    assert (reading.values, reading.fault) == ({"pm25": 1}, None)


def test_duplicates():
    decoder = Decoder()
    event = {"model": "Fineoffset-WH0290", "id": 57, "pm2_5_ug_m3": 19}
    counted = []
    for time in ("10:30:00", "10:30:00", "10:30:01", "10:40:00"):
        counted += read("rtl_433/pi/events", event | {"time": f"2026-03-04 {time}"}, decoder)
        counted += read("rtl_433/pi/devices/Fineoffset-WH0290/57/pm2_5_ug_m3", "19", decoder)
    assert counted == [("Fineoffset-WH0290-57", {"pm25": 19})] * 2


def test_late_batches():
    times = [1772620200 - 900 * age for age in range(10)]
    batch = {"sensorData": [{"timestamp": {"value": time}, "pm25": {"value": 5}} for time in times]}
    assert [reading.time for reading in send(Decoder(), "qingping/a/up", batch).readings] == times[::-1]


@pytest.mark.parametrize(
    ("stamp", "time"), [("1970-01-01T00:04:52Z", None), (0, None), (1e300, None), (2087985600, 2087985600)]
)
def test_device_clock_wrong(stamp, time):
    [reading] = send(Decoder(), "sensors/a/air", {"time": stamp, "pm25": 5}).readings
    assert (reading.time, reading.values) == (time, {"pm25": 5})


def test_one_bad_message_stops_intake():
    assert levels("sensors/a/air", ['{"pm25": 1', b"\xff\xfe", {"pm25": 5}]) == ["malformed", "malformed", 5]


def test_nan_spreads():
    assert levels("a/sensor/pm25/state", ["12", "nan", "None", "13"]) == [12, *["not_a_number"] * 2, 13]
    for spelling in ("NaN", "nan", "-Infinity", "1e999", '"NaN"', "9" * 400):
        assert read("sensors/a/air", f'{{"pm25": {spelling}, "humidity": 50}}') == [("a", {"humidity": 50})]


@pytest.mark.parametrize(
    ("topic", "payload", "ending"),
    [
        ("ha/sensor/patio_pm2_5/state", "3", ("ha/sensor/patio_pm2_5/state", "unavailable")),
        ("zigbee2mqtt/patio", {"pm25": 3}, ("zigbee2mqtt/patio/availability", {"state": "offline"})),
        ("zigbee2mqtt/patio", {"pm25": 3}, ("zigbee2mqtt/patio", {"pm25": -1})),
    ],
)
def test_silence_that_means_unchanged(topic, payload, ending):
    decoder = Decoder()
    [reading] = send(decoder, topic, payload).readings
    assert reading.on_change
    assert send(decoder, *ending).offline == [(reading.network, "patio")]
    assert send(decoder, "zigbee2mqtt/patio/availability", "online").offline == []


def test_heartbeats_without_data():
    assert send(Decoder(), "qingping/a/up", {"type": "13", "timestamp": 1772620200}).readings == []
