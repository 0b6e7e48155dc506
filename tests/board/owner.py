"""What the board's owner does: follow the manual, run some sensors, and look at the results."""

import json
import re

from edgeagent.readings import format_time
from tests.feeds import HOUR
from tests.manual.pages import blocks

STATIONS = ("porch", "garden", "shed", "gate")
STATE = "/var/lib/edgeagent"
PAGE = "http://127.0.0.1:8321"
LOGIN = "-u edgeagent -P secret"
ANSWERS = {"Password: ": "secret", "Reenter password: ": "secret", "Password of edgeagent": "secret"}
ANSWERS["Go on?"] = "y"


def follow(board, page, heading):
    """Type the commands under a heading of the manual. Right after `discover`, add its settings too."""
    for kind, text in blocks(page, heading):
        for line in text.replace("\\\n", " ").splitlines() if kind == "sh" else ():
            board.run(line, ANSWERS)
            if "--write config.toml" in line:
                board.run("""sed -i '1i http = "0.0.0.0:8321"' config.toml""")


def check_out(board, version):
    """Make the clone hold this version. As after `git pull`, the files that git ignores stay."""
    board.run("mkdir -p ~/edgeagent && cd ~/edgeagent")
    board.run("ls -A | grep -vxE 'build|edgeagent.egg-info|config.toml' | xargs rm -rf || true")
    board.run(f"cp -r /mnt/{version}/. .")


def measure(board, pm25, stations=STATIONS):
    """Each sensor sends one reading. It has no time of its own, as with most sensors."""
    for station in stations:
        board.run(f"""mosquitto_pub {LOGIN} -q 1 -t sensors/{station}/air -m '{{"pm25": {pm25}}}'""")


def get(board, path):
    return board.run(f"curl --silent --show-error --fail {PAGE}{path}")


def wait_until_healthy(board):
    board.wait_until(f"curl --fail {PAGE}/healthz")


def wait_for_topic(board, topic, text):
    """The message that the broker holds on a topic, once it has this text."""
    read = f"mosquitto_sub {LOGIN} -t '{topic}' -C 1 -W 30"
    board.wait_until(f"{read} >~/message && grep -F '{text}' ~/message")
    return board.run("cat ~/message")


def wait_for_readings(board, pm25):
    for station in STATIONS:
        board.wait_until(f"""curl {PAGE}/api/stations/{station} | grep -F '"pm25":{pm25:.1f}'""")


def now(board):
    return int(re.search(r"@(\d+)", board.run("date +@%s"))[1])  # other programs may write to the console too


def hasten(board):
    """Set the clock to just before the end of its hour, and return when that hour began.

    Boards are started at ten to the hour, so the agent takes this small leap for time that has passed.
    """
    hour = now(board) // HOUR * HOUR
    board.run(f"sudo date --set @{hour + HOUR - 3}")
    return hour


def finish_hour(board):
    """Each station's forecast from the hour that was running."""
    origin = f'"origin":"{format_time(hasten(board))}"'
    return [json.loads(wait_for_topic(board, f"edgeagent/{name}/forecast", origin)) for name in STATIONS]


def history(board):
    """PM2.5 by station and hour, rounded as in a forecast."""
    return {
        (station, step["time"]): round(step["pm25"], 2)
        for station in STATIONS
        for step in json.loads(get(board, f"/api/stations/{station}/history?from=1970-01-02"))["steps"]
        if step.get("pm25") is not None
    }


def service(board, name):
    """One of the unit's properties."""
    return board.run(f"systemctl show edgeagent --value --property {name}")


def shut_down(board, command="poweroff"):
    board.type(f"sudo systemctl {command}")
    board.wait_until_off()
