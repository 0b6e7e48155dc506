"""The cluster's clients: a town's sensors, three shards that serve it, and one agent to compare them with."""

import contextlib
import json

from paho.mqtt import client as paho

from edgeagent.readings import format_time
from edgeagent.store.reader import Reader
from firmware_sim.publish import leave
from tests.feeds import by_origin
from tests.mosquitto import Client, Daemon, Mosquitto, wait_for
from tests.towns import position

OUTDOORS = [f"s{number}" for number in range(12)]
STATIONS = [*OUTDOORS, "room"]
SHARDS = 3

_CONFIG = '[stations.room]\noutdoor = "s0"\n' + "".join(
    "[stations.{}]\nlatitude = {}\nlongitude = {}\n".format(name, *position(name)) for name in OUTDOORS
)


class Gateway:
    """Publishes at QoS 1. After it has reconnected, it sends again what the broker had not acknowledged."""

    def __init__(self, port, client_id, login):
        self.answers, self.sent = [], 0
        self._paho = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5)
        self._paho.on_publish = lambda _, __, ___, reason, ____: self.answers.append(reason)
        self._paho.username_pw_set(*login)
        self._paho.reconnect_delay_set(0.1, 0.5)
        self._paho.connect("127.0.0.1", port)
        self._paho.loop_start()
        wait_for(self._paho.is_connected, "the gateway's connection")

    def close(self):
        leave(self._paho)

    def send(self, messages):
        for topic, payload in messages:
            self._paho.publish(topic, json.dumps(payload), qos=1)
            self.sent += 1

    def wait_acknowledged(self, count):
        wait_for(lambda: len(self.answers) >= count, lambda: f"{count} answers, after {len(self.answers)}")
        refusals = [str(reason) for reason in self.answers if reason.is_failure]
        assert not refusals, f"the cluster refused {len(refusals)} readings: {refusals[0]}"


class Agents:
    """Running agents that serve the town between them, and a client that records what they publish."""

    def __init__(self, daemons, client):
        self.daemons, self.client = daemons, client

    def hourly(self, station):
        """Its forecasts, without the provisional ones, whose number depends on timing."""
        return [m for m in self.client.json(f"edgeagent/{station}/forecast") if not m["provisional"]]

    def wait_closed(self, step):
        """Wait for every station's forecast from the end of the step that starts at this time."""
        origin = format_time(step)
        for station in STATIONS:
            wait_for(
                lambda s=station: origin in by_origin(self.hourly(s)), f"{station}'s forecast of {origin}"
            )

    def stop(self):
        for daemon in self.daemons:
            daemon.stop()

    def histories(self):
        """The stored steps of each station, which only one of the agents may have."""
        histories = {}
        for daemon in self.daemons:
            with Reader(daemon.state) as store:
                own = {station: list(store.steps(station)) for station in store.stations()}
            assert own.keys() & set(STATIONS), "an agent serves nothing of the town"
            assert not own.keys() & histories.keys(), "a station is served twice"
            histories |= own
        return histories


@contextlib.contextmanager
def one_agent(folder, *flags, **options):
    """On a Mosquitto of its own, which nothing disturbs."""
    with (
        Mosquitto(folder) as broker,
        Client(broker) as client,
        Daemon(folder / "one", broker, *flags, config=_CONFIG, **options) as daemon,
    ):
        yield Agents([daemon], client)


class Fleet(Agents):
    """A shard on each node, and the gateway. All of them connect through the load balancer."""

    def __init__(self, stack, cluster, folder, *flags, **options):
        """What it starts ends with the ExitStack."""
        self._cluster = cluster
        port = cluster.start_balancer()
        stack.callback(cluster.programs["haproxy"].kill)
        username, password = cluster.login
        self.ids, daemons = [f"{folder.name}-{index}" for index in range(SHARDS)], []
        for index, id in enumerate(self.ids):
            daemon = Daemon(
                folder / f"shard-{index}",
                f"mqtt://127.0.0.1:{port}",
                *("--shard", f"{index}/{SHARDS}", "--username", username, *flags),
                config=f'agent_id = "{id}"\n{_CONFIG}',
                env={"EDGEAGENT_PASSWORD": password},
                **options,
            )
            daemons.append(stack.enter_context(daemon))
        nodes = [cluster.node_of(f"edgeagent-{id}") for id in self.ids]
        assert len(set(nodes)) == SHARDS, f"two shards are on one node: {nodes}"

        self.gateway = Gateway(port, f"{folder.name}-sensors", cluster.login)
        stack.callback(self.gateway.close)
        self.victim = cluster.node_of(f"{folder.name}-sensors")
        """The node to kill. It has the gateway's connection, and one shard's connection and queue."""
        self.moved = nodes.index(self.victim)
        """The index of that shard."""
        assert cluster.leader_of(f"edgeagent-{self.ids[self.moved]}") == self.victim, "another node leads"
        self.survivors = [node for node in nodes if node != self.victim]
        super().__init__(daemons, stack.enter_context(cluster.client(self.survivors[0])))

    def send_and_kill(self, messages):
        """Kill the node when it has acknowledged a third of the messages, while the rest are under way."""
        gateway = self.gateway
        third = gateway.sent + len(messages) // 3
        gateway.send(messages)
        gateway.wait_acknowledged(third)
        self._cluster.programs[self.victim].kill()
        assert len(gateway.answers) < gateway.sent, "the stream had ended before the kill"
        gateway.wait_acknowledged(gateway.sent)
        self.daemons[self.moved].wait_log("with MQTT 5", times=2)
