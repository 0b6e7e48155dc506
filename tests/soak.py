"""Kills and restarts a replaying daemon at random moments, and compares the result with an unbroken run.

python -m tests.soak [--kills 200] [--seed 0] [--seconds 1200]
"""

import random
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

from tests import feeds
from tests.mosquitto import Client, Daemon, Mosquitto, wait_for

STATIONS = ("porch", "garden")
HOURS_PER_KILL = 20
TOPIC = "edgeagent/{}/forecast"


class Outcome(NamedTuple):
    kills: int
    forecasts: int
    repeats: int
    differences: list[str]


def run(folder, *, kills, seed, seconds, progress=lambda: None):
    """Stops killing after `seconds`. One stop in five is a clean one, and one kill in five hits the start."""
    rng, deadline = random.Random(seed), time.monotonic() + seconds
    series = {name: feeds.air(HOURS_PER_KILL * kills, every=1200, seed=n) for n, name in enumerate(STATIONS)}
    done, batch = 0, 3 * HOURS_PER_KILL
    with (
        Mosquitto(folder) as broker,
        Client(broker) as client,
        Daemon(folder, broker, "--clock", "replay") as daemon,
    ):
        while done < kills and time.monotonic() < deadline:
            parts = [feeds.plain(rows[done * batch :][:batch], name) for name, rows in series.items()]
            client.publish_all(message for pair in zip(*parts, strict=True) for message in pair)
            time.sleep(rng.uniform(0, 0.1) if rng.random() < 0.5 else rng.uniform(0, 1.5))
            if rng.random() < 0.2:
                daemon.stop()
            daemon.kill()
            if rng.random() < 0.2:
                daemon.start(wait=False)
                time.sleep(rng.uniform(0, 2))
                daemon.kill()
            daemon.start()
            done += 1
            progress()
        series = {name: rows[: done * batch] for name, rows in series.items()}
        expected = {name: feeds.unbroken(rows, name) for name, rows in series.items()}
        for name, forecasts in expected.items():
            last = f'"origin":"{max(forecasts)}"'.encode()
            wait_for(lambda: any(last in p for p in client.payloads(TOPIC.format(name))), "the last forecast")  # noqa: B023
        daemon.stop()

    differences, messages = [], 0
    for name, forecasts in expected.items():
        received = client.json(TOPIC.format(name))
        messages += len(received)
        differences += [f"{name} {m['origin']} differs" for m in received if m != forecasts.get(m["origin"])]
        differences += [
            f"{name} {o} is missing" for o in sorted(forecasts.keys() - {m["origin"] for m in received})
        ]
        readings = sum(step.counts["humidity"] for step in feeds.stored(daemon, name).values())
        if readings != len(series[name]):
            differences.append(f"{name} has stored {readings} of {len(series[name])} readings")
    total = sum(map(len, expected.values()))
    return Outcome(done, total, messages - total, differences)


@click.command(help=__doc__.splitlines()[0])
@click.option("--kills", default=200, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--seconds", default=1200, show_default=True, help="Stop killing after this long.")
def main(kills, seed, seconds):
    with tempfile.TemporaryDirectory() as folder, click.progressbar(length=kills, file=sys.stderr) as bar:
        outcome = run(Path(folder), kills=kills, seed=seed, seconds=seconds, progress=lambda: bar.update(1))
    for difference in outcome.differences[:20]:
        click.echo(difference)
    click.echo(
        f"{outcome.kills} of {kills} restarts, {outcome.forecasts} forecasts, "
        f"{outcome.repeats} sent twice, {len(outcome.differences)} differences from an unbroken run"
    )
    sys.exit(bool(outcome.differences))


if __name__ == "__main__":
    main()
