"""Installation goes to a scratch root, with stand-ins for the programs that would change this machine."""

import os
import pwd
import shlex
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from edgeagent.cli.admin import install, unit
from edgeagent.config.loading import load_config
from edgeagent.daemon.broker.login import credentials
from tests.cli.commands import edgeagent
from tests.mosquitto import program

STAND_IN = """#!/bin/sh
echo "${0##*/} $*" >>"$SCRATCH/calls"
case "${0##*/} $1" in "$FAILING") echo "it broke" >&2; exit 1;; esac
"""


@pytest.fixture
def system(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name in ("systemctl", "groupadd", "useradd", "usermod", "userdel", "chown"):
        (tmp_path / "bin" / name).write_text(STAND_IN)
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "calls").touch()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    root = tmp_path / "root"
    for name in ("UNIT", "SERVICE_CONFIG", "SERVICE_STATE"):
        monkeypatch.setattr(install, name, root / getattr(install, name).relative_to("/"))

    def calls():
        return [line for line in (tmp_path / "calls").read_text().splitlines() if line != "systemctl show"]

    def user(name):
        changes = [call for call in calls() if call.startswith(("useradd", "userdel"))]
        if not changes or changes[-1].startswith("userdel"):
            raise KeyError(name)
        return SimpleNamespace(pw_uid=987, pw_gid=987)

    monkeypatch.setattr(pwd, "getpwnam", user)
    return SimpleNamespace(
        root=root, calls=calls, unit=install.UNIT, config=install.SERVICE_CONFIG, state=install.SERVICE_STATE
    )


def analyze(tmp_path, text, *words):
    (tmp_path / "edgeagent.service").write_text(text)
    command = [program("systemd-analyze"), *words, tmp_path / "edgeagent.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def setting(text, key):
    return [line.partition("=")[2] for line in text.splitlines() if line.startswith(f"{key}=")]


def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    text = edgeagent("service").stdout
    assert setting(text, "Type") == ["notify"]
    analyze(tmp_path, text, "verify", "--recursive-errors=no")
    analyze(tmp_path, text, "security", "--offline=true", "--threshold=20")


def test_the_units_command_runs_from_anywhere():
    (command,) = setting(edgeagent("service").stdout, "ExecStart")
    done = subprocess.run([*shlex.split(command), "--help"], cwd="/", capture_output=True, text=True)
    assert "--broker" in done.stdout


def test_an_install_in_a_home_is_mounted_into_the_sandbox(monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/home/pi/my air/.venv")
    monkeypatch.setattr(sys, "base_prefix", "/usr")
    monkeypatch.setattr("edgeagent.__file__", "/home/pi/my air/edgeagent/__init__.py")
    assert setting(unit.render(), "BindReadOnlyPaths") == ['"/home/pi/my air"']


def test_odd_paths_reach_the_agent_unchanged(tmp_path):
    folder = tmp_path / "50% of $HOME"
    folder.mkdir()
    (folder / "air.toml").write_text('state_dir = "state"')
    text = edgeagent("service", "--config", folder / "air.toml").stdout
    assert f'--config "{tmp_path}/50%% of $$HOME/air.toml"' in text
    assert setting(text, "BindPaths") == [f'"{tmp_path}/50%% of $HOME/state"']
    analyze(tmp_path, text, "verify", "--recursive-errors=no")
    assert edgeagent("service", "--state-dir", "/srv/a\nExecStartPre=/bin/false").exit_code == 2


def test_install_shows_its_plan_then_follows_it(system):
    result = edgeagent("service", "install", input="y\n", env={"SUDO_USER": "pi"})
    assert result.exit_code == 0
    shown = [line.partition("run: ")[2] for line in result.stdout.splitlines() if "run: " in line]
    assert shown == [call for call in system.calls() if not call.startswith("chown root")]
    assert "usermod --append --groups edgeagent pi" in shown
    assert shown[-2:] == ["systemctl enable edgeagent.service", "systemctl restart edgeagent.service"]
    assert system.unit.read_text() == edgeagent("service").stdout
    assert load_config(system.config).broker == "mqtt://localhost:1883"
    assert stat.S_IMODE(system.config.stat().st_mode) == 0o640
    assert system.state.is_dir()


@pytest.mark.parametrize(("words", "answer", "status"), [(["--dry-run"], "", 0), ([], "n\n", 1), ([], "", 1)])
def test_nothing_changes_without_a_yes(system, words, answer, status):
    result = edgeagent("service", "install", *words, input=answer)
    assert (result.exit_code, system.calls(), system.root.exists()) == (status, [], False)
    assert "useradd" in result.stdout


def test_install_needs_root_and_systemd(system, monkeypatch):
    assert "systemd" in edgeagent("service", "install", "-y", env={"FAILING": "systemctl show"}).stderr
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert "sudo" in edgeagent("service", "install", "-y").stderr
    assert not system.root.exists()


def test_a_config_is_copied_with_the_files_beside_it(system, tmp_path):
    edgeagent("service", "install", "-y")
    first = system.config.read_text()
    (tmp_path / "secret").write_text("hunter2\n")
    (tmp_path / "mine.toml").write_text('username = "air"\npassword_file = "secret"')
    assert edgeagent("service", "install", "-y", "--config", tmp_path / "mine.toml").exit_code == 0
    (tmp_path / "secret").unlink()
    assert edgeagent("service", "install", "-y").exit_code == 0
    assert credentials(load_config(system.config)) == ("air", "hunter2")
    assert stat.S_IMODE(system.config.with_name("secret").stat().st_mode) == 0o640
    assert system.config.with_name("config.toml.old").read_text() == first
    assert sum(call.startswith("useradd") for call in system.calls()) == 1


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("brokr = 'x'", "did you mean broker?"),
        ("state_dir = 'here'", "remove state_dir"),
        ("password_file = 'absent'", "there is no file"),
        ("password_file = '{folder}/mine.toml'", "Put the file beside the config"),
    ],
)
def test_a_config_that_the_service_could_not_use_is_refused(system, tmp_path, text, fix):
    (tmp_path / "mine.toml").write_text(text.format(folder=tmp_path))
    result = edgeagent("service", "install", "-y", "--config", tmp_path / "mine.toml")
    assert (result.exit_code, system.calls()) == (2, [])
    assert fix in result.stderr


def test_a_service_that_does_not_start_points_to_its_log(system):
    result = edgeagent("service", "install", "-y", env={"FAILING": "systemctl restart"})
    assert result.exit_code == 1
    assert "it broke" in result.stderr and "journalctl" in result.stderr


def test_only_purge_deletes_state(system):
    edgeagent("service", "install", "-y")
    history = Path(system.state, "models", "porch.onnx")
    history.parent.mkdir()
    history.touch()
    assert edgeagent("service", "remove", "-y").exit_code == 0
    assert "systemctl disable --now edgeagent.service" in system.calls()
    assert (system.unit.exists(), history.exists(), system.config.exists()) == (False, True, True)
    assert "all history" in edgeagent("service", "remove", "--purge", input="n\n").stdout
    assert history.exists()
    assert edgeagent("service", "remove", "--purge", "-y").exit_code == 0
    assert not system.state.exists() and not system.config.parent.exists()
    assert system.calls()[-1] == "userdel edgeagent"
    assert "not installed" in edgeagent("service", "remove", "--purge").stderr


def test_the_places_file_goes_with_the_config(system, tmp_path):
    (tmp_path / "town.csv").write_text("station,latitude,longitude\nporch,50,20\n")
    (tmp_path / "mine.toml").write_text('places = "town.csv"')
    assert edgeagent("service", "install", "-y", "--config", tmp_path / "mine.toml").exit_code == 0
    assert load_config(system.config).stations["porch"].position == (50, 20)
