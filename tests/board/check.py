"""The life of the service on an emulated board. `make check-board` prepares the folder, and runs this."""

import json
import re
from pathlib import Path

import click

from edgeagent.readings import format_time
from tests.board import owner
from tests.board.emulator import Board
from tests.board.owner import LOGIN, PAGE, STATE, STATIONS
from tests.board.power_cuts import cut_often
from tests.feeds import HOUR, sane, seconds
from tests.manual.pages import ROOT

INSTALL = ROOT / "docs/install.md"
DAY = 24 * HOUR
START = seconds("2031-03-01T10:50:00Z")
"""Later than the image was built, since systemd does not let the clock be earlier than that."""
ONLINE = "edgeagent/_agent/+/status"


def install(board, version, manual, heading):
    """From a bare system to a running service, while one sensor sends."""
    board.boot(START - DAY)
    owner.check_out(board, version)
    reading = f"""mosquitto_pub {LOGIN} -t sensors/porch/air -m '{{"pm25": 12}}'"""
    board.run(f"(while [ ! -e ~/installed ]; do {reading}; sleep 10; done >/dev/null 2>&1 &)")
    if manual != INSTALL:
        board.run("echo 127.0.0.1 homeassistant.local | sudo tee --append /etc/hosts")
        owner.follow(board, INSTALL, "2. Set up a broker")
    owner.follow(board, manual, heading)
    board.run("touch ~/installed")
    assert "porch" in board.run("sudo cat /etc/edgeagent/config.toml")
    assert "not authorised" in board.run("mosquitto_pub -t a -m b 2>&1 || true")
    owner.wait_until_healthy(board)


def forecast_in_the_sandbox(board):
    owner.measure(board, 12, ["porch"])
    assert sane(json.loads(owner.wait_for_topic(board, "edgeagent/porch/forecast", '"current":12')))
    process = owner.service(board, "MainPID")
    status = dict(re.findall(r"(\w+):\s*(.*)", board.run(f"cat /proc/{process}/status")))
    assert (status["Seccomp"], status["NoNewPrivs"], int(status["CapEff"], 16)) == ("2", "1", 0)
    assert board.run(f"ps -o user:20= {process}") == "edgeagent"
    assert board.run(f"sudo findmnt --task {process} --noheadings --output OPTIONS /").startswith("ro,")
    board.run(f"sudo test -s {STATE}/models/porch.onnx")


def page(board):
    assert "porch" in owner.get(board, "/")
    assert "<svg" in owner.get(board, "/stations/porch")
    assert 'lang="de"' in board.run(f"curl --silent --header 'Accept-Language: de' {PAGE}/stations/porch")


def notice(board):
    settings = """[notify]\\nurls = ["json://127.0.0.1:8080"]\\n"""
    board.run(f"printf '{settings}' | sudo tee --append /etc/edgeagent/config.toml")
    board.run("(python3 /mnt/webhook.py >~/notice 2>/dev/null &); sudo systemctl restart edgeagent")
    owner.measure(board, 180, ["school"])
    board.wait_until("test -s ~/notice")
    told = json.loads(board.run("cat ~/notice"))
    assert "school" in told["message"].lower() and "180" in told["message"], told
    board.run("sudo edgeagent remove school --yes")
    board.run("sudo sed -i '/^.notify.$/,$d' /etc/edgeagent/config.toml")


def watchdog(board):
    hung = owner.service(board, "MainPID")
    board.run(f"sudo kill -STOP {hung}")
    board.wait_until(f"test ! -e /proc/{hung}")
    owner.wait_until_healthy(board)
    assert owner.service(board, "NRestarts") == "1"
    assert "Watchdog timeout" in board.run("journalctl --unit edgeagent")
    owner.wait_for_topic(board, ONLINE, "online")


def reboot(board):
    """The readings from before and after it make one hourly mean."""
    owner.shut_down(board)
    board.boot(START)
    owner.wait_until_healthy(board)
    owner.measure(board, 10)
    stopped = owner.now(board)
    owner.shut_down(board, "reboot")
    board.boot(stopped + 30)
    owner.wait_until_healthy(board)
    assert "edgeagent.service: Deactivated successfully" in board.run("journalctl --boot -1 --unit edgeagent")
    assert "garden" in board.run("edgeagent status")
    owner.measure(board, 20)
    assert all(sane(forecast) for forecast in owner.finish_hour(board))
    stored, hour = owner.history(board), format_time(START // HOUR * HOUR)
    assert {stored[station, hour] for station in STATIONS} == {15}


def wrong_date(board):
    """It wakes in 1970, and then years ahead. It forecasts, but keeps nothing under those dates."""
    for day, wrong in enumerate((0, START + 3000 * DAY), start=1):
        before, right = owner.history(board), START + day * DAY
        owner.shut_down(board)
        board.boot(wrong)
        owner.wait_for_topic(board, ONLINE, "online")
        board.wait_until("systemctl is-active edgeagent")
        owner.measure(board, 30 + day)
        owner.wait_for_topic(board, "edgeagent/gate/forecast", f'"current":{30 + day}')
        board.run(f"sudo date --set @{right}")
        board.wait_until("journalctl --boot --unit edgeagent --grep 'the clock was set'")
        owner.wait_until_healthy(board)
        owner.measure(board, 7)
        assert all(sane(forecast) for forecast in owner.finish_hour(board))
        hour = format_time(right // HOUR * HOUR)
        assert owner.history(board) == before | {(station, hour): 7 for station in STATIONS}


def upgrade(board):
    owner.shut_down(board)
    board.boot(START)
    owner.wait_until_healthy(board)
    owner.measure(board, 14)
    owner.finish_hour(board)
    owner.measure(board, 16)
    owner.wait_for_readings(board, 16)
    before = owner.history(board)
    owner.check_out(board, "present")
    owner.follow(board, ROOT / "docs/operations.md", "Upgrade")
    owner.wait_until_healthy(board)
    assert before and before.items() <= owner.history(board).items()
    assert "backup.format-" in board.run(f"ls {STATE}")
    installed = "/opt/edgeagent/lib/python3*/site-packages/edgeagent"
    board.run(f"diff --recursive --brief --exclude __pycache__ --exclude '*.pot' edgeagent {installed}")
    owner.measure(board, 18)
    board.wait_until(f"""curl {PAGE}/api/stations/gate/history | grep -F '"pm25":17.0'""")  # with the 16
    owner.wait_for_topic(board, "edgeagent/gate/outlook", '"caution":1')  # a key that the release lacks
    assert "<svg" in owner.get(board, "/stations/porch")


def uninstall(board):
    owner.follow(board, ROOT / "docs/operations.md", "Uninstall")
    assert owner.service(board, "LoadState") == "not-found"
    board.run(f"test -s {STATE}/state.db")


def play(board, *scenes):
    for scene in scenes:
        print(scene.__name__.replace("_", " "))
        scene(board)
    return [scene.__name__.replace("_", " ") for scene in scenes]


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--cuts", default=20, show_default=True)
def main(folder, cuts):
    (folder / "console.log").unlink(missing_ok=True)
    with Board(folder) as board:
        print("install version 0.2.0")
        install(board, "release", folder / "kit/release/docs/install.md", "On a Pi")
        passed = play(board, upgrade, uninstall)
    with Board(folder) as board:
        print("install")
        install(board, "present", INSTALL, "On a Pi")
        passed += play(board, forecast_in_the_sandbox, page, notice, watchdog, reboot, wrong_date)
        owner.shut_down(board)
        outcome = cut_often(board, START + 3 * DAY, cuts)
    print(f"The emulated board passed: {', '.join(passed)}. {outcome}.")


if __name__ == "__main__":
    main()
