"""Messages that look like plain readings and are not, or that hide theirs."""

import json

import pytest
from paho.mqtt.client import topic_matches_sub

from edgeagent.sources.sensors.decoder import DEFAULT_TOPICS, Decoder
from edgeagent.words import problems
from tests.sources.sensors.messages import read, send
from tests.sources.sensors.test_payloads import decode

PM = {"pm25": 7}
COLD = PM | {"temperature": 5}
AIRLINK = {"lsid": 1, "temp": 41, "pm_2p5": 7}


def printed(*messages):
    return decode("".join(json.dumps({"topic": t, "payload": payload}) + "\n" for t, payload in messages))


@pytest.mark.parametrize(
    ("payload", "values"),
    [
        ({"data": {"pm25": "0149", "p25r": "0311", "tact": "2949"}}, {"pm25": 311, "temperature": 21.8}),
        ({"pm25": 149, "p25r": "INIT", "hact": "0053"}, {"humidity": 53}),
        ({"data": {"did": "1D", "conditions": [AIRLINK]}, "error": None}, COLD),
        ({"sensor": {"sensor_index": 5, "temperature": 41, "pm2.5": 7}}, COLD),
        (PM | {"temperature": 41, "temperature_unit": "F"}, COLD),
        (PM | {"temp": 41, "units": "imperial"}, COLD),
        (PM | {"temp": 41, "units": {"temp": "°F", "pm25": "µg/m³"}}, COLD),
        (PM | {"temp_c": 5, "tempUnit": "F"}, COLD),
        (PM | {"outTemp": "41.0", "usUnits": "1.0"}, COLD),
        (PM | {"outTemp": 5, "windSpeed": 36, "usUnits": 16}, COLD | {"wind_speed": 10}),
        ({"pm25": 0.007, "temp": 5, "unit": "mg/m3"}, COLD),
        ({"pm25_micrograms_per_cubic_metre": 7, "temperature_degrees_fahrenheit": 41}, COLD),
        ({"pm2_5_ug_per_m3": 7, "wind_speed_kilometers_per_hour": 36}, PM | {"wind_speed": 10}),
        (PM | {"wind_speed_meter_per_second": 3, "rain_mm_per_hour": 2}, PM | {"wind_speed": 3}),
        ({"temp": 5, "Nova": {"pm25": 7}}, COLD),
        ({"list": [{"main": {"aqi": 2}, "components": {"pm2_5": 7}}]}, PM),
        ({"result": COLD, "thresholds": {"pm25": 35}, "iaqi": {"pm25": 68}}, COLD),
        ({"channels": [{"pm25": 6}, {"pm25": 8}]}, PM),
        ({"channels": {"1": {"pm02": 0}, "2": {"pm02": 7}}}, PM),
        ({"pm02": 7, "channels": {"1": {"pm02": 5}}}, PM),
    ],
)
def test_what_is_read(payload, values):
    assert [found for _, found in read("sensors/porch/air", payload)] == [values]


def test_a_nested_record_takes_the_nearest_time():
    payload = {"data": {"ts": 1772625600, "conditions": [AIRLINK]}}
    assert send(Decoder(), "sensors/porch/air", payload).readings[0].time == 1772625600


def test_a_display_setting_is_no_unit():
    assert read("zigbee2mqtt/a", COLD | {"temperature_unit": "fahrenheit"}) == [("a", COLD)]


@pytest.mark.parametrize(
    ("payload", "why"),
    [
        ({"pm25": -1}, "'pm25' is a code for no value"),
        ({"pm25": 43521}, "out of range"),
        ({"PM2.5": "off"}, "not a number"),
        ({"pm25": 68, "unit": "AQI"}, "may be an index"),
        ({"pm25": 68, "pm25_unit": "pcs/dl"}, "unknown unit"),
        ({"pm2_5_aqi": 68}, "'pm2_5_aqi' is an index"),
        ({"data": {"aqi": 68, "iaqi": {"pm25": {"v": 68}}}}, "may be an index"),
        ({"north": PM, "south": PM}, "one sensor of several"),
        ({"limits": PM}, "[[mapping]]"),
    ],
)
def test_the_reason_says_why_pm25_is_left_out(payload, why):
    [answer] = printed(("sensors/porch/air", payload | {"humidity": 50}))
    assert [reading["values"] for reading in answer["readings"]] == [{"humidity": 50}]
    assert why in answer["reason"]


def test_a_message_without_pm25_needs_no_reason():
    assert printed(("sensors/porch/air", {"humidity": 50}))[0]["reason"] is None


@pytest.mark.parametrize(
    ("topic", "payload", "is_fault"),
    [
        ("ecowitt/a", {"pm25_ch1": 7, "pm25_ch3": 1000, "pm25batt3": 0}, True),
        ("ecowitt2mqtt/a", {"pm25_ch1": 1000, "pm25batt1": 20}, True),
        ("ecowitt/a", {"pm25_ch1": 1000, "pm25batt1": 4, "pm25batt2": 1}, False),
        ("ecowitt/a", {"pm25_ch1": 310, "pm25batt1": 1}, False),
        ("rtl_433/pi/events", {"model": "WH0290", "pm2_5_ug_m3": 1000, "battery_ok": 0.2}, True),
    ],
)
def test_a_flat_battery(topic, payload, is_fault):
    reading = send(Decoder(), topic, payload).readings[0]
    assert ("pm25" not in reading.values, "battery" in problems.line(reading.fault)) == (is_fault, is_fault)


def test_a_flat_battery_on_a_topic_of_its_own():
    decoder, base = Decoder(), f"homeassistant/sensor/{'0A' * 16}"
    send(decoder, f"{base}/pm25batt1/state", "20")
    assert not read(f"{base}/pm25_ch1/state", "1000", decoder)


def test_an_entity_is_an_index_until_it_has_a_unit():
    decoder = Decoder()
    send(decoder, "ha/sensor/town_pm2_5/friendly_name", '"Town PM2.5"')
    assert not read("ha/sensor/town_pm2_5/state", "7", decoder)
    send(decoder, "ha/sensor/town_pm2_5/unit_of_measurement", '"µg/m³"')
    assert read("ha/sensor/town_pm2_5/state", "7", decoder) == [("town", PM)]


def test_a_first_state_is_read_by_the_attributes_that_follow_it():
    entity = "house/sensor/patio_temperature"
    first, _ = printed((f"{entity}/state", "41"), (f"{entity}/unit_of_measurement", '"°F"'))
    assert first["readings"] == [{"station": "patio", "time": None, "values": {"temperature": 5}}]


HEAT = {"p": "sensor", "dev_cla": "temperature", "unit_of_meas": "°F"}


@pytest.mark.parametrize(
    ("topic", "config"),
    [
        ("sensor/t", HEAT | {"stat_t": "a/sensor/temperature/state"}),
        ("device/a", {"~": "a/sensor", "cmps": {"t": HEAT | {"stat_t": "~/temperature/state"}}}),
        ("device/node/a", {"state_topic": "a/sensor/temperature/state", "components": {"t": HEAT}}),
    ],
)
def test_every_form_of_discovery_gives_its_units(topic, config):
    decoder, topic = Decoder(), f"homeassistant/{topic}/config"
    assert sum(topic_matches_sub(each, topic) for each in DEFAULT_TOPICS) == 1
    send(decoder, topic, config)
    assert read("a/sensor/temperature/state", "41", decoder) == [("a", {"temperature": 5})]


@pytest.mark.parametrize(
    ("template", "temperature"),
    [
        ("{{ value_json.temp }}", 5),
        ("{{value_json['data'][\"temp\"] | round(1)}}", 5),
        ("{{ value_json.temp * 1.8 + 32 }}", 41),
    ],
)
def test_discovery_describes_the_keys_of_a_shared_topic(template, temperature):
    decoder = Decoder()
    dust = {"p": "sensor", "dev_cla": "pm25", "val_tpl": "{{ value_json.data.dust }}"}
    config = {"stat_t": "sensors/a/air", "cmps": {"t": HEAT | {"val_tpl": template}, "d": dust}}
    send(decoder, "homeassistant/device/a/config", config)
    payload = {"data": {"temp": 41, "dust": 7}}
    assert read("sensors/a/air", payload, decoder) == [("a", PM | {"temperature": temperature})]


def test_senml_keeps_relative_times_and_drops_the_future():
    pack = [{"bn": "a:", "bt": -3600, "n": "pm25", "t": t, "v": 7} for t in (3600, -3600, 0, 7200)]
    assert [reading.age for reading in send(Decoder(), "senml/a", pack).readings] == [7200, 3600, 0]


def test_meshtastics_protobuf_is_explained():
    decoded = send(Decoder(), "msh/US/2/e/LongFast/!01", b"\n\xff\x01")
    assert (decoded.cause, "2.8" in decoded.reason) == ("unknown", True)


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("telegraf/a", "air,station=a,pm25_unit=AQI,temp_unit=F pm25=60,temp=41"),
        ("telegraf/a", "pm25,station=a,unit=AQI value=60\ntemp,station=a,unit=F value=41"),
        (
            "v3/app/devices/a/up",
            {
                "uplink_message": {
                    "decoded_payload": {"pm25": 60, "unit": "AQI", "temp": 41, "temp_unit": "F"}
                }
            },
        ),
    ],
)
def test_units_beside_the_keys_count_in_other_envelopes_too(topic, payload):
    assert read(topic, payload) == [("a", {"temperature": 5})]


def test_a_flat_battery_on_rtl_433s_topics_for_each_field():
    decoder, device = Decoder(), "rtl_433/pi/devices/WH0290/21"
    for battery, expected in (("0.2", []), ("0.8", [("WH0290-21", {"pm25": 1000})])):
        send(decoder, f"{device}/battery_ok", battery)
        assert read(f"{device}/pm2_5_ug_m3", "1000", decoder) == expected


def test_a_battery_key_does_not_take_the_topics_station_away():
    assert read("home/shed/state", PM | {"battery_ok": 1}) == [("shed", PM)]
