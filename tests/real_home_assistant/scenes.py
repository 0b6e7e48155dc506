"""The project's half of `make check-home-assistant`: what is published, and what must follow from it.

The expected states come from the ordinary tests' model of Home Assistant, so this checks that too.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from edgeagent.advice.windows import Window
from edgeagent.config.timezone import use_timezone
from edgeagent.outlets.mqtt import topics
from edgeagent.sources.weather.issue import WEATHER
from edgeagent.sources.weather.message import read_message
from edgeagent.station.sensed import Sensed
from tests.homes import STATUS, announcing, broker_after, forecast, home, retained_on, ring, states
from tests.mosquitto import Mosquitto

BLUEPRINTS = Path(__file__).parents[2] / "blueprints"
ZONE = "Europe/Berlin"
PAIR = {"bedroom": "porch"}
WINDOWS = {"school-run": Window(start="07:30", end="08:30"), "Léa's nap": Window(start="13:00", end="15:00")}
ROOM = {"reading": "sensor.bedroom_pm25", "expected": "binary_sensor.bedroom_bad_air_expected"}
AUTOMATIONS = [
    ("notice", {"outlook": "sensor.porch_outlook", "morning_time": "input_datetime.morning"}),
    (
        "notice",
        {"outlook": "sensor.bedroom_outlook", "morning": False, "lowest_level": "watch", "quiet_hours": 0},
    ),
    ("airing", {"airing": "sensor.bedroom_airing"}),
    ("purifier", {"purifier": "fan.purifier", **ROOM}),
    ("weather", {"weather": "weather.home"}),
]


def notice(payload):
    return payload.get("reason") or f"{payload['summary']} {payload['advice']}"


def scenes():
    assistant, retained = home(outdoors=PAIR, windows=WINDOWS), {}

    def scene(name, messages, says=None, calls=(), **more):
        """`says` names the messages whose sentences must be sent as notices. No other call may be made."""
        retained.update(messages)
        if says is not None:
            payloads = (json.loads(retained[f"edgeagent/{topic}"]) for topic in says)
            more["calls"] = [*calls, *map(notice, payloads)]
        published = {topic: payload.decode() for topic, payload in messages.items()}
        return {"name": name, "publish": published, "states": states(retained), **more}

    def issue(station, **fields):
        return broker_after(
            assistant, forecast(station, **{"provisional": True, "medians": range(2, 26)} | fields)
        )

    porch, room, airing = "porch/outlook", "bedroom/outlook", "bedroom/ventilation"
    yield scene("a room alone", issue("bedroom"), [], indoor=3)
    curve = {"sensor.porch_pm25_peak": {"forecast": forecast(medians=range(2, 26)).message()["forecast"]}}
    yield scene("its outdoor station", issue("porch", current=30), [], attributes=curve)
    yield scene("clean air outside", issue("porch", current=4), [airing])
    yield scene("the morning", {}, [porch], morning=True)
    yield scene("a watch is below the chosen level", issue("porch", current=4, risk=0.45), [])
    drawn = ['alert-type="warning"', "Bad air is likely", "Open the windows", "| Wed 14:00 | 4 |"]
    warning = issue("porch", current=4, risk=0.9, medians=[*range(2, 20), *[50] * 6])
    yield scene("a warning", warning, [porch], dashboard=drawn)
    yield scene("bad air outside, just after the warning", issue("porch", current=50, risk=0.9), [airing])
    yield scene("it gets worse within bad", issue("porch", current=140, risk=0.9), [porch])
    yield scene("it eases", issue("porch", current=90, risk=0.9), [])
    yield scene("smoke in the room", {}, [], ["turn_on"], indoor=60)
    yield scene("the room is clean", {}, [], ["turn_off"], indoor=3)
    yield scene("a watch in the room", issue("bedroom", risk=0.45), [room])
    yield scene("bad air expected in the room", issue("bedroom", risk=0.7), [room], ["turn_on"])
    yield scene("worse inside than outside", issue("bedroom", current=183, risk=0.7), [room, airing])
    stale = {"current": None, "risk": None}
    yield scene("a stale sensor", issue("porch", medians=[9], **stale), [airing], dashboard=["No outlook"])
    yield scene("nothing left of its forecast", issue("porch", medians=[], **stale), [])
    yield scene("the sensor returns", issue("porch", hour=1, current=90), [])
    warnings = [{"code": "fog", "text": "fog"}, {"code": "disagrees", "text": "it reads 3 times theirs"}]
    health = json.dumps({"state": "ok", "reason": "fog", "warnings": warnings}).encode()
    said = {"binary_sensor.porch_disagrees": {"reason": "it reads 3 times theirs"}}
    yield scene("the sensor disagrees", {"edgeagent/porch/health": health}, [], attributes=said)
    yield scene("the agent stops", {STATUS: b"offline"}, [], dashboard=["No outlook", "No advice"])
    yield scene("the purifier still follows the reading", {}, [], ["turn_on"], indoor=60)
    yield scene("the agent returns", {STATUS: b"online"}, [], ["turn_on"])
    yield scene("Home Assistant reloads", {}, reload=True)
    plain, clean = home(windows=WINDOWS), {"medians": [5] * 48, "current": 5, "risk": 0.0}
    yield scene("the air is clean again", broker_after(plain, forecast(**clean)), [], dashboard=["success"])
    dust = broker_after(plain, forecast(**clean, hour=1, pm10=400))
    drawn, whose = ['"error" title="Bad air"', "stay in"], {"sensor.porch_category": {"pollutant": "pm10"}}
    yield scene("dust", dust, [porch], dashboard=drawn, attributes=whose)
    announced = broker_after(plain, announcing(forecast(**clean, hour=2), range(9, 20)))
    said = {"binary_sensor.porch_smoke_announced": {"peak": 150, "source": "open-meteo"}}
    yield scene("smoke is announced", announced, [], attributes=said)
    sudden = broker_after(plain, forecast(**clean | {"risk": 0.9}, hour=3))
    yield scene("another warning", sudden, [porch])
    sudden = broker_after(plain, forecast(medians=[300] * 48, current=300, risk=1.0, hour=4))
    yield scene("hazardous air is told even just after its warning", sudden, [porch])
    yield scene("a name that is no slug", broker_after(home(), forecast("Node-7_")))
    sensed = {"study": Sensed(values={"co2": 1500}, co2_only=True)}
    study = home(outdoors={"study": "yard"}, sensed=sensed)
    yield scene("a room with CO₂ alone", dict(study.update_sensor("study", None)))
    yield scene("the air outside it", broker_after(study, forecast("yard", current=4, provisional=True)))
    sensed |= {"study": Sensed(past=ring([8] * 99 + [40] * 24)), "yard": Sensed(past=ring([80] * 123))}
    yield scene("it gains PM2.5, and is less protected", broker_after(study, forecast("study")))
    changed = home(memory=assistant.switches.take_memory())
    yield scene(
        "the room is unpaired, and the windows go", broker_after(changed, forecast("bedroom"), forecast())
    )
    yield scene(
        "a station is removed", dict.fromkeys(topics.retained("edgeagent", "homeassistant", "porch"), b"")
    )


def check_weather(payload):
    """What the blueprint published in American units must read back as the provider gave it."""
    issue, dated, flaws = read_message(payload, time.time())
    given = {
        "temperature": 10,
        "humidity": 70,
        "pressure": 1000,
        "wind_speed": 5,
        "wind_direction": 225,
        "rain": 2.54,
    }
    read = {
        name: float(row[1])
        for name, row in zip(WEATHER, issue.values, strict=True)
        if name in issue.quantities
    }
    assert (read, dated, flaws) == (pytest.approx(given, rel=0.01), True, []), (read, flaws)
    print(f"ok   the weather: {issue.values.shape[1]} hours")


def main(interpreter):
    use_timezone(ZONE)
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        shutil.copytree(BLUEPRINTS, Path(folder, "blueprints", "automation", "edgeagent"))
        script = {
            "folder": folder,
            "port": broker.port,
            "zone": ZONE,
            "automations": [
                {
                    "alias": f"{name} {number}",
                    "use_blueprint": {"path": f"edgeagent/{name}.yaml", "input": given},
                }
                for number, (name, given) in enumerate(AUTOMATIONS)
            ],
            "dashboard": (BLUEPRINTS / "dashboard.yaml").read_text(),
            "scenes": list(scenes()),
        }
        player = [interpreter, "-P", Path(__file__).with_name("player.py")]
        if failed := subprocess.run(player, input=json.dumps(script), text=True).returncode:
            return failed
        check_weather(retained_on(broker)["edgeagent/_weather"])
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
