"""`import` and `remove` beside a running daemon."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from edgeagent.daemon import command_socket
from edgeagent.daemon.calls import Calls
from edgeagent.readings import format_time
from edgeagent.store.reader import Reader
from edgeagent.store.writer import Writer
from tests.cli.commands import edgeagent
from tests.feeds import HOUR, air
from tests.homes import retained_on
from tests.mosquitto import Client, Daemon, wait_for


def past(folder, name="porch", hours=100, factor=1):
    rows = air(hours, start=int(time.time()) // HOUR * HOUR - (hours + 2) * HOUR)
    path = folder / f"{name}.csv"
    path.write_text("\n".join(["time,pm25", *(f"{format_time(at)},{factor * v['pm25']}" for at, v in rows)]))
    return path


def hours(folder):
    with Reader(folder) as store:
        return {id: store.count_steps(id) for id in store.stations()}


def command(*words):
    words = [sys.executable, "-m", "edgeagent", *map(str, words), "--config", os.devnull]
    return subprocess.Popen(words, stdout=subprocess.PIPE, text=True)


def waiting(process):
    """Whether a command has sent its request. It then holds one socket, and sleeps."""
    own = Path(f"/proc/{process.pid}")
    with contextlib.suppress(FileNotFoundError):
        has_socket = any("socket:" in str(link.readlink()) for link in (own / "fd").iterdir())
        return has_socket and ") S " in (own / "stat").read_text()
    return False


def test_it_imports_replaces_and_removes_while_forecasts_go_on(tmp_path, broker):
    with Daemon(tmp_path, broker) as daemon, Client(broker) as client:
        flags = "--state-dir", daemon.state
        client.publish("sensors/porch/air", {"pm25": 8})
        client.wait_json("edgeagent/porch/forecast", lambda one: one["status"] == "warming_up")
        weather, now = tmp_path / "weather.txt", time.time() // HOUR * HOUR
        rows = (f"{format_time(now - HOUR)},{format_time(now + n * HOUR)},3" for n in range(50))
        weather.write_text("\n".join(["issued,time,wind_speed", *rows]))
        result = edgeagent("import", past(tmp_path), past(tmp_path, "attic"), "--weather", weather, *flags)
        assert "porch: 100 hours added" in result.stdout
        assert "porch: 1 weather forecasts added" in result.stdout
        client.wait_json("edgeagent/porch/forecast", lambda one: one["skill"]["steps"] and one["weather"])
        client.wait_json("edgeagent/attic/health")
        client.publish("sensors/porch/air", {"pm25": 10})

        def latest():
            return edgeagent("history", "porch", *flags).stdout.splitlines()[-1].split(",")[2]

        wait_for(lambda: latest() in ("9", "10"))  # with the reading before, unless an hour began
        assert "100 replaced" in edgeagent("import", past(tmp_path, factor=2), "--replace", *flags).stdout

        assert edgeagent("remove", "porch", "-y", *flags).exit_code == 0
        wait_for(lambda: not [topic for topic in retained_on(broker) if "porch" in topic])
        assert not list(daemon.state.rglob("porch*"))
        daemon.kill()
        assert hours(daemon.state) == {"attic": 100}
        assert "Traceback" not in daemon.log


def test_a_killed_command_changes_nothing_and_one_that_loses_its_daemon_does_the_work(tmp_path, broker):
    with Daemon(tmp_path, broker) as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        with command("import", past(tmp_path, "attic"), "--state-dir", daemon.state) as killed:
            wait_for(lambda: waiting(killed))
            killed.kill()
        daemon.process.send_signal(signal.SIGCONT)
        assert (
            "10 hours added"
            in edgeagent("import", past(tmp_path, "shed", 10), "--state-dir", daemon.state).stdout
        )

        daemon.process.send_signal(signal.SIGSTOP)
        with command("import", past(tmp_path), "--state-dir", daemon.state) as left:
            wait_for(lambda: waiting(left))
            daemon.kill()
            assert "100 hours added" in left.stdout.read()
    assert (left.returncode, hours(daemon.state)) == (0, {"porch": 100, "shed": 10})


def test_on_the_replay_clock_the_station_goes_on_from_the_import(tmp_path, broker):
    with Daemon(tmp_path, broker, "--clock", "replay") as daemon, Client(broker) as client:
        edgeagent("import", past(tmp_path), "--state-dir", daemon.state)
        published = client.wait_json("edgeagent/porch/forecast")
        edgeagent("import", tmp_path / "porch.csv", "--state-dir", tmp_path / "stopped")
        (alone,) = json.loads(edgeagent("status", "--json", "--state-dir", tmp_path / "stopped").stdout)[
            "stations"
        ]
        assert published == alone["forecast"]


def test_a_history_too_large_for_a_request_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(command_socket, "MAX_BYTES", 1000)
    with Writer(tmp_path):
        assert "in parts" in edgeagent("import", past(tmp_path), "--state-dir", tmp_path).stderr


def test_a_long_path_and_a_killed_daemons_socket_are_no_hindrance(tmp_path, broker):
    folder = tmp_path / ("long" * 40)
    folder.mkdir()
    with Daemon(folder, broker) as daemon:
        daemon.kill()
        daemon.start()
        result = edgeagent("import", past(tmp_path), "--state-dir", daemon.state)
        assert "The running daemon has taken it" in result.stderr
        daemon.stop()
    assert not (daemon.state / command_socket.FILE).exists()


_AS_A_MEMBER = """
import os, pathlib, sys
from edgeagent.daemon.command_socket import ask, request_save
os.chdir(sys.argv[1])
os.setgroups([]), os.setgid(int(sys.argv[2])), os.setuid(4321)
request_save(pathlib.Path())
print(ask(pathlib.Path(), b"change"))
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
@pytest.mark.parametrize(
    ("mode", "group", "served"), [(0o750, 0, [b""]), (0o770, 0, [b"", b"change"]), (0o755, 4321, [])]
)
def test_a_reader_may_ask_for_a_save_and_only_a_writer_for_a_change(tmp_path, mode, group, served):
    calls, requests = Calls(), []
    tmp_path.chmod(mode)
    listener = command_socket.CommandSocket(tmp_path, calls, lambda one: requests.append(one) or b"done")
    listener.tend()
    words = [sys.executable, "-c", _AS_A_MEMBER, tmp_path, str(group)]
    with (
        contextlib.closing(listener),
        subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as asking,
    ):
        wait_for(lambda: calls.answer() or asking.poll() is not None)
        assert (
            "done" if b"change" in served else "no permission to change the state"
        ) in asking.stdout.read()
    assert requests == served


def test_a_socket_that_could_not_be_made_at_the_start_is_made_later(tmp_path, broker):
    daemon = Daemon(tmp_path, broker)
    (daemon.state / command_socket.FILE).mkdir(parents=True)
    with daemon:
        daemon.wait_log("commands cannot reach the agent")
        (daemon.state / command_socket.FILE).rmdir()
        assert (
            "daemon has taken it" in edgeagent("import", past(tmp_path), "--state-dir", daemon.state).stderr
        )
