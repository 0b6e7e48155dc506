"""Run three shards on a three-node RabbitMQ cluster, kill nodes, and compare with one agent on Mosquitto."""

import contextlib
import itertools
import signal
from pathlib import Path

import click

from edgeagent.ids import shard_of
from edgeagent.readings import format_time
from tests import towns
from tests.cluster.fleet import OUTDOORS, SHARDS, STATIONS, Fleet, one_agent
from tests.cluster.rabbitmq import Cluster
from tests.feeds import HOUR, START, WallClock, by_origin, stored
from tests.mosquitto import wait_for

DAYS = 6
ROUND = 600
"""The seconds by which the live clock moves at a time."""


def name_on(shard):
    return next(name for n in itertools.count() if shard_of(name := f"last{n}", SHARDS) == shard)


LAST = [name_on(shard) for shard in range(SHARDS)]
"""Stations that end each round. When a shard has forecast its own, it has read the whole round."""


def town(days):
    series = towns.town(days, len(OUTDOORS))
    return series | {"room": (series["s0"] / 2).round(1)}


def live_round(now):
    """Each station's readings of the last two minutes, and then those of `LAST`."""
    series, number = town(1), (now - START) // ROUND
    readings = [(name, ago, series[name][number] + ago % 7) for ago in range(120, 0, -3) for name in STATIONS]
    readings += [(name, 0, 10 + number) for name in LAST]
    return [
        (f"sensors/{name}/air", {"time": format_time(now - ago), "pm25": round(pm25, 1)})
        for name, ago, pm25 in readings
    ]


def wait_read(agents, messages):
    """Wait until the agents have read a round of the live clock."""
    for name in LAST:
        agents.client.wait_json(
            f"edgeagent/{name}/forecast", lambda m: m["current"] == messages[-1][1]["pm25"]
        )


def compare(fleet, one, hours):
    """Stop the agents, and require the same results of them."""
    fleet.stop()
    one.stop()
    histories, expected = fleet.histories(), one.histories()
    counted = sum(step.counts.get("pm25", 0) for steps in histories.values() for step in steps)
    assert counted == fleet.gateway.sent, f"{counted} readings are stored, of {fleet.gateway.sent}"
    repeated = 0
    for station in STATIONS:
        forecasts = by_origin(fleet.hourly(station))
        assert histories[station] == expected[station], f"the history of {station} differs"
        assert forecasts == by_origin(one.hourly(station)), f"the forecasts of {station} differ"
        assert len(forecasts) == hours, f"{station} has {len(forecasts)} forecasts, of {hours}"
        repeated += len(fleet.hourly(station)) - hours
    assert any(step.neighbours for step in histories["s0"]), "no neighbour was heard"
    print(f"  {counted} readings were each stored once, and {repeated} forecasts were published again")
    return counted


def replay_clock(stack, cluster, folder):
    one = stack.enter_context(one_agent(folder, "--clock", "replay"))
    fleet = Fleet(stack, cluster, folder, "--clock", "replay")
    messages, hours = towns.messages(town(DAYS)), 24 * DAYS - 1
    one.client.publish_all(messages)
    one.wait_closed(START + (hours - 1) * HOUR)
    fleet.send_and_kill(messages)
    fleet.wait_closed(START + (hours - 1) * HOUR)
    return compare(fleet, one, hours)


def live_clock(stack, cluster, folder):
    wall, hours = WallClock(folder, START + ROUND // 2), 2
    one = stack.enter_context(one_agent(folder, launcher=wall.launcher))
    fleet = Fleet(stack, cluster, folder, launcher=wall.launcher)
    rounds = range(wall.now, START + hours * HOUR + ROUND, ROUND)
    for now in rounds:
        wall.set(now)
        messages = live_round(now)
        one.client.publish_all(messages)
        if now == rounds[4]:
            fleet.send_and_kill(messages)
        else:
            fleet.gateway.send(messages)
        wait_read(one, messages)
        wait_read(fleet, messages)
    one.wait_closed(START + (hours - 1) * HOUR)
    fleet.wait_closed(START + (hours - 1) * HOUR)
    check_retained(cluster, fleet)
    counted = compare(fleet, one, hours)
    check_long_absence(fleet, wall)
    return counted


def status_topic(fleet):
    return f"edgeagent/_agent/{fleet.ids[fleet.moved]}/status"


def check_retained(cluster, fleet):
    """What the manual says of the status and the retained results of the shard that had to move."""
    status, forecast = status_topic(fleet), f"edgeagent/{LAST[fleet.moved]}/forecast"
    assert fleet.client.payloads(status) == [b"online"], "a dead node was not expected to send the last will"
    home = cluster.node_of(f"edgeagent-{fleet.ids[fleet.moved]}", among=fleet.survivors)
    for node in fleet.survivors:
        with cluster.client(node, status, forecast, "end") as late:
            late.publish("end", "of what is retained")
            wait_for(lambda: late.payloads("end"), "the end of the retained messages")
        if node == home:
            assert late.payloads(status) == [b"online"]
            assert late.json(forecast) == fleet.client.json(forecast)[-1:]
        else:
            assert not late.payloads(status) and not late.payloads(forecast), "retained on another node"


def check_long_absence(fleet, wall):
    """A killed shard's will is published. Readings without a time that wait hours for it are not used."""
    daemon, name, status = fleet.daemons[fleet.moved], LAST[fleet.moved], status_topic(fleet)
    daemon.start()
    wait_for(lambda: fleet.client.payloads(status) == [b"online", b"offline", b"online"], "a clean restart")
    daemon.kill()
    wait_for(lambda: fleet.client.payloads(status)[-1] == b"offline", "the last will")
    fleet.gateway.send([(f"sensors/{name}/air", {"pm25": 300})] * 2500)  # more than mqtt.prefetch
    fleet.gateway.wait_acknowledged(fleet.gateway.sent)
    wall.set(wall.now + 3 * HOUR)
    step = wall.now - wall.now % HOUR
    daemon.start()
    fleet.gateway.send([(f"sensors/{name}/air", {"pm25": 5})])
    forecasts, origin = f"edgeagent/{name}/forecast", format_time(step - HOUR)
    fleet.client.wait_json(forecasts, lambda m: m["origin"] == origin and m["current"])
    daemon.stop()
    count = stored(daemon, name)[step].counts["pm25"]
    assert count == 1, f"{count - 1} old readings have passed for new ones"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path, resolve_path=True))
def main(folder):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it still cleans up
    cluster, readings = Cluster(folder / "rabbitmq"), 0
    try:
        cluster.start()
        for scene in (replay_clock, live_clock):
            print(scene.__name__.replace("_", " "))
            cluster.start_nodes()
            (folder / scene.__name__).mkdir()
            with contextlib.ExitStack() as stack:
                readings += scene(stack, cluster, folder / scene.__name__)
    finally:
        cluster.stop()
    print(
        f"The cluster passed: three shards on RabbitMQ {cluster.version} equalled one agent on both clocks, "
        f"and two killed nodes cost none of {readings:,} acknowledged readings."
    )


if __name__ == "__main__":
    main()
