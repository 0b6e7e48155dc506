"""Each firmware beyond the corpus: other drivers, units, options and topics."""

import pytest
from paho.mqtt.client import topic_matches_sub

from edgeagent.sources.sensors.decoder import DEFAULT_TOPICS, Decoder
from edgeagent.sources.sensors.memory import PATIENCE
from tests.sources.sensors.messages import read, send

NOON = 1772625600  # 2026-03-04T12:00:00Z
DUST = {"Time": "2026-03-04T12:00:00", "SDS0X1": {"PM2.5": 7}}
PM = {"pm25": 7}


def airrohr(**values):
    return {"sensordatavalues": [{"value_type": key, "value": str(value)} for key, value in values.items()]}


def mesh(**metrics):
    return {"from": 255, "id": 9, "type": "telemetry", "payload": metrics}


def uplink(fields):
    return {"uplink_message": {"decoded_payload": fields}}


@pytest.mark.parametrize(
    ("topic", "payload", "station"),
    [
        ("porch/tele/SENSOR", DUST, "porch"),
        ("home/porch/tele/SENSOR", DUST, "porch"),
        ("home/tele/porch/SENSOR", DUST, "porch"),
        ("tele/garden/porch/SENSOR", DUST, "porch"),
        ("tasmota/porch/SENSOR", DUST, "porch"),
        ("stat/porch/STATUS10", {"StatusSNS": DUST}, "porch"),
        ("porch/readings", DUST, "porch"),
        ("esphome/porch/sensor/pm2_5/state", "7", "porch"),
        ("porch/sensor/workshop_pm__2_5__m_weight_concentration/state", "7", "porch"),
        ("homeassistant/sensor/living_room_pm25/state", "7", "living_room"),
        ("home/statestream/sensor/porch_pm2_5/state", "7", "porch"),
        ("homeassistant/sensor/porch/state", PM, "porch"),
        ("porch/status", PM, "porch"),
        ("zigbee2mqtt_2/up/Air Quality", PM, "up/Air Quality"),
        ("zb/up/Air Quality", PM | {"linkquality": 3}, "up/Air Quality"),
        ("zigbee2mqtt/porch/pm25", "7", "porch"),
        ("my/monitor", {"pm02": 7, "serialno": "ab12"}, "ab12"),
        ("attic/enviro", PM | {"oxidised": 4, "serial": "00ff"}, "00ff"),
        ("home/gw/RTL_433toMQTT/WH0290/5", {"model": "WH0290", "id": 5, "pm2_5_ug_m3": 7}, "WH0290-5"),
        ("rtl_433/pi/events", {"model": "Bresser", "channel": 1, "id": 5, "pm2_5_ug_m3": 7}, "Bresser-1-5"),
        ("rtl_433/pi/devices/Bresser/1/5/pm2_5_ug_m3", "7", "Bresser-1-5"),
        ("ttn/v3/app/devices/porch/up", uplink(PM), "porch"),
        ("application/3/device/0a/rx", {"deviceName": "porch", "object": PM}, "porch"),
        ("msh/US/CA/2/json/LongFast/!01", mesh(pm25=7), "!000000ff"),
        ("dust/porch", airrohr(NPM_P2=7, NPM_N25=300), "porch"),
        ("ecowitt/AB12", "PASSKEY=0&dateutc=2026-03-04+12%3A00%3A00&pm25_ch2=7.0", "AB12"),
        ("x", "pm25,location=porch value=7i", "porch"),
        ("x", {"name": "air", "tags": {"station": "porch"}, "fields": PM, "timestamp": NOON}, "porch"),
        ("x", [{"bn": "urn:dev:mac:01/", "n": "PM2.5", "v": 7}], "urn:dev:mac:01"),
        ("sensors/porch", PM, "porch"),
        ("sensors/porch/air", '\ufeff{"pm25": 7}\0', "porch"),
        ("senml/porch", [{"n": "pm25", "u": "kg/m3", "v": 7e-9}], "porch"),
        ("sensors/porch/pm2.5", " 7\n", "porch"),
        ("sensors/porch/sds011", {"data": {"pm2_5": {"value": 0.007, "unit": "mg/m3"}}}, "porch"),
        ("sensors/air/air", PM, "air"),
        ("sensors/porch/air", PM | {"linkquality": 3, "station": "other"}, "other"),
        ("sensors/data", PM | {"device_id": "porch"}, "porch"),
        ("home/porch_pm25", '"7"', "porch"),
        ("home/porch/pm25/state", {"value": 7}, "porch"),
        ("city", [PM | {"station": "porch"}], "porch"),
    ],
)
def test_topics_and_envelopes(topic, payload, station):
    assert read(topic, payload) == [(station, PM)]


@pytest.mark.parametrize(
    ("topic", "payload", "values"),
    [
        (
            "tele/a/SENSOR",
            {
                "DS18B20": {"Temperature": 30},
                "MHZ19B": {"CarbonDioxide": 600, "Temperature": 31},
                "SEN5X": {
                    "PM1": 1,
                    "PM2.5": 2,
                    "PM4": 4,
                    "PM10": 9,
                    "NOx": 1,
                    "Temperature": 20,
                    "Humidity": 40,
                },
                "SGP30": {"eCO2": 900},
                "BMP280": {"SeaPressure": 30.1, "Pressure": 29.53},
                "PressureUnit": "inHg",
            },
            {"pm1": 1, "pm25": 2, "pm10": 9, "co2": 600, "temperature": 20, "humidity": 40, "pressure": 1000},
        ),
        ("tele/a/SENSOR", DUST | {"ATC01": {"mac": "a4", "Temperature": 3, "Humidity": 9}}, PM),
        (
            "tele/a/SENSOR",
            {"TX23": {"Speed": {"Act": 36, "Max": 50}, "Dir": {"Deg": 90}}, "SpeedUnit": "km/h"},
            {"wind_speed": 10, "wind_direction": 90},
        ),
        (
            "zigbee2mqtt/a",
            PM | {"device_temperature": 35, "pm25_calibration": 2, "co": 1},
            PM | {"co": 1145.6},
        ),
        (
            "airrohr/a",
            airrohr(temperature=9, SPS30_P0=1, SPS30_P4=4, SHT3X_temperature=8, SCD30_co2_ppm=500),
            {"pm1": 1, "temperature": 8, "co2": 500},
        ),
        ("purpleair/a", {"pm2_5_cf_1": 7, "current_temp_f_680": 50}, PM | {"temperature": 10}),
        (
            "ecowitt2mqtt/a",
            {"temp": 8, "baromabs": 990, "windspeed": 36},
            {"temperature": 8, "pressure": 990, "wind_speed": 10},
        ),
        ("qingping/a/up", {"sensorData": [{"pm25": {"value": 7}, "co2": {"value": 400, "status": 2}}]}, PM),
        ("msh/US/2/json/a/b", mesh(pm25=9, pm25_e=7), PM),
        ("msh/US/2/json/a/b", mesh(temperature=0), {"temperature": 0}),
        ("msh/US/2/json/a/b", mesh(temperature=0, relative_humidity=0, wind_speed=0, pm25=7), PM),
        (
            "msh/US/2/json/a/b",
            mesh(temperature=0, relative_humidity=80, lux=0),
            {"temperature": 0, "humidity": 80},
        ),
        ("v3/a/devices/b/up", uplink({"messages": [{"type": "PM2.5", "measurementValue": 7}]}), PM),
        ("v3/a/devices/b/up", uplink({"messages": [[{"type": "PM2.5", "measurementValue": 7}]]}), PM),
        (
            "v3/a/devices/b/up",
            uplink({"pm25_std": 9, "pm10_env": 1, "pm25_env": 7, "pm100_env": 8}),
            PM | {"pm1": 1, "pm10": 8},
        ),
        ("application/3/device/b/event/up", {"deviceName": "b", "objectJSON": '{"pm25": 7}'}, PM),
        (
            "v3/a/devices/b/up",
            uplink({"temperature_1": 5, "pressure": 99000}),
            {"temperature": 5, "pressure": 990},
        ),
        (
            "a",
            {"pm10 standard": 1, "pm25 standard": 9, "pm25 env": 7, "pm100 env": 8},
            PM | {"pm1": 1, "pm10": 8},
        ),
        ("a", {"cnt": {"pm2.5": 90}, "atm": {"pm2.5": 7}, "cpu": {"temp": 50}, "motor_temp": 40}, PM),
        ("a", PM | {"outdoor_temp": None, "indoor_temp": 21, "humidity": True}, PM),
        ("a", [{"bn": "a:", "bu": "Cel", "bv": 10, "n": "temp", "v": 2}], {"temperature": 12}),
    ],
)
def test_keys_and_units(topic, payload, values):
    assert [found for _, found in read(topic, payload)] == [values]


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("edgeagent/porch/forecast", PM),
        ("own/prefix/porch/forecast", PM),
        ("sites/porch/daily", PM),
        ("cmnd/porch/pm25", "7"),
        ("zigbee2mqtt/porch/set/pm25", "7"),
        ("zb/porch/set", PM),
        ("porch/number/pm25/state", "7"),
        ("ha/sensor/porch_pm2_5/pm25", "7"),
        ("ha/sensor/garden_rain/state", "7"),
        ("pi/cpu/temperature", "50"),
        ("airrohr/a", airrohr(P2=70, ratioP2=0.1)),
        ("rtl_433/pi/events", {"type": "TPMS", "model": "Ford", "temperature_C": 30}),
        ("msh/US/2/json/a/b", mesh(pm25=7) | {"type": "text"}),
        ("telegraf/pi/air", "air_daily,station=a pm25=7"),
        ("senml/a", [{"n": "pm25", "u": "count", "v": 7}]),
        ("pm25", "1_0"),
    ],
)
def test_what_is_no_reading(topic, payload):
    decoded = send(Decoder(), topic, payload)
    assert not any(reading.values for reading in decoded.readings)
    assert decoded.reason


@pytest.mark.parametrize(
    ("topic", "payload", "time", "zoned"),
    [
        ("tele/a/SENSOR", DUST | {"Time": "2026-03-04T13:00:00+01:00"}, NOON, True),
        ("tele/a/SENSOR", DUST | {"Time": NOON}, NOON, True),
        ("tele/a/SENSOR", DUST | {"Time": "2026.03.04 12:00:00"}, NOON, False),
        ("zigbee2mqtt/a", PM | {"last_seen": "2026-03-04T07:00:00-05:00"}, NOON, True),
        ("rtl_433/pi/events", {"time": f"{NOON}.5", "pm2_5_ug_m3": 7}, NOON + 0.5, True),
        ("a", PM | {"time": "2026-03-04 13:00", "ts": NOON * 10**6}, NOON, True),
        ("a", PM | {"time": "2003-01-01T00:00:00Z"}, 1041379200, True),
        ("a", PM | {"time": "soon"}, None, True),
    ],
)
def test_times(topic, payload, time, zoned):
    [reading] = send(Decoder(), topic, payload).readings
    assert (reading.time, reading.zoned) == (time, zoned)


def network(topic, payload):
    [reading] = send(Decoder(), topic, payload).readings
    return reading.network


def test_equal_names_on_different_networks_stay_apart():
    networks = [
        network("sensors/porch/air", PM),
        network("north/porch/air", PM),
        network("south/porch/air", PM),
        network("tele/porch/SENSOR", DUST),
        network("shed/tele/porch/SENSOR", DUST),
        network("zigbee2mqtt/porch", PM),
        network("zigbee2mqtt2/porch", PM),
        network("v3/app@one/devices/porch/up", uplink(PM)),
        network("v3/app@two/devices/porch/up", uplink(PM)),
        network("porch/sensor/pm25/state", "7"),
        network("ha/sensor/porch_pm25/state", "7"),
    ]
    assert len(set(networks)) == len(networks)
    assert networks[0] == ""


def test_all_topics_of_one_device_share_its_network():
    assert network("tele/a/SENSOR", DUST) == network("stat/a/STATUS8", {"StatusSNS": DUST})
    assert network("home/one/BTtoMQTT/AB", PM) == network("home/two/BTtoMQTT/AB", PM)
    assert network("sensors/a/air", PM) == network("sensors/a/humidity", "50")


def test_a_mesh_packet_counts_once_through_two_gateways():
    decoder = Decoder()
    assert read("msh/US/2/json/a/!01", mesh(pm25=7) | {"timestamp": NOON}, decoder)
    assert not read("msh/US/2/json/a/!02", mesh(pm25=7) | {"timestamp": NOON + 3}, decoder)
    assert read("msh/US/2/json/a/!02", mesh(pm25=7) | {"id": 10}, decoder)


@pytest.mark.parametrize(
    ("name", "metadata", "expected"),
    [
        ("pm__2_5__m", {"dev_cla": "pm25"}, {"pm25": 50}),
        ("pm_2_5um", {"unit_of_meas": "µg/m³"}, {"pm25": 50}),
        ("feinstaub", {"device_class": "pm25"}, {"pm25": 50}),
        ("temperature", {"dev_cla": "temperature", "unit_of_meas": "°F"}, {"temperature": 10}),
        ("pm_2_5", {"unit_of_meas": "/dL"}, None),
        ("pm_2_5", {"dev_cla": "aqi"}, None),
        ("pm_2_5_24h_average", {"dev_cla": "pm25"}, None),
        ("heatsink", {"dev_cla": "temperature"}, None),
    ],
)
def test_discovery_metadata_settles_name_and_unit(name, metadata, expected):
    decoder = Decoder()
    send(
        decoder,
        f"homeassistant/sensor/a/{name}/config",
        metadata | {"~": "a", "stat_t": f"~/sensor/{name}/state"},
    )
    assert read(f"a/sensor/{name}/state", "50", decoder) == ([("a", expected)] if expected else [])


def test_attributes_reveal_a_statestream_and_its_units():
    decoder = Decoder()
    send(decoder, "house/sensor/patio_temperature/unit_of_measurement", '"\\u00b0F"')
    assert read("house/sensor/patio_temperature/state", "50", decoder) == [("patio", {"temperature": 10})]
    assert read("house/sensor/attic_pm25/state", "7", decoder) == [("attic", PM)]


@pytest.mark.parametrize(
    "entity", ["pm25_1h", "pm2_5_in_12_h", "pm25_peak", "pm2_5_peak_in_24_h", "pm25_6h_2", "pm25_peak_2"]
)
def test_the_agents_own_entities_do_not_come_back_through_statestream(entity):
    decoder = Decoder()
    send(decoder, f"ha/sensor/porch_{entity}/device_class", '"pm25"')
    send(decoder, f"ha/sensor/porch_{entity}/unit_of_measurement", '"µg/m³"')
    assert read(f"ha/sensor/porch_{entity}/state", "7", decoder) == []


def test_a_corrected_topic_is_read_only_while_the_raw_one_is_silent():
    decoder = Decoder()
    assert read("a/sensor/pm_2_5/state", "7", decoder)
    taken = [bool(read("a/sensor/pm_2_5_corrected/state", "5", decoder)) for _ in range(PATIENCE + 2)]
    assert taken == [False] * PATIENCE + [True, True]


def test_each_ecowitt_sensor_is_its_own_station_even_while_the_first_is_silent():
    decoder = Decoder()
    assert dict(read("ecowitt2mqtt/yard", {"pm25_ch1": 7, "pm25_ch2": 2, "pm25_co2": 3}, decoder)) == {
        "yard": PM,
        "yard-ch2": {"pm25": 2},
        "yard-co2": {"pm25": 3},
    }
    assert read("ecowitt2mqtt/yard", {"pm25_ch2": 7}, decoder) == [("yard-ch2", PM)]


def test_ecowitt2mqtt_in_its_mode_for_home_assistant():
    decoder, gateway = Decoder(), "0A" * 16

    def state(key, value):
        return read(f"homeassistant/sensor/{gateway}/{key}/state", value, decoder)

    assert state("pm25_ch1", "7") == [(gateway, PM)]
    assert state("pm25_ch2", "7") == [(f"{gateway}-ch2", PM)]
    assert state("temp", "50") == [(gateway, {"temperature": 10})]
    assert state("tempin", "68") == state("pm25_avg_24h_ch1", "7") == state("pm25_ch1", "unknown") == []
    config = {"state_topic": f"homeassistant/sensor/{gateway}/temp/state", "unit_of_measurement": "°C"}
    send(decoder, f"homeassistant/sensor/{gateway}/temp/config", config)
    assert state("temp", "12") == [(gateway, {"temperature": 12})]


@pytest.mark.parametrize("root", ["msh", "msh/US", "msh/US/CA", "msh/US/CA/Bay"])
def test_meshtastic_roots_are_subscribed_once(root):
    topic = f"{root}/2/json/LongFast/!0badcafe"
    assert sum(topic_matches_sub(each, topic) for each in DEFAULT_TOPICS) == 1
    assert read(topic, mesh(pm25=7))
