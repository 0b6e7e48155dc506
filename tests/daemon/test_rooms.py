"""Rooms through the real daemon and Mosquitto: their topics, their device, their page and `status`."""

import json
import urllib.error
import urllib.request

import pytest

from edgeagent.readings import format_time
from tests.browser import accessibility_faults, chromium, layout_faults
from tests.cli.commands import edgeagent
from tests.feeds import HOUR, START, WallClock
from tests.homes import latest, retained_on, states
from tests.mosquitto import Client, Daemon, free_port, wait_for

PAIR = '[stations.room]\noutdoor = "porch"'
PORCH, ROOM, TOPIC = "sensors/porch/air", "sensors/room/air", "edgeagent/room/ventilation"


def advised(client, advice, topic=TOPIC):
    """The latest message, once that has this advice."""

    def said():
        return [each for each in client.json(topic)[-1:] if each["advice"] == advice]

    return wait_for(said, lambda: f"{advice} in {client.json(topic)}")[0]


def entities(retained):
    return {id.partition(".room_")[2]: state for id, state in states(retained).items() if ".room_" in id}


def status(daemon, *flags):
    return edgeagent("status", "room", *flags, "--state-dir", daemon.state, "--config", daemon.config).stdout


def get(port, path, **headers):
    with urllib.request.urlopen(
        urllib.request.Request(f"http://127.0.0.1:{port}{path}", None, headers)
    ) as reply:
        return reply.read().decode()


def test_the_life_of_a_room_with_co2_alone(tmp_path, broker):
    wall = WallClock(tmp_path, START + 60)
    with (
        Daemon(tmp_path, broker, config=PAIR, launcher=wall.launcher) as daemon,
        Client(broker, "#") as client,
    ):
        client.publish_all([(ROOM, {"co2": 1500}), (PORCH, {"pm25": 4})])
        said = advised(client, "open")
        assert (said["indoor_pm25"], said["protection"], "1500 ppm" in said["reason"]) == (None, None, True)
        shown = entities(latest(client))
        assert shown.pop("cleanest_hours") != "unavailable"
        assert shown == {"airing": "open", "air_now": "ON", "sensor_health": "ok"}
        (station,) = json.loads(status(daemon, "--json"))["stations"]
        assert (station["status"], station["ventilation"]) == ("ok", said)

        daemon.stop()
        client.publish(TOPIC, b"", retain=True)
        daemon.start()
        wait_for(lambda: json.loads(retained_on(broker).get(TOPIC, "{}")).get("advice") == "open")

        wall.set(START + 2 * HOUR + 60)
        client.publish(PORCH, {"pm25": 4})
        wait_for(lambda: "inside is not known" in client.json(TOPIC)[-1]["reason"])
        wait_for(lambda: entities(latest(client))["sensor_health"] == "stale")
        client.publish(ROOM, {"co2": 1400})
        advised(client, "open")

        client.publish(ROOM, {"pm25": 30})
        client.wait_json(TOPIC, lambda said: said["indoor_pm25"] == 30)
        assert "pm25_1h" in entities(latest(client))
        daemon.stop()


@pytest.mark.parametrize("removed", ["room", "porch", "table"])
def test_no_advice_outlives_what_it_rests_on(tmp_path, broker, removed):
    with Daemon(tmp_path, broker, config=PAIR) as daemon, Client(broker, "#") as client:
        client.publish_all([(PORCH, {"pm25": 4}), (ROOM, {"co2": 1500})])
        advised(client, "open")
        if removed == "table":
            daemon.stop()
            daemon.config.write_text("")
            daemon.start()
        else:
            edgeagent("remove", removed, "--yes", "--state-dir", daemon.state)
        if removed == "porch":
            advised(client, "unknown")
        else:
            wait_for(lambda: TOPIC not in latest(client) and "airing" not in entities(latest(client)))
        daemon.stop()


def test_co2_alone_on_the_replay_clock_and_under_another_spelling(tmp_path, broker):
    config, topic = '[stations."Living Room"]\noutdoor = "porch"', "edgeagent/living_room/ventilation"
    with Daemon(tmp_path, broker, "--clock", "replay", config=config) as daemon, Client(broker) as client:

        def send(hours, pm25, co2):
            for hour in hours:
                time = format_time(START + hour * HOUR)
                client.publish(PORCH, {"time": time, "pm25": pm25 + hour % 2})
                if co2:
                    client.publish("sensors/living_room/air", {"time": time, "co2": co2})

        send(range(-60, 3), 4, 1500)
        client.wait_json("edgeagent/porch/forecast", lambda said: said["origin"] == format_time(START + HOUR))
        advised(client, "open", topic)
        daemon.stop()
        daemon.start()
        send(range(3, 6), 5, None)
        advised(client, "unknown", topic)
        client.wait_json("edgeagent/living_room/health", lambda health: health["state"] == "stale")
        send(range(6, 9), 400, 5000)
        assert "PM2.5" in advised(client, "keep_closed", topic)["reason"]
        later = ({"time": format_time(START + hour * HOUR), "pm25": 9} for hour in (9, 10))
        client.publish_all(("sensors/living_room/air", reading) for reading in later)
        assert client.wait_json("edgeagent/living_room/forecast")["current"] == 9
        daemon.stop()


def test_a_co2_sensor_leaves_the_rooms_id_to_a_pm25_sensor_of_the_same_name(tmp_path, broker):
    with Daemon(tmp_path, broker, config=PAIR), Client(broker) as client:
        client.publish_all([(PORCH, {"pm25": 4}), ("zigbee2mqtt/room", {"co2": 1500, "linkquality": 90})])
        advised(client, "open")
        client.publish(ROOM, {"pm25": 30})
        client.wait_json(TOPIC, lambda said: said["indoor_pm25"] == 30)


def test_the_log_says_once_how_a_co2_sensor_gets_advice(tmp_path, broker):
    with Daemon(tmp_path, broker) as daemon, Client(broker) as client:
        client.publish_all([*[(ROOM, {"co2": 900})] * 3, (PORCH, {"pm25": 4})])
        client.wait_json("edgeagent/porch/forecast")
        assert daemon.log.count("[stations.room]") == 1
        assert not client.payloads("edgeagent/room/#")


def test_gases_and_co2_count_while_the_pm25_beside_them_has_failed(tmp_path, broker):
    wall = WallClock(tmp_path, START + 60)
    with Daemon(tmp_path, broker, config=PAIR, launcher=wall.launcher), Client(broker) as client:
        client.publish_all([(PORCH, {"pm25": 4, "o3": 40}), (ROOM, {"pm25": 20, "co2": 600})])
        advised(client, "open")
        wall.set(START + 3 * HOUR)
        client.publish_all([(PORCH, {"pm25": 4}), (ROOM, {"co2": 1500})])
        said = client.wait_json(TOPIC, lambda said: said["indoor_pm25"] is None and said["advice"] == "open")
        assert "1500 ppm" in said["reason"]
        wall.set(START + 20 * HOUR)
        client.wait_json(TOPIC, lambda said: "outside is not known" in said["reason"])
        client.publish(PORCH, {"o3": 260})
        assert "ozone 260" in advised(client, "keep_closed")["reason"]


def test_protection_is_there_after_an_import_and_the_same_everywhere(tmp_path, broker):
    port, hours = free_port(), range(120)
    daemon = Daemon(tmp_path, broker, "--clock", "replay", "--http", f":{port}", config=PAIR)
    for name, pm25 in (("porch", lambda _: 80), ("room", lambda hour: 8 if hour < 96 else 40)):
        rows = (f"{format_time(START + hour * HOUR)},{pm25(hour) + hour % 3 / 10}\n" for hour in hours)
        (tmp_path / f"{name}.csv").write_text("time,pm25\n" + "".join(rows))
        edgeagent("import", tmp_path / f"{name}.csv", "--station", name, "--state-dir", daemon.state)
    assert "less protected" in status(daemon)
    with daemon, Client(broker) as client, chromium() as tab:
        said = client.wait_json(TOPIC)
        assert (said["advice"], said["protection"]["share"]) == ("keep_closed", 0.5)
        assert json.loads(get(port, "/api/stations/room"))["ventilation"] == said
        assert json.loads(status(daemon, "--json"))["stations"][0]["ventilation"] == said
        text = " ".join(status(daemon).split())
        assert said["reason"] in text
        assert said["protection"]["summary"] in text
        tab.goto(f"http://127.0.0.1:{port}/stations/room")
        assert tab.inner_text("#airing") == said["reason"]
        assert tab.inner_text("#protection") == said["protection"]["summary"]
        assert layout_faults(tab) + accessibility_faults(tab) == []


@pytest.mark.parametrize(
    ("porch", "headers"),
    [("public = false", {}), ("", {"X-Forwarded-For": "203.0.113.9"})],
    ids=["local", "visitor"],
)
def test_a_shown_room_tells_nothing_of_its_airing_or_of_a_private_station(tmp_path, broker, porch, headers):
    place, port = "latitude = 50\nlongitude = 8", free_port()
    config = f"{PAIR}\nindoor = false\n{place}\n[stations.porch]\n{porch}"
    with Daemon(tmp_path, broker, "--http", f":{port}", config=config), Client(broker) as client:
        client.publish_all([(PORCH, {"pm25": 4}), (ROOM, {"pm25": 20})])
        advised(client, "open")
        for path in ("/", "/stations/room", "/api/stations", "/api/stations/room"):
            text = get(port, path, **headers)
            assert ("room" in text, "porch" in text, "the windows" in text) == (True, False, False)
