"""What an installation offers, one fact a line, with the names in it between backticks.

A fact is promised if the manual shows each of its names as code. Nothing else is pinned.
"""

import json
import re
import urllib.request
from pathlib import Path

from tests.feeds import WallClock
from tests.mosquitto import Client, free_port, wait_for
from tests.released.probe import columns, keys
from tests.released.product import HOUR, START, reading, weather

FOR_DEVELOPERS = ("architecture", "benchmarks", "contributing")
HOURS = 72
CONFIG = """
agent_id = "ID"
stations.porch = {latitude = 50, longitude = 8, threshold = 15}
stations.room.outdoor = "porch"
windows.run = {from = "07:00", to = "09:00"}
"""
ROUTES = (
    *("/", "/map", "/stations/porch", "/stations/porch/history.csv", "/healthz", "/metrics"),
    *("/api/stations", "/api/stations.geojson", "/api/stations/porch", "/api/stations/porch/history"),
)


def promised(facts, checkout):
    """Those of the facts that this checkout's manual shows."""
    pages = [checkout / "README.md", *(checkout / "docs").glob("*.md")]
    manual = "\n".join(page.read_text("utf-8") for page in pages if page.stem not in FOR_DEVELOPERS)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.S))
    shown = set(re.findall(r"[\w-]+", code))
    return {fact for fact in facts if shown.issuperset(re.findall("`(.*?)`", fact))}


def collect(product, folder, broker):
    history = folder / "porch.csv"
    rows = [reading(START + hour * HOUR) for hour in range(HOURS)]
    history.write_text("\n".join(",".join(map(str, row)) for row in [rows[0], *map(dict.values, rows)]))
    offline = product.output(Path(__file__).with_name("probe.py"), history).splitlines()
    return {*offline, *_running(product, folder, broker, history)}


def _running(product, folder, broker, history):
    """A room and the porch outside it, on the live clock."""
    clock, address = WallClock(folder, START + HOURS * HOUR + 600), f"127.0.0.1:{free_port()}"
    daemon = product.daemon(folder, broker, "--http", address, config=CONFIG, launcher=clock.launcher)
    product.command("import", history, "--state-dir", daemon.state)
    with Client(broker, "edgeagent/#", "homeassistant/#") as client, daemon:
        client.publish("edgeagent/_weather", weather(START + (HOURS - 2) * HOUR))
        client.publish("sensors/junk/air", "?")
        client.publish("sensors/porch/air", {"pm25": 4, "humidity": 50, "temperature": 900})
        client.publish("sensors/room/air", {"pm25": 120})
        client.wait_json("edgeagent/porch/forecast", lambda m: m["provisional"] and m["skill"]["steps"])
        client.wait_json("edgeagent/porch/outlook", lambda m: m["best"] and m["episode"])
        client.wait_json("edgeagent/porch/health", lambda m: m["dropped"])
        client.wait_json("edgeagent/room/ventilation", lambda m: m["air_now"] and m["cleanest"])
        wait_for((daemon.state / "models" / "porch.onnx").exists, "the model file")
        for route in ROUTES:
            yield from _route(address, route)
        yield from keys(
            "json status ", json.loads(product.command("status", "--json", "--state-dir", daemon.state))
        )
        daemon.stop()
        wait_for(lambda: b"offline" in client.payloads("edgeagent/_agent/ID/status"), "the farewell")
    for topic, payload, _ in client.messages:
        yield from _message(topic, payload.decode())


def _route(address, route):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}{route}") as response:
        kind, body = response.headers.get_content_type(), response.read().decode()
    yield f"route {route} {kind}"
    if kind.endswith("json"):
        yield from keys(f"json {route} ", json.loads(body))
    elif kind == "text/csv":
        yield f"csv {route} {columns(body)}"
    elif route == "/metrics":
        for name, kind in re.findall(r"^# TYPE edgeagent_(\w+) (.*)", body, re.M):
            yield f"metric `{name}` {kind}"
        for name, labels in re.findall(r"^edgeagent_(\w+)\{(.*)\}", body, re.M):
            yield from (f"metric `{name}` label `{label}`" for label in re.findall(r'(\w+)="', labels))


def _message(topic, payload):
    yield f"topic {topic}"
    if not payload.startswith("{"):
        if topic.endswith("/status"):
            yield f"topic {topic} says `{payload}`"
    elif topic.startswith("homeassistant/"):
        # Home Assistant stores an entity's history under its id and unit, so they belong to its name.
        for key, entity in json.loads(payload)["components"].items():
            if "unique_id" in entity:
                unit = entity.get("unit_of_measurement", "none")
                name, id = entity["default_entity_id"], entity["unique_id"]
                yield f"entity {name}: `{key.removesuffix('run')}`, id {id}, unit {unit}"
    else:
        yield from keys(
            f"json {topic.replace('/room/', '/+/').replace('/porch/', '/+/')} ", json.loads(payload)
        )
