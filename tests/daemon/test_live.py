"""The live clock, against Mosquitto: a day in the daemon's life, and the faults that it must survive."""

import contextlib
import os
import random
import resource
import signal
import socket
from pathlib import Path

import pytest

from edgeagent.daemon.command_socket import request_save
from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading, format_time
from edgeagent.store.importing import learn_stored, put_addition
from edgeagent.store.reader import Reader
from edgeagent.store.sqlite.database import open_for_reading
from edgeagent.store.writer import Writer
from tests import feeds
from tests.cli.commands import edgeagent
from tests.feeds import HOUR, START, WallClock
from tests.mosquitto import PATIENCE, Client, Daemon, Mosquitto, wait_for

TOPIC = "sensors/porch/air"
FORECASTS = "edgeagent/porch/forecast"
HEALTH = "edgeagent/porch/health"
STATUS = "edgeagent/_agent/+/status"
YEAR = 8760 * HOUR


class Rig:
    """A daemon on a wall clock that stands still until it is set, and a client."""

    def __init__(self, folder, broker, *flags, **options):
        self.wall = WallClock(folder, START + 600)
        self.client = Client(broker, "edgeagent/#", "homeassistant/#")
        self.daemon = Daemon(folder, broker, *flags, launcher=self.wall.launcher, **options)

    def __enter__(self):
        self.daemon.start()
        return self

    def __exit__(self, *_):
        self.daemon.kill()
        self.client.__exit__()

    def report(self, at, pm25):
        """Send one reading at this time, and wait for the provisional forecast that shows it."""
        self.wall.set(at)
        self.client.publish(TOPIC, {"pm25": pm25})
        origin = format_time(at - at % HOUR - HOUR)
        return self.client.wait_json(FORECASTS, lambda m: (m["origin"], m["current"]) == (origin, pm25))

    def close(self, step):
        """Let the step that starts at this time end, and wait for its forecast."""
        self.wall.set(step + HOUR + 30)
        return self.client.wait_json(
            FORECASTS, lambda m: m["origin"] == format_time(step) and not m["provisional"]
        )

    def counts(self):
        return {at: step.counts.get("pm25") for at, step in feeds.stored(self.daemon).items()}


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def test_from_the_first_reading_to_a_clean_stop_and_a_kill(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        first = rig.report(START + 2000, 14.5)  # so late that no cadence makes it stale by the close
        assert (first["provisional"], first["status"], feeds.sane(first)) == (True, "warming_up", True)
        assert (rig.daemon.state / "models/porch.onnx").exists()
        assert rig.client.wait_json(HEALTH)["state"] == "ok"
        rig.client.wait_json("homeassistant/device/+/config")
        rig.client.publish("homeassistant/status", "online")
        wait_for(lambda: len(rig.client.payloads("homeassistant/device/+/config")) > 1)

        rig.client.publish(TOPIC, {"pm25": 15.5})
        rig.daemon.stop()
        wait_for(lambda: rig.client.payloads(STATUS) == [b"online", b"offline"])
        rig.client.publish(TOPIC, {"pm25": 18})  # the broker keeps it for the session
        rig.daemon.start()
        wait_for(lambda: rig.wall.set(rig.wall.now + 1) or rig.counts() == {START: 3})
        assert rig.close(START)["current"] == 16
        rig.daemon.kill()
        wait_for(lambda: rig.client.payloads(STATUS) == [b"online", b"offline"] * 2)
        assert rig.counts() == {START: 3}
    assert len({topic for topic, _, _ in rig.client.messages if topic.endswith("/status")}) == 2


def test_a_reading_that_waited_for_a_restart_is_forecast_once(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 10)
        rig.daemon.stop()
        rig.client.publish(TOPIC, {"pm25": 20})
        rig.wall.set(START + 660)
        rig.daemon.start()
        rig.client.wait_json(FORECASTS, lambda m: m["current"] == 15)
        rig.daemon.stop()
        wait_for(lambda: rig.client.payloads(STATUS) == [b"online", b"offline"] * 2)
        assert [m["current"] for m in rig.client.json(FORECASTS)].count(15) == 1


def test_a_late_batch_is_forecast_from_its_newest_reading(tmp_path, broker):
    rows = [(START + 600 - 900 * (9 - n), {"pm25": 10 + n}) for n in range(10)]
    with Rig(tmp_path, broker) as rig:
        rig.daemon.process.send_signal(signal.SIGSTOP)
        for message in feeds.plain(rows):  # with enough between them for the loop to turn
            rig.client.publish_all([message] + [("sensors/other/air", "?")] * 400)
        rig.daemon.process.send_signal(signal.SIGCONT)
        assert rig.client.wait_json(FORECASTS)["current"] == 19


def test_a_model_frozen_amid_late_readings_is_the_one_that_export_writes(tmp_path, broker):
    rows = feeds.air(6, every=900, start=START - 6 * HOUR)
    with Rig(tmp_path, broker) as rig:
        rig.client.publish_all(feeds.plain(rows[:1]))
        rig.client.wait_json(FORECASTS)
        rig.client.publish_all([*feeds.plain(rows[1:]), ("sensors/last/air", {"pm25": 1})])
        rig.client.wait_json("edgeagent/last/forecast")
        rig.wall.set(START + 900)
        rig.client.wait_json(FORECASTS, lambda m: m["issued"] == format_time(START + 900))
        for hour in range(2):
            rig.report(START + hour * HOUR + 1200, 10 + hour)
            rig.close(START + hour * HOUR)
        rig.daemon.stop()
    out = tmp_path / "porch.onnx"
    edgeagent("export", "--station", "porch", "--state-dir", rig.daemon.state, "--out", out)
    assert out.read_bytes() == (rig.daemon.state / "models/porch.onnx").read_bytes()


def test_sd_card_wear_a_flood_is_neither_published_nor_written_one_by_one(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 11)
        rig.client.publish_all((TOPIC, {"pm25": 10 + n % 3}) for n in range(6000))
        rig.client.publish("sensors/last/air", {"pm25": 1})
        rig.client.wait_json("edgeagent/last/forecast")
        assert rig.close(START)["current"] == 11
        assert len(rig.client.payloads(FORECASTS)) <= 3
        assert (rig.daemon.state / "state.db-wal").stat().st_size < 200_000
        rig.daemon.kill()
        assert rig.counts() == {START: 6001}


def test_a_stop_saves_the_backlog(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 11)
        rig.daemon.process.send_signal(signal.SIGSTOP)
        rig.client.publish_all((TOPIC, {"pm25": 10 + n % 3}) for n in range(3000))
        rig.daemon.process.terminate()
        rig.daemon.process.send_signal(signal.SIGCONT)
        assert rig.daemon.process.wait(PATIENCE) == 0
        assert rig.counts() == {START: 3001}


def test_a_retained_value_teaches_nothing_however_often_it_is_replayed(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.daemon.stop()
        rig.client.publish("sensors/dead/air", {"pm25": 42}, retain=True, qos=0)
        rig.daemon.start()
        rig.client.publish(TOPIC, {"pm25": 42}, retain=True)
        rig.client.wait_json(FORECASTS)
        for _ in range(2):
            rig.daemon.stop()
            rig.daemon.start()
        rig.daemon.stop()
        assert (rig.counts(), feeds.stored(rig.daemon, "dead")) == ({START: 1}, {})


def test_bad_messages_are_counted_and_logged_once(tmp_path, broker):
    rng = random.Random(0)
    bad = [b'{"pm25": 1', b"\xff\xfe", b"[" * 100_000, b"x" * 300_000, b'{"pm25": NaN}', b"nan", b""] * 30
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 12)
        rig.client.publish_all((TOPIC, payload) for payload in bad)
        rig.client.publish_all((f"sensors/{n}/air", rng.randbytes(20)) for n in range(500))
        rig.client.publish(TOPIC, {"pm25": 13})
        rig.client.wait_json(HEALTH, lambda health: health["dropped"].get("too_large") == 30)
        rig.client.publish("sensors/last/air", {"pm25": 1})
        rig.client.wait_json("edgeagent/last/forecast")
        closed = rig.close(START)
        assert (closed["current"], feeds.sane(closed)) == (12.5, True)
        rig.daemon.stop()
    assert len(rig.daemon.log.splitlines()) < 15


@pytest.mark.parametrize("persistence", ["true", "false"])
def test_not_deaf_after_reconnect_to_a_broker_that_comes_late_and_is_away_for_hours(tmp_path, persistence):
    with Mosquitto(tmp_path, f"persistence {persistence}", f"persistence_location {tmp_path}/") as broker:
        wall = WallClock(tmp_path, START + 600)
        daemon = Daemon(tmp_path, broker, launcher=wall.launcher)
        broker.stop()
        daemon.start(wait=False)
        try:
            daemon.wait_log("Check that the broker is running")
            broker.start()
            daemon.wait_log("connected to")
            with Client(broker) as client:
                client.publish(TOPIC, {"pm25": 12})
                client.wait_json(FORECASTS)
            broker.stop()
            daemon.wait_log("lost the broker")
            wall.set(START + 30 * HOUR)
            daemon.wait_log("porch: stale")
            broker.start()
            with Client(broker) as client:
                client.wait_json(FORECASTS, lambda message: message["status"] == "stale")
                wait_for(lambda: client.payloads(STATUS)[-1:] == [b"online"])
                client.publish(TOPIC, {"pm25": 20})
                client.wait_json(FORECASTS, lambda message: message["current"] == 20)
                assert len(client.payloads(FORECASTS)) <= 4
            daemon.stop()
        finally:
            daemon.kill()


@pytest.mark.parametrize("jump", [-5 * HOUR, -50 * YEAR, 7 * HOUR, 10 * YEAR])
def test_the_clock_steps_and_is_corrected(tmp_path, broker, jump):
    with Rig(tmp_path, broker) as rig:
        for hour in range(2):
            rig.report(START + hour * HOUR + 1200, 10 + hour)
            rig.close(START + hour * HOUR)
        wrong = START + 2 * HOUR + jump
        assert feeds.sane(rig.report(wrong + 1200, 30))
        rig.close(wrong)
        assert feeds.sane(rig.report(START + 3 * HOUR + 1200, 13))
        assert rig.close(START + 3 * HOUR)["current"] == 13
        rig.daemon.stop()
    means = {at: step.means()["pm25"] for at, step in feeds.stored(rig.daemon).items()}
    assert means.items() >= {START: 10, START + HOUR: 11, START + 3 * HOUR: 13}.items()
    assert len(means) <= 4


def test_a_pi_that_boots_with_the_wrong_time_rewrites_nothing(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 3500, 10)
        rig.close(START)
        rig.daemon.kill()
        rig.wall.set(START + 17 * 60)
        rig.daemon.start()
        rig.client.publish_all([(TOPIC, {"pm25": 50}), ("sensors/last/air", {"pm25": 1})])
        rig.client.wait_json("edgeagent/last/forecast")
        assert feeds.sane(rig.report(START + 7 * HOUR + 600, 12))
        rig.daemon.stop()
        assert rig.counts() == {START: 1, START + 7 * HOUR: 1}


def test_a_month_of_silence(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 10)
        rig.wall.set(START + 720 * HOUR)
        stale = rig.client.wait_json(FORECASTS, lambda message: message["status"] == "stale")
        assert (stale["current"], stale["forecast"]) == (None, [])
        assert feeds.sane(rig.report(START + 721 * HOUR + 600, 11))
        rig.daemon.wait_log("porch is ok again")


def test_on_a_full_disk_forecasts_go_on_and_saving_resumes(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 10)
        pid, unlimited = rig.daemon.process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))  # room only for the log
        rig.close(START)
        rig.report(START + HOUR + 600, 11)
        rig.close(START + HOUR)
        rig.client.wait_json(HEALTH, lambda health: "disk" in (health["reason"] or ""))
        resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
        rig.daemon.wait_log("the state is saved again")
        rig.daemon.kill()
        assert rig.counts() == {START: 1, START + HOUR: 1}


def test_one_process_without_onnx_serves_and_writes_the_model_file(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        assert feeds.sane(rig.report(START + 600, 10))
        assert (rig.daemon.state / "models/porch.onnx").exists()
        assert not children(rig.daemon.process.pid)
        libraries = Path(f"/proc/{rig.daemon.process.pid}/maps").read_text()
    assert "/onnxruntime/" in libraries
    assert "/onnx/" not in libraries


def test_junk_cannot_crowd_out_real_stations_under_a_memory_cap(tmp_path, broker):
    with Rig(tmp_path, broker, config="[limits]\nstations = 4\n[stations.named]") as rig:
        pid = rig.daemon.process.pid
        mapped = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
        rig.report(START + 600, 10)
        resource.prlimit(pid, resource.RLIMIT_AS, (mapped + 300_000_000,) * 2)
        rig.client.publish_all((f"sensors/junk{n}/air", {"pm25": 1}) for n in range(12_000))
        rig.client.publish_all([("sensors/named/air", {"pm25": 5})] + [("sensors/late/air", {"pm25": 6})] * 2)
        rig.client.wait_json("edgeagent/late/forecast")
        rig.client.wait_json("edgeagent/named/forecast")
        assert rig.close(START)["current"] == 10
        rig.daemon.stop()
        assert rig.client.payloads("edgeagent/junk2/forecast")[-1] == b""
    assert rig.daemon.log.count("station_limit") == 1


def test_systemd_hears_of_readiness_without_a_broker_and_of_progress(tmp_path, broker):
    broker.stop()
    name = f"edgeagent-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(PATIENCE)
        daemon = Daemon(tmp_path, broker, env={"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "1000000"})
        daemon.start(wait=False)
        try:
            heard = []
            while heard.count("WATCHDOG=1") < 3 or not any("cannot connect" in text for text in heard):
                heard.append(manager.recv(4096).decode())
            assert heard.index("READY=1") < heard.index("WATCHDOG=1")
            daemon.process.terminate()
            while manager.recv(4096) != b"STOPPING=1":
                pass
            assert daemon.process.wait(PATIENCE) == 0
        finally:
            daemon.kill()


def test_the_only_connection_is_the_brokers_and_no_password_is_logged(tmp_path, broker):
    env = {"EDGEAGENT_USERNAME": "me", "EDGEAGENT_PASSWORD": "s3cret"}
    with Rig(tmp_path, broker, env=env) as rig:
        rig.report(START + 600, 10)
        pid = rig.daemon.process.pid
        held = {
            str(fd.readlink()) for one in (pid, *children(pid)) for fd in Path(f"/proc/{one}/fd").iterdir()
        }
        tables = [Path(f"/proc/{pid}/net/{kind}") for kind in ("tcp", "tcp6", "udp", "udp6")]
        rows = [
            row.split() for table in tables if table.exists() for row in table.read_text().splitlines()[1:]
        ]
        assert [row[2] for row in rows if f"socket:[{row[9]}]" in held] == [f"0100007F:{broker.port:04X}"]
        assert "onnx_cpp2py" not in Path(f"/proc/{pid}/maps").read_text()
        rig.daemon.stop()
    assert "s3cret" not in rig.daemon.log


def test_a_device_adopts_the_history_imported_under_its_name(tmp_path, broker):
    rig = Rig(tmp_path, broker)
    rows = feeds.air(200, start=START - 200 * HOUR)
    with Writer(rig.daemon.state) as store:
        readings = [Reading("porch", at, values) for at, values in rows]
        put_addition(store, feeds.addition(readings), lambda _: Settings(), {})
        store.commit()
        learn_stored(store, "porch", Settings())
    with rig:
        rig.client.publish("tele/porch/SENSOR", {"SDS0X1": {"PM2.5": 17.5, "PM10": 20}})
        forecast = rig.client.wait_json(FORECASTS, lambda m: m["provisional"] and m["current"] == 17.5)
        assert forecast["skill"]["steps"] > 100
        rig.daemon.stop()
        assert len(rig.counts()) == 201


def test_readings_within_the_hour_outlive_a_kill_and_count_once(tmp_path, broker):
    def briefly_saved():
        with contextlib.closing(open_for_reading(rig.daemon.state / "state.db")) as connection:
            return connection.execute("SELECT * FROM running").fetchall()

    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 10)
        rig.daemon.stop()
        rig.daemon.start()
        request_save(rig.daemon.state)
        for at, pm25 in ((1500, 12), (2400, 14)):
            rig.report(START + at, pm25)
            rig.wall.set(START + at + 290)
            wait_for(lambda at=at: rig.counts() == {START: 1 + at // 900})
        rig.daemon.kill()
        assert briefly_saved()
        with Reader(rig.daemon.state) as store:
            status = store.status("porch")
        assert (status.last_values, status.received_at) == ({"pm25": 14}, START + 2400)
        rig.daemon.start()
        assert rig.close(START)["current"] == 12
        assert (rig.counts(), briefly_saved()) == ({START: 3}, [])
