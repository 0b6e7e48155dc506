"""The device and the advice, through the real daemon and Mosquitto."""

import json

from edgeagent.readings import format_time
from tests.cli.commands import edgeagent
from tests.homes import ORIGIN, latest, retained_on, states
from tests.mosquitto import Client, Daemon, wait_for

PAIR = '[stations.room]\noutdoor = "porch"'
AIR = [("sensors/porch/air", {"pm25": 4}), ("sensors/room/air", {"pm25": 120})]


def wait_available(read):
    def available():
        shown = states(read())
        return len(shown) == 57 and "unavailable" not in shown.values() and shown

    return wait_for(available, lambda: f"all entities: {states(read())}")


def test_entities_come_back_after_each_side_restarts(tmp_path, broker):
    with Daemon(tmp_path, broker, config=PAIR) as daemon:
        with Client(broker, "#") as client:
            client.publish_all(AIR)
            shown = wait_available(lambda: latest(client))
            assert shown["binary_sensor.room_air_now"] == shown["binary_sensor.room_bad_air_expected"] == "ON"
            assert shown["binary_sensor.porch_bad_air_expected"] == "OFF"
            assert float(shown["sensor.porch_pm25_1h"]) < 10 < float(shown["sensor.room_pm25_1h"])

            daemon.kill()
            wait_for(lambda: set(states(latest(client)).values()) == {"unavailable"})
            daemon.start()
            wait_available(lambda: latest(client))
            assert set(client.payloads("edgeagent/room/alert")) == {b"ON"}

            # Home Assistant restarts on a broker that has lost the device.
            client.publish("homeassistant/device/edgeagent_room/config", b"", retain=True)
            wait_for(lambda: len(states(latest(client))) == 26)
            client.publish("homeassistant/status", "online")
            wait_available(lambda: latest(client))

        broker.stop()
        broker.start()
        wait_available(lambda: retained_on(broker))
        daemon.stop()
        assert set(states(retained_on(broker)).values()) == {"unavailable"}


def test_the_usual_birth_is_heard_under_another_discovery_prefix(tmp_path, broker):
    with Daemon(tmp_path, broker, config='home_assistant.prefix = "ha"'), Client(broker, "ha/#") as client:
        client.publish("sensors/porch/air", {"pm25": 4})
        wait_for(lambda: latest(client))
        client.publish("ha/device/edgeagent_porch/config", b"", retain=True)
        wait_for(lambda: not latest(client))
        client.publish("homeassistant/status", "online")
        wait_for(lambda: latest(client))


def test_the_alert_holds_between_its_thresholds_through_a_kill(tmp_path, broker):
    with Daemon(tmp_path, broker, "--clock", "replay") as daemon, Client(broker) as client:

        def risk_after(hour, pm25):
            client.publish("sensors/porch/air", {"time": format_time(ORIGIN + 3600 * hour), "pm25": pm25})
            origin = format_time(ORIGIN + 3600 * (hour - 1))
            return client.wait_json("edgeagent/porch/forecast", lambda m: m["origin"] == origin)["risk"][
                "within_6"
            ]

        client.publish("sensors/porch/air", {"time": format_time(ORIGIN), "pm25": 60})
        assert risk_after(1, 58) >= 0.6
        for hour in range(2, 100):
            if (risk := risk_after(hour, 60 * 0.97**hour)) < 0.6:
                break
        assert risk >= 0.4

        daemon.kill()
        client.publish("edgeagent/porch/alert", b"", retain=True)
        daemon.start()
        wait_for(lambda: "edgeagent/porch/alert" in retained_on(broker))
        assert b"OFF" not in client.payloads("edgeagent/porch/alert")

        assert min(risk_after(later, 3 + later % 2) for later in range(hour + 1, hour + 4)) < 0.4
        wait_for(lambda: latest(client)["edgeagent/porch/alert"] == b"OFF")


def test_discovery_can_be_switched_off(tmp_path, broker):
    config = f"{PAIR}\n[home_assistant]\ndiscovery = false"
    with Daemon(tmp_path, broker, config=config) as daemon, Client(broker, "#") as client:
        client.publish_all(AIR)
        client.wait_json("edgeagent/room/ventilation", lambda advice: advice["air_now"])
        daemon.stop()
        assert not client.payloads("homeassistant/#")
    assert json.loads(retained_on(broker)["edgeagent/room/ventilation"])["cleanest"]["pm25"] < 10


def test_the_outlook_is_in_the_set_zone_on_its_topic_and_in_status(tmp_path, broker):
    config = 'timezone = "Asia/Kolkata"\n[windows.night]\nfrom = "22:30"\nto = "06:30"'
    with Daemon(tmp_path, broker, "--clock", "replay", config=config) as daemon, Client(broker) as client:
        for hour in range(2):
            client.publish("sensors/porch/air", {"time": format_time(ORIGIN + 3600 * hour), "pm25": 200})
        outlook = client.wait_json("edgeagent/porch/outlook")
        daemon.stop()
    night = outlook["windows"]["night"]
    assert (outlook["level"], night["start"], night["end"]) == (
        "bad",
        "2026-03-04T17:00:00Z",
        "2026-03-05T01:00:00Z",
    )
    (station,) = json.loads(edgeagent("status", "--json", "--state-dir", daemon.state).stdout)["stations"]
    assert station["outlook"] == outlook
    assert outlook["summary"] in edgeagent("status", "--state-dir", daemon.state).stdout


def test_co2_alone_turns_the_advice_at_once(tmp_path, broker):
    with Daemon(tmp_path, broker, config=PAIR), Client(broker) as client:
        client.publish_all(
            [("sensors/porch/air", {"pm25": 25}), ("sensors/room/air", {"pm25": 3, "co2": 600})]
        )
        client.wait_json("edgeagent/room/ventilation", lambda said: said["advice"] == "keep_closed")
        client.publish("sensors/room/air", {"co2": 1500})
        said = client.wait_json("edgeagent/room/ventilation", lambda said: said["advice"] == "open_briefly")
        assert "1500 ppm" in said["reason"]


def test_a_jump_outside_closes_the_windows_without_waiting_for_a_revision(tmp_path, broker):
    with Daemon(tmp_path, broker, config=PAIR), Client(broker) as client:
        client.publish_all([("sensors/porch/air", {"pm25": 9}), ("sensors/room/air", {"pm25": 20})])
        client.wait_json("edgeagent/room/ventilation", lambda said: said["advice"] == "open")
        client.publish_all([("sensors/porch/air", {"pm25": pm25}) for pm25 in (120, 121)])
        said = client.wait_json("edgeagent/room/ventilation", lambda said: said["advice"] == "keep_closed")
        assert (said["air_now"], said["outdoor_pm25"]) == (False, 120)
        assert client.json("edgeagent/porch/outlook")[-1]["level"] == "bad"
