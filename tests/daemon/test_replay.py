"""The replay clock: every forecast, equal to the core's own, whatever happens on the way."""

import subprocess

import onnxruntime

from edgeagent.store.reader import Reader
from tests import feeds, soak
from tests.mosquitto import Client, Daemon, wait_for, without_mqtt5

FORECASTS = "edgeagent/porch/forecast"


def received(client, count, topic=FORECASTS):
    wait_for(lambda: len(set(client.payloads(topic))) >= count, f"{count} forecasts")
    return feeds.by_origin(client.json(topic))


def test_a_burst_beyond_the_brokers_queue_is_forecast_in_full_across_a_kill(tmp_path, broker):
    rows = feeds.air(500, every=600)
    with Client(broker) as client, Daemon(tmp_path, broker, "--clock", "replay") as daemon:
        client.publish_all(feeds.plain(rows[:1700]))
        wait_for(lambda: client.payloads(FORECASTS))
        assert (daemon.state / "models/porch.onnx").exists()
        daemon.kill()
        daemon.start()
        client.publish_all(feeds.plain(rows[1700:]))
        assert received(client, 499) == feeds.unbroken(rows)
        daemon.stop()
    with Reader(daemon.state) as store:
        frozen_at = store.status("porch").frozen_at
    metadata = onnxruntime.InferenceSession(daemon.state / "models/porch.onnx").get_modelmeta()
    assert abs(feeds.seconds(metadata.custom_metadata_map["trained_until"]) - frozen_at) <= 8 * feeds.HOUR


def test_random_kills_and_stops_change_nothing(tmp_path):
    assert soak.run(tmp_path, kills=3, seed=1, seconds=200).differences == []


def test_damage_and_new_settings_cost_no_history(tmp_path, broker):
    rows = feeds.air(120)
    expected = feeds.unbroken(rows)
    with Client(broker) as client, Daemon(tmp_path, broker, "--clock", "replay") as daemon:
        client.publish_all(feeds.plain(rows[:60]))
        received(client, 59)
        daemon.stop()
        assert len(client.payloads(FORECASTS)) == 59

        (checkpoint,) = daemon.state.glob("checkpoints/*")
        checkpoint.write_bytes(checkpoint.read_bytes()[:9000])
        daemon.start()
        client.publish_all(feeds.plain(rows[60:90]))
        received(client, 89)
        daemon.stop()
        assert "learned again from its history" in daemon.log

        (daemon.state / "state.db").write_bytes(b"junk" * 5000)
        daemon.start()
        client.publish_all(feeds.plain(rows[90:]))
        assert received(client, 119) == expected
        daemon.stop()
        assert len(list(daemon.state.glob("state.db.damaged-*"))) == 1

        daemon.config.write_text("[model]\nridge = 5")
        daemon.start()
        daemon.stop()
    assert len(feeds.stored(daemon)) == 120
    with Reader(daemon.state) as store:
        assert store.settings("porch").model.ridge == 5


def test_a_second_daemon_and_the_other_clock_are_refused(tmp_path, broker):
    with Daemon(tmp_path, broker, "--clock", "replay") as daemon:
        second = subprocess.run(daemon.command, capture_output=True, text=True)
        assert (second.returncode, "in use by another" in second.stderr) == (1, True)
        daemon.stop()
    live = subprocess.run([*daemon.command, "--clock", "live"], capture_output=True, text=True)
    assert (live.returncode, "made on the replay clock" in live.stderr) == (2, True)


def test_small_queues_slow_the_intake_and_lose_nothing(tmp_path, broker):
    config = "[limits]\nwaiting_messages = 20"
    rows = feeds.air(150, every=1800)
    with Client(broker) as client, Daemon(tmp_path, broker, "--clock", "replay", config=config):
        client.publish_all(feeds.plain(rows[:150]), qos=0)
        client.publish_all(feeds.plain(rows[150:]), qos=1)
        assert received(client, 149) == feeds.unbroken(rows)


def test_devices_are_joined_renamed_ignored_and_kept_apart(tmp_path, broker):
    config = '[stations.porch]\ndevices = ["mast"]\n[stations.noisy]\nignore = true'
    rows = feeds.air(4)
    messages = []
    for at, values in rows:
        messages += feeds.plain([(at, {"pm25": values["pm25"]})])
        messages += feeds.plain([(at, {"wind_speed": 3})], "mast") + feeds.plain([(at, {"rain": 1})], "gauge")
        messages += feeds.plain([(at, values)], "noisy") + feeds.plain([(at, values)], "..")
        messages += [("north/porch/air", feeds.plain([(at, {"pm25": 99})])[0][1])]
    flags = ("--clock", "replay", "--topic", "#", "--topic", "sensors/+/air")
    with Client(broker) as client, Daemon(tmp_path, broker, *flags, config=config) as daemon:
        client.publish_all(messages)
        wait_for(lambda: len(client.payloads("edgeagent/+/forecast")) == 9)
        daemon.stop()
        assert [step.counts for step in feeds.stored(daemon).values()] == [{"pm25": 1, "wind_speed": 1}] * 4
        porch, namesake, dots = sorted({m["station"] for m in client.json("edgeagent/+/forecast")})
        assert (porch, namesake[:6], dots[:8]) == ("porch", "porch-", "station-")
        assert {path.stem for path in (daemon.state / "models").iterdir()} == {porch, namesake, dots}

        daemon.config.write_text('[stations.garden]\nformerly = "porch"')
        daemon.start()
        client.wait_json("edgeagent/garden/forecast")
        client.publish_all(feeds.plain(feeds.air(5)[4:]))
        client.wait_json("edgeagent/garden/forecast", lambda m: m["current"] == rows[3][1]["pm25"])
        assert client.payloads(FORECASTS)[-1] == b""
        daemon.stop()
    assert (len(feeds.stored(daemon, "garden")), feeds.stored(daemon)) == (5, {})
    assert not (daemon.state / "models/porch.onnx").exists()


def test_new_prefixes_clear_the_old_topics(tmp_path, broker):
    with Client(broker, "#") as client, Daemon(tmp_path, broker, "--clock", "replay") as daemon:
        client.publish_all(feeds.plain(feeds.air(2)))
        client.wait_json("homeassistant/device/+/config")
        daemon.stop()
        daemon.config.write_text('prefix = "sensors"\n[home_assistant]\ndiscovery = false')
        daemon.start()
        client.publish_all(feeds.plain(feeds.air(3)[2:]))
        received(client, 2, "sensors/porch/forecast")
        assert client.payloads(FORECASTS)[-1] == client.payloads("homeassistant/device/+/config")[-1] == b""
        daemon.stop()
    assert [step.counts["pm25"] for step in feeds.stored(daemon).values()] == [1, 1, 1]


def test_mqtt_311_is_acknowledged_before_its_small_window_fills(tmp_path, broker):
    rows = feeds.air(4, every=60)
    with without_mqtt5(broker) as url, Client(broker) as client, Daemon(tmp_path, url, "--clock", "replay"):
        client.publish_all(feeds.plain(rows))
        assert received(client, 3) == feeds.unbroken(rows)


def test_a_constant_input_for_a_year(tmp_path, broker):
    rows = [(feeds.START + hour * feeds.HOUR, {"pm25": 1, "temperature": 20}) for hour in range(8761)]
    with Client(broker, FORECASTS) as client, Daemon(tmp_path, broker, "--clock", "replay") as daemon:
        client.publish_all(feeds.plain(rows))
        wait_for(lambda: len(client.messages) == 8760, "a year of forecasts", seconds=240)
        daemon.stop()
    forecasts = client.json(FORECASTS)
    assert all(map(feeds.sane, forecasts))
    assert all(abs(point["pm25"] - 1) < 0.3 for point in forecasts[-1]["forecast"])
    assert "warning" not in daemon.log


def test_three_shards_cover_every_station_once(tmp_path, broker):
    names = [f"s{n}" for n in range(30)]
    daemons = [Daemon(tmp_path / str(i), broker, "--clock", "replay", "--shard", f"{i}/3") for i in range(3)]
    with Client(broker) as client, daemons[0], daemons[1], daemons[2]:
        client.publish_all(message for name in names for message in feeds.plain(feeds.air(2), name))
        wait_for(lambda: len(client.payloads("edgeagent/+/forecast")) >= 30)
        for daemon in daemons:
            daemon.stop()
        assert sorted(m["station"] for m in client.json("edgeagent/+/forecast")) == sorted(names)
