import os
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from edgeagent.cli.admin.doctor import machine
from edgeagent.cli.admin.doctor.finding import passed
from edgeagent.forecast.settings import Settings
from edgeagent.readings import format_time
from edgeagent.store.reader import Reader
from edgeagent.store.writer import Writer
from tests.cli.commands import edgeagent
from tests.homes import retained_on
from tests.mosquitto import Client, Daemon, Mosquitto, free_port, program, wait_for, without_mqtt5
from tests.supervisor import TOKEN, Supervisor

READING = ("sensors/porch/air", {"pm25": 12})
ALL = ("topic readwrite #",)


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    """Gives the exit status and each line of findings. The slow trial of onnxruntime has its own tests."""
    monkeypatch.setattr(machine, "check_runtime", lambda: passed("onnxruntime", "not tried"))

    def run(url, *words, password=None):
        login = ["--username", "air"] if password else []
        flags = ["--broker", url, "--state-dir", tmp_path / "state", "--seconds", 0.5, *login, *words]
        result = edgeagent("doctor", *flags, env={"EDGEAGENT_PASSWORD": password})
        assert not password or password not in result.output
        lines = [" ".join(line.split()) for line in re.split(r"\n(?! )", result.stdout)]

        def having(start):
            return "\n".join(line for line in lines if line.startswith(start))

        return result.exit_code, having

    return run


def saved(daemon):
    with Reader(daemon.state) as store:
        return store.status("porch")


def guarded(folder, rules, message=READING):
    """A broker on which the user `air` has these rights, and a sensor has left a message."""
    users, acl = folder / "users", folder / "acl"
    users.touch(0o600)
    for user in ("air", "sensor"):
        subprocess.run([program("mosquitto_passwd"), "-b", users, user, "hunter2"], check=True)
    acl.write_text("\n".join(["user sensor", *ALL, "user air", *rules, ""]))
    broker = Mosquitto(folder, f"password_file {users}", f"acl_file {acl}", anonymous=False)
    broker.start()
    with Client(broker, login=("sensor", "hunter2")) as client:
        client.publish(*message, retain=True)
    return broker


@pytest.fixture
def broker_with(tmp_path, request):
    def start(*arguments):
        broker = guarded(tmp_path, *arguments)
        request.addfinalizer(broker.stop)
        return broker

    return start


def test_the_least_rights_pass_and_nothing_is_left_behind(doctor, broker_with, tmp_path):
    broker = broker_with(["topic read sensors/#", "topic write edgeagent/#", "topic write homeassistant/#"])
    status, having = doctor(broker.url, "--seconds", 60, password="hunter2")
    assert (status, having("FAIL")) == (0, "")
    assert having("ok sensors") == "ok sensors PM2.5 from porch"
    assert not (tmp_path / "state").exists()
    assert list(retained_on(broker, login=("sensor", "hunter2"))) == [READING[0]]


def test_a_wrong_address(doctor):
    status, having = doctor(f"mqtt://127.0.0.1:{free_port()}")
    assert status == 1
    assert "its address and port" in having("FAIL broker")


def test_tls_to_a_plain_port(doctor, broker):
    assert "speaks TLS" in doctor(broker.url.replace("mqtt", "mqtts"))[1]("FAIL broker")


@pytest.mark.parametrize(("password", "fix"), [("wr-0ng", "check the password"), (None, "set username")])
def test_a_wrong_login(doctor, broker_with, password, fix):
    status, having = doctor(broker_with(ALL).url, password=password)
    assert status == 1
    assert fix in having("FAIL broker")


@pytest.mark.parametrize(
    ("rules", "subject", "fix"),
    [
        (["topic read #", "topic write homeassistant/#"], "publish", "topic write edgeagent/#"),
        (["topic read #", "topic write edgeagent/#"], "publish", "discovery = false"),
        (["topic write #"], "subscribe", "topic read sensors/#"),
    ],
)
def test_a_denied_right(doctor, broker_with, rules, subject, fix):
    status, having = doctor(broker_with(rules).url, password="hunter2")
    assert status == 1
    assert fix in having(f"FAIL {subject}")
    assert having("FAIL") == having(f"FAIL {subject}")


def test_a_denial_that_looks_like_silence_is_suspected(doctor, broker_with):
    broker = broker_with(["topic readwrite edgeagent/#", "topic readwrite homeassistant/#"])
    assert "ACL" in doctor(broker.url, password="hunter2")[1]("warn sensors")


def test_mqtt_3_hides_a_denied_publish_but_its_echo_is_missed(doctor, broker_with):
    with without_mqtt5(broker_with(["topic read #", "topic write homeassistant/#"])) as url:
        _, having = doctor(url, password="hunter2")
    assert "MQTT 3.1.1" in having("ok broker")
    assert "topic readwrite edgeagent/#" in having("warn publish")


def test_a_misspelt_outdoor_station(doctor, broker, tmp_path):
    with Writer(tmp_path / "state") as store:
        store.put_station("room", Settings())
        store.commit()
    (tmp_path / "air.toml").write_text('[stations.room]\noutdoor = "proch"')
    assert "no station proch" in doctor(broker.url, "--config", tmp_path / "air.toml")[1]("warn station")


def test_a_rename_that_has_not_taken_effect_yet(doctor, broker, tmp_path):
    with Writer(tmp_path / "state") as store:
        for station in ("room", "porch"):
            store.put_station(station, Settings())
        store.commit()
    config = tmp_path / "air.toml"
    config.write_text('[stations.room]\noutdoor = "garden"\n[stations.garden]\nformerly = "porch"')
    status, having = doctor(broker.url, "--config", config)
    assert (status, having("warn station")) == (0, "")


@pytest.mark.parametrize(
    ("line", "old", "start", "text"),
    [
        ("retain_available false", False, "warn broker", "retain_available true"),
        ("max_qos 0", False, "warn broker", "max_qos 1"),
        ("max_packet_size 4096", False, "warn broker", "raise max_packet_size"),
        ("message_size_limit 1000", False, "FAIL broker", "no forecast"),
        ("retain_available false", True, "FAIL broker", "cannot connect"),  # nor can the daemon
    ],
)
def test_a_brokers_limits(doctor, tmp_path, line, old, start, text):
    with Mosquitto(tmp_path, line) as broker, without_mqtt5(broker) as url:
        status, having = doctor(url if old else broker.url, "--seconds", 0)
    assert text in having(start)
    assert status == start.startswith("FAIL")


def test_imported_history_is_no_sign_of_a_sensor(doctor, broker, tmp_path):
    rows = [f"{format_time(time.time() - 600 * n)},{10 + n}" for n in range(20)]
    (tmp_path / "porch.csv").write_text("\n".join(["time,pm25", *rows]))
    assert edgeagent("import", tmp_path / "porch.csv", "--state-dir", tmp_path / "state").exit_code == 0
    with Daemon(tmp_path, broker) as daemon:
        wait_for(lambda: saved(daemon))
        assert saved(daemon).health.state == "ok"
        _, having = doctor(broker.url)
    assert "no PM2.5" in having("warn sensors") and "messages arrive" not in having("ok")


def test_a_port_that_is_taken(doctor, broker, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        (tmp_path / "air.toml").write_text(f'http = "127.0.0.1:{taken.getsockname()[1]}"')
        assert "free port" in doctor(broker.url, "--config", tmp_path / "air.toml")[1]("FAIL status page")


def test_no_pm25_on_the_topics(doctor, broker_with):
    broker = broker_with(ALL, ("sensors/porch/air", {"temperature": 4}))
    status, having = doctor(broker.url, password="hunter2")
    assert status == 1
    assert "sensors/porch/air" in having("FAIL sensors") and "edgeagent discover" in having("FAIL sensors")


def test_a_typo_in_the_config(doctor, tmp_path):
    (tmp_path / "air.toml").write_text("treshold = 20")
    status, having = doctor("mqtt://127.0.0.1", "--config", tmp_path / "air.toml")
    assert status == 2
    assert "did you mean threshold?" in having("FAIL config")


def test_beside_a_daemon_a_slow_sensor_is_no_doubt(doctor, broker, tmp_path):
    with Daemon(tmp_path, broker) as daemon, Client(broker) as client:
        client.publish(*READING)
        wait_for(lambda: saved(daemon))
        status, having = doctor(broker.url)
        assert (status, having("ok sensors")) == (0, "ok sensors PM2.5 from porch")
        assert "is running" in having("ok state")
        daemon.stop()
        assert daemon.log.count("connected to") == 1


def test_a_sensor_with_another_time(doctor, broker):
    with Client(broker, "homeassistant/device/+/probe") as client:
        ahead = {"pm25": 3, "time": format_time(time.time() + 7200)}
        with ThreadPoolExecutor() as pool:
            examined = pool.submit(doctor, broker.url, "--seconds", 60)
            wait_for(lambda: client.messages)
            client.publish(READING[0], ahead)
    assert "porch stamps its readings 2.0 h ahead" in examined.result()[1]("warn clock")


def test_a_damaged_state_is_reported_and_not_touched(doctor, broker, tmp_path):
    with Writer(tmp_path / "state") as store:
        store.claim_clock("replay")
        store.commit()
    assert "--clock replay" in doctor(broker.url)[1]("FAIL state")
    file = tmp_path / "state" / "state.db"
    damaged = file.read_bytes()[:4096] + b"\xff" * 8192
    file.write_bytes(damaged)
    assert "restores its backup" in doctor(broker.url)[1]("FAIL state")
    assert file.read_bytes() == damaged


@pytest.mark.parametrize(
    ("megabytes", "flags", "level"),
    [(5, 0, "FAIL"), (100, 0, "warn"), (900, 0, "ok"), (900, os.ST_RDONLY, "FAIL")],
)
def test_the_disk(tmp_path, monkeypatch, megabytes, flags, level):
    disk = SimpleNamespace(f_bavail=megabytes, f_frsize=1_000_000, f_flag=flags)
    monkeypatch.setattr(os, "statvfs", lambda _: disk)
    assert machine.check_disk(tmp_path / "not" / "yet").level == level


def test_the_clock(tmp_path, monkeypatch):
    (tmp_path / "timedatectl").write_text("#!/bin/sh\necho no")
    (tmp_path / "timedatectl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [machine.check_clock(now).level for now in (0, 1.8e9)] == ["FAIL", "warn"]


def test_onnxruntime_serves_a_trial_model():
    finding = machine.check_runtime()
    assert finding.level == "ok", finding.text


def test_an_onnxruntime_that_kills_its_process(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text("import os, signal; os.kill(os.getpid(), signal.SIGKILL)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    finding = machine.check_runtime()
    assert finding.level == "FAIL"
    assert "crashed" in finding.text and "pip install" in finding.text


def test_home_assistant_is_tried_and_its_sensors_count(doctor, tmp_path):
    config = tmp_path / "config.toml"
    with Mosquitto(tmp_path) as broker, Client(broker) as client, Supervisor() as supervisor:
        client.publish("zigbee2mqtt/lamp", {"state": "ON"}, retain=True)
        supervisor.set("sensor.hall_pm2_5", 7)
        for token, status, line in ((TOKEN, 0, "ok home"), ("wrong", 1, "FAIL home")):
            config.write_text(f'[home_assistant]\nurl = "{supervisor.url}/core"\ntoken = "{token}"')
            result, having = doctor(broker.url, "--config", config)
            assert (result, bool(having(line))) == (status, True)
        assert "Check the token" in having("FAIL home")
