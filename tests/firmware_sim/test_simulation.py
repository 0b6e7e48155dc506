"""The simulator, read back by the agent's decoder: the two share no code."""

import math
import statistics
from collections import Counter
from itertools import islice

import pytest

from edgeagent.sources.sensors.decoder import Decoder
from edgeagent.sources.weather.message import read_message
from firmware_sim import FIRMWARES, Device, Fault, Sample, device_messages, simulate, simulate_air
from firmware_sim.faults import EFFECTS

START = 1772582400  # a midnight


def decoded(messages):
    decoder = Decoder()
    return [decoder.decode(message.topic, message.payload) for message in messages]


def readings(messages):
    return [reading for result in decoded(messages) for reading in result.readings]


def faulty(kind, firmware="plain"):
    """Three hours of reports each minute, with the fault in the second."""
    faults = [Fault(kind, after=1, hours=1)] if kind else []
    return list(simulate([Device("a", firmware, 60, faults=faults)], start=START, hours=3))


def during(kind, firmware="plain"):
    return [message for message in faulty(kind, firmware) if 3600 <= message.time - START < 7200]


def levels(kind, quantity="pm25"):
    return [reading.values[quantity] for reading in readings(during(kind)) if quantity in reading.values]


@pytest.mark.parametrize("firmware", FIRMWARES)
def test_each_firmware_decodes_to_the_air_that_it_measured(firmware):
    air = {"pm25": 14.0, "temperature": -3.0, "humidity": 71.0}
    device = Device("porch", firmware, stamped=FIRMWARES[firmware].can_stamp)
    got = readings(device_messages(device, [Sample(START, air)]))
    assert {key: value for reading in got for key, value in reading.values.items()} == pytest.approx(air)
    assert {(reading.station, reading.time, reading.zoned) for reading in got} == {
        ("porch", START if device.stamped else None, True)
    }


def test_a_devices_messages_follow_from_seed_and_name_alone():
    def run(seed, *names):
        messages = islice(simulate(map(Device, names), start=START, seed=seed), 50 * len(names))
        return [message for message in messages if "/a/" in message.topic]

    assert run(1, "a") == run(1, "b", "a") != run(2, "a")


@pytest.mark.parametrize("interval", [600, 3600])
def test_the_air_has_a_daily_cycle_memory_episodes_and_weather(interval):
    samples = list(simulate_air(1, START, interval=interval, hours=24 * 90))[:: 3600 // interval]
    pm25, wind = ([sample.values[key] for sample in samples] for key in ("pm25", "wind_speed"))
    assert len(pm25) == 24 * 90
    assert 5 < statistics.median(pm25) < 35
    assert statistics.median(pm25[20::24]) > 1.4 * statistics.median(pm25[14::24])
    assert statistics.correlation(pm25[1:], pm25[:-1]) > 0.8
    assert max(pm25) > 4 * statistics.median(pm25)
    assert statistics.correlation(pm25, wind) < -0.1


@pytest.mark.parametrize("kind", EFFECTS)
def test_a_fault_keeps_to_its_hours_and_to_time_order(kind):
    messages, healthy = faulty(kind, "purpleair"), faulty(None, "purpleair")
    assert messages != healthy
    assert (messages[:60], messages[-60:]) == (healthy[:60], healthy[-60:])
    assert [message.time for message in messages] == sorted(message.time for message in messages)


def test_faults_of_the_value():
    assert set(levels("pinned")) == {999.9}
    assert max(levels("near-zero")) < 1
    assert set(levels("frozen")) == {levels(None)[0]}
    assert len(set(levels("frozen", "humidity"))) > 1
    assert set(levels("stuck-humidity", "humidity")) == {99.9}
    assert sum(levels("fog")) > 2 * sum(levels(None))
    assert max(levels("spikes")) == 850
    for kind, cause in (("sentinel", "sentinel"), ("nan", "not_a_number"), ("spikes", "out_of_range")):
        assert readings(during(kind))[0].dropped == (cause,)
    assert all(reading.fault for reading in readings(during("dead-channel", "purpleair")))


def test_faults_of_delivery_and_clock():
    assert during("silent") == []
    assert 30 < len(during("lossy")) < 55
    assert set(Counter(during("duplicates")).values()) == {2}
    assert len(during("flood")) == 4 * 59 * 60 + 1
    assert len({message.time for message in during("late")}) == 12
    assert readings(during("late")) == readings(during(None))
    assert {result.cause for result in decoded(during("cut-off", "esphome"))} == {"malformed"}
    assert {reading.time for reading in readings(during("unset-clock"))} == {None}
    assert readings(during("future-clock"))[0].time > START + 9 * 365 * 86400


def test_a_device_that_falls_silent_for_good_does_not_stall_an_endless_run():
    messages = simulate([Device("a", faults=[Fault("silent", after=0.1)]), Device("b")], start=START)
    assert Counter(message.topic for message in islice(messages, 50))["sensors/a/air"] == 6


def test_forecasts_err_more_with_their_lead_and_foretell_every_devices_air():
    devices = [Device("a", interval=3600), Device("b", interval=3600)]
    messages = list(simulate(devices, start=START, seed=1, hours=24 * 60, weather=True))
    issues = [read_message(m.payload, None).issue for m in messages if m.topic == "edgeagent/_weather"][:-10]
    assert [issue.issued - START for issue in issues[:2]] == [0, 6 * 3600]
    for name in "ab":
        air = {r.time // 3600: r.values for r in readings(m for m in messages if f"/{name}/" in m.topic)}

        def correlation(quantity, lead, air=air):
            winds = [math.log(issue.values[3, lead]) for issue in issues]
            return statistics.correlation(winds, [math.log(air[i.first + lead][quantity]) for i in issues])

        assert 0.99 > correlation("wind_speed", 6) > correlation("wind_speed", 54) > 0.6
        assert correlation("pm25", 24) < -0.25
