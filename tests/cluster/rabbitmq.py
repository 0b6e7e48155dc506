"""Three RabbitMQ nodes and HAProxy with the settings of docs/fleets.md, on loopback and in one folder."""

import os
import re
import secrets
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

from tests.cluster.processes import Program
from tests.manual.pages import ROOT, blocks
from tests.mosquitto import Client, free_port, wait_for

NODES = ("node1", "node2", "node3")
RABBITMQ_CONF, HAPROXY_CONF = (text for kind, text in blocks(ROOT / "docs/fleets.md") if kind == "conf")

# Erlang's distribution on loopback, and one scheduler of each kind, which sleeps when it has no work.
_ERLANG_FLAGS = (
    "-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false "
    "+S 1:1 +SDcpu 1:1 +SDio 2 +sbwt none +sbwtdcpu none +sbwtdio none"
)


class Cluster:
    def __init__(self, folder):
        self.login = "edgeagent", secrets.token_hex(8)
        self.ports = {node: free_port() for node in NODES}
        """Where each node speaks MQTT."""
        self.programs = {}
        self._folder = folder
        self._server = Path(os.environ["RABBITMQ_SERVER"]).absolute()
        self._env = {
            "PATH": f"{self._server.parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "HOME": str(folder),  # for Erlang's cookie
            "ERL_AFLAGS": _ERLANG_FLAGS,
            "ERL_CRASH_DUMP": str(folder / "erl_crash.dump"),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "absent"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "absent.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_SCHEDULER_BIND_TYPE": "u",
        }

    def start(self):
        self._folder.mkdir()
        (self._folder / "plugins").write_text("[rabbitmq_mqtt].\n")
        cookie = self._folder / ".erlang.cookie"  # or nodes that start together would each make their own
        cookie.touch(mode=0o600)
        cookie.write_text(secrets.token_hex(16))
        epmd = shutil.which("epmd", path=self._env["PATH"])
        assert epmd, f"Erlang's epmd is neither beside {self._server} nor on PATH"
        self.programs["epmd"] = Program([epmd], self._folder / "epmd.log", self._env)
        wait_for(self.programs["epmd"].addresses, "epmd")
        self.start_nodes()
        assert self.version.startswith("4."), f"the check needs RabbitMQ 4, and this is {self.version}"

    def stop(self):
        for program in reversed(self.programs.values()):
            program.kill()

    @property
    def version(self):
        return re.search(r"Starting RabbitMQ (\S+)", self.programs[NODES[0]].log.read_text())[1]

    def start_nodes(self):
        """Start those that do not run."""
        for node in NODES:
            if not (node in self.programs and self.programs[node].runs):
                self._start_node(node)
        for node in NODES:
            self.programs[node].wait_log("Server startup complete")
        self._control("await_online_nodes", str(len(NODES)))
        self._assert_loopback()

    def _start_node(self, node):
        own = [
            "listeners.tcp = none",
            f"mqtt.listeners.tcp.default = 127.0.0.1:{self.ports[node]}",
            "distribution.listener.interface = 127.0.0.1",
            f"default_user = {self.login[0]}",
            f"default_pass = {self.login[1]}",
            "cluster_formation.peer_discovery_backend = classic_config",
            *(f"cluster_formation.classic_config.nodes.{name} = {name}@localhost" for name in NODES),
        ]
        config, port = self._folder / f"{node}.conf", free_port()
        config.write_text(RABBITMQ_CONF + "\n".join(own) + "\n")
        env = self._env | {
            "RABBITMQ_NODENAME": f"{node}@localhost",
            "RABBITMQ_CONFIG_FILE": str(config),
            "RABBITMQ_DIST_PORT": str(port),
            # A node that boots without a name opens its port on every interface, to see if it is free.
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"-sname {node}@localhost "
            f"-kernel inet_dist_listen_min {port} inet_dist_listen_max {port}",
        }
        self.programs[node] = Program([self._server], self._folder / f"{node}.log", env)

    def start_balancer(self):
        """Returns its port."""
        port, config = free_port(), self._folder / "haproxy.cfg"
        text, count = re.subn(r"bind \S+", f"bind 127.0.0.1:{port}", HAPROXY_CONF)
        text, nodes = re.subn(r"server (node\d) \S+", lambda m: f"server {m[1]} {self._address(m[1])}", text)
        assert (count, nodes) == (1, len(NODES)), "the manual's addresses could not be moved to loopback"
        config.write_text(text)
        self.programs["haproxy"] = Program(["haproxy", "-db", "-f", config], self._folder / "haproxy.log")
        wait_for(self.programs["haproxy"].addresses, "HAProxy")
        self._assert_loopback()
        return port

    def _assert_loopback(self):
        for name, program in self.programs.items():
            if not program.runs:
                continue
            listening = [address.rsplit(":", 1) for address in program.addresses()]
            hosts, ports = {host for host, _ in listening}, {port for _, port in listening}
            assert hosts <= {"127.0.0.1", "[::1]"}, f"{name} listens beyond loopback: {listening}"
            expected = 2 if name in NODES else 1  # a node has MQTT and Erlang's distribution
            assert len(ports) == expected, f"{name} should have {expected} ports: {listening}"

    def node_of(self, client_id, among=NODES):
        """The one node among these that has accepted this client."""

        def nodes():
            accepted = re.compile(rf"Accepted MQTT connection .* for client ID {client_id}\b")
            return [node for node in among if accepted.search(self.programs[node].log.read_text())]

        (node,) = wait_for(nodes, f"{client_id} in a node's log")
        return node

    def leader_of(self, client_id):
        """The node that leads this client's queue."""
        queues = self._control("list_queues", "name", "pid")
        return re.search(rf"mqtt-subscription-{client_id}qos1\s+<(\w+)@", queues)[1]

    def client(self, node, *filters):
        return Client(SimpleNamespace(port=self.ports[node]), *filters, login=self.login)

    def _address(self, node):
        return f"127.0.0.1:{self.ports[node]}"

    def _control(self, *words):
        port = str(free_port())
        env = self._env | {"RABBITMQ_CTL_DIST_PORT_MIN": port, "RABBITMQ_CTL_DIST_PORT_MAX": port}
        rabbitmqctl = self._server.with_name("rabbitmqctl")
        command = [rabbitmqctl, "--node", f"{NODES[0]}@localhost", "--quiet", *words]
        return subprocess.check_output(command, env=env, text=True, timeout=120)
