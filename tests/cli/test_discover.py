import re
import stat

import pytest

from edgeagent.cli.admin import survey
from edgeagent.config.loading import load_config
from edgeagent.daemon.broker.inbox import Message
from edgeagent.daemon.broker.login import credentials
from edgeagent.ids import station_id
from firmware_sim import Device, simulate
from tests.cli.commands import edgeagent
from tests.mosquitto import Client, free_port

FIRMWARES = ("tasmota", "esphome", "zigbee2mqtt", "airgradient")


def discover(broker, messages, *words):
    with Client(broker) as client:
        client.publish_all(messages, retain=True)
    return edgeagent("discover", "--broker", broker.url, "--seconds", 1, *words)


def test_it_lists_sensors_and_what_it_cannot_read(broker):
    devices = [Device(f"{firmware}1", firmware) for firmware in FIRMWARES]
    messages = [(m.topic, m.payload) for m in simulate(devices, start=1.8e9, seed=0, hours=1)]
    messages += [
        ("sensors/porch/air", {"pm25": 14.6, "humidity": 71}),
        ("sensors/roof/air", {"temperature": 3}),
        ("shed/gadget", '\x1b[2J{"x": 1}'),
        ("edgeagent/porch/forecast", {"pm25": 1}),
    ]
    result = discover(broker, messages)
    assert result.exit_code == 0
    stations, others, unread = re.split(r"Sensors without.*|Topics not understood:", result.stdout)
    assert all(re.search(rf"\({firmware}\): pm25 \d", stations) for firmware in FIRMWARES)
    assert "porch (plain): pm25 14.6 µg/m³, humidity 71 %" in stations
    assert "roof" in others
    assert r"shed/gadget  \x1b[2J" in unread
    assert "edgeagent/porch" not in result.stdout


def test_the_written_config_reaches_sensors_off_the_default_topics(broker, tmp_path):
    path = tmp_path / "config.toml"
    messages = [("garden/north/node", {"pm25": 4}), ("sensors/Küche/air", {"pm25": 9}), ('od"d/du\\st', "?")]
    listed = discover(broker, messages, "--write", path).stdout
    assert "not subscribed to" in listed
    assert f"its id is {station_id('Küche')}" in listed
    assert '[stations."Küche"]' in path.read_text()
    config = load_config(path)
    assert config.broker == broker.url
    assert {"garden/north/+", "sensors/#"} <= set(config.filters())
    assert "not subscribed to" not in discover(broker, [], "--config", path).stdout

    path.write_text(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", path.read_text()))
    config = load_config(path)
    assert (len(config.stations), config.mapping[0].topic) == (2, 'od"d/du\\st')


def test_the_written_config_keeps_the_login_private(broker, tmp_path):
    path = tmp_path / "config.toml"
    url = broker.url.replace("//", "//air:hun%22ter2@")
    result = edgeagent("discover", "--broker", url, "--seconds", 0.1, "--write", path)
    assert "ter2" not in result.output
    assert credentials(load_config(path)) == ("air", 'hun"ter2')
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert edgeagent("discover", "--broker", url, "--write", path).exit_code == 2


@pytest.mark.parametrize(("messages", "fix"), [([], "ACL"), ([("shed/dust", {"x": 1})], "[[mapping]]")])
def test_no_pm25_names_the_fix(broker, messages, fix):
    result = discover(broker, messages)
    assert result.exit_code == 1
    assert fix in result.stderr


def test_the_advice_to_listen_longer_can_be_followed_after_a_write(broker, tmp_path):
    path = tmp_path / "config.toml"
    assert f"delete {path} and try --seconds" in discover(broker, [], "--write", path).stderr


def test_a_wrong_address_names_the_fix():
    result = edgeagent("discover", "--broker", f"mqtt://127.0.0.1:{free_port()}")
    assert result.exit_code == 1
    assert "its address and port" in result.stderr


def test_a_survey_is_bounded(tmp_path):
    (tmp_path / "empty.toml").touch()
    heard = survey.Survey(load_config(tmp_path / "empty.toml"))
    for number in range(survey.MAX_DEVICES + 10):
        heard.hear(Message(f"sensors/s{number}/air", b'{"pm25": 1}', False, 0), 0)
        heard.hear(Message(f"junk/{number}", b"{", False, 0), 0)
    assert (len(heard.devices), len(heard.unread)) == (survey.MAX_DEVICES, survey.MAX_UNREAD_TOPICS)
    assert heard.overflowed


def test_it_explains_meshtastic_and_a_left_out_pm25_and_waits_for_attributes(broker):
    messages = [
        ("msh/US/2/e/LongFast/!01", b"\n\xff"),
        ("sensors/roof/air", {"humidity": 50, "pm25_aqi": 68}),
        ("house/sensor/patio_pm25/state", "7"),
        ("house/sensor/patio_pm25/unit_of_measurement", '"µg/m³"'),
    ]
    shown = discover(broker, messages).stdout
    assert "dropped JSON in 2.8" in shown
    assert "PM2.5 was left out: 'pm25_aqi'" in shown
    assert ("patio (statestream)" in shown, "house (" in shown) == (True, False)
