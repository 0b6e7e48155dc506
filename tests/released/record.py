"""`python -m tests.released.record PYTHON FOLDER`: record the release that this Python has installed.

Run it in that release's checkout, whose manual says which names are pinned. They replace the last release's.
"""

import re
import sys
import tempfile
from pathlib import Path

from tests.feeds import WallClock
from tests.mosquitto import Client, Mosquitto
from tests.released import surface
from tests.released.folders import CONFIG, HOURS, RECORDS, STATIONS, pack
from tests.released.product import HOUR, START, Product, iso, reading, weather


def stopped(product, folder, broker):
    daemon = product.daemon(folder, broker, "--clock", "replay", config=CONFIG)
    last = START + HOURS["stopped"] * HOUR
    with Client(broker) as client, daemon:
        client.publish("edgeagent/_weather", weather(START))
        for station in STATIONS:
            client.publish_all((f"sensors/{station}/air", reading(at)) for at in range(START, last + 1, 1200))
            client.wait_json(f"edgeagent/{station}/forecast", lambda m: m["origin"] == iso(last - HOUR))
        daemon.stop()
    return daemon.state


def killed(product, folder, broker):
    clock = WallClock(folder, START)
    daemon = product.daemon(folder, broker, config=CONFIG, launcher=clock.launcher)
    with Client(broker) as client, daemon:
        for at in range(START + 600, START + HOURS["killed"] * HOUR + 601, 1200):
            clock.set(at)
            for station in STATIONS:
                client.publish(f"sensors/{station}/air", reading(at))
                client.wait_json(
                    f"edgeagent/{station}/forecast",
                    lambda m, at=at: m["provisional"] and m["issued"] == iso(at),
                )
        product.command("status", "--state-dir", daemon.state)  # which has it save
    assert (daemon.state / "state.db-wal").stat().st_size
    return daemon.state


def pin_names(product, checkout):
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        facts = surface.promised(surface.collect(product, Path(folder), broker), checkout)
    (RECORDS / "surface.txt").write_text("".join(f"{fact}\n" for fact in sorted(facts)), "utf-8")


def main(python, out):
    product, out = Product(python), Path(out)
    out.mkdir()
    for scene in (stopped, killed):
        with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
            state, name = scene(product, Path(folder), broker), scene.__name__
            pack(state, out / f"{name}.tar.xz")
            (out / f"{name}-status.json").write_text(
                product.command("status", "--json", "--state-dir", state)
            )
            for station in STATIONS:
                history = product.command("history", station, "--state-dir", state)
                (out / f"{name}-{station}.csv").write_text(history)
    pin_names(product, RECORDS.parents[1])
    unit = re.sub(r"BindReadOnlyPaths=.*\n", "", product.command("service"))
    (out / "edgeagent.service").write_text(unit.replace(python, "/opt/edgeagent/bin/python"))


if __name__ == "__main__":
    main(*sys.argv[1:])
