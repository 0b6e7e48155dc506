"""A real Mosquitto on a free loopback port, a client that records, and the daemon as a process."""

import contextlib
import functools
import getpass
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest
from paho.mqtt import client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from firmware_sim.publish import leave

PATIENCE = 90

_matches = functools.cache(paho.topic_matches_sub)


def wait_for(condition, what="the condition", seconds=PATIENCE, pause=0.02):
    """Return the condition's first true value. Asking takes a fifth of a core at most."""
    deadline, asked = time.monotonic() + seconds, time.thread_time()
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(max(pause, 4 * (time.thread_time() - asked)))
        asked = time.thread_time()
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    """The path of a program that a test needs. Without it the test skips, except in CI."""
    path = shutil.which(name, path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/local/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


class Mosquitto:
    """Default settings, plus `lines` of config after the listener. Started on entering."""

    def __init__(self, folder, *lines, anonymous=True):
        self.program = program("mosquitto")
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.process = None
        self.config = folder / f"mosquitto-{self.port}.conf"
        self.log = folder / f"mosquitto-{self.port}.log"
        usual = [
            f"user {getpass.getuser()}",
            f"allow_anonymous {str(anonymous).lower()}",
            f"listener {self.port} 127.0.0.1",
        ]
        self.config.write_text("\n".join([*usual, *lines, ""]))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen([self.program, "-c", self.config], stdout=log, stderr=log)
        wait_for(lambda: " running" in self.log.read_text() or self.process.poll() is not None, "Mosquitto")
        assert self.process.poll() is None, self.log.read_text()

    def reload(self):
        """Have it read its ACL again, keeping its connections."""
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            self.process.wait()


@contextlib.contextmanager
def without_mqtt5(broker, answer=b""):
    """A port in front of the broker that gives a client of MQTT 5 this answer, and hangs up."""

    def relay(listener):
        with contextlib.suppress(OSError):
            while True:
                with (
                    listener.accept()[0] as near,
                    contextlib.suppress(ConnectionError),
                    socket.create_connection(("127.0.0.1", broker.port)) as far,
                ):
                    while data := (source := select.select([near, far], [], [])[0][0]).recv(65_536):
                        if b"\x04MQTT\x05" in data:
                            near.sendall(answer)
                            break
                        (far if source is near else near).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        yield f"mqtt://127.0.0.1:{listener.getsockname()[1]}"


class Client:
    """Publishes, and records what arrives on its filters as (topic, payload, retained)."""

    def __init__(self, broker, *filters, login=None):
        self.messages = []
        subscribed = threading.Event()
        self._paho = client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        client.on_connect = lambda *_: client.subscribe([(text, 1) for text in filters or ["edgeagent/#"]])
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, m: self.messages.append((m.topic, m.payload, m.retain))
        client.reconnect_delay_set(0.1, 0.5)
        if login:
            client.username_pw_set(*login)
        properties = Properties(PacketTypes.CONNECT)
        properties.ReceiveMaximum = 65535
        client.connect("127.0.0.1", broker.port, properties=properties)
        client.loop_start()
        assert subscribed.wait(PATIENCE), "the broker did not let the test's client in"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        leave(self._paho)

    def publish(self, topic, payload, *, retain=False, qos=1):
        """Send bytes, text, or anything else as JSON, and wait until the broker has it."""
        self.publish_all([(topic, payload)], retain=retain, qos=qos)

    def publish_all(self, messages, *, retain=False, qos=1):
        sent = None
        for topic, payload in messages:
            body = payload if isinstance(payload, bytes | str) else json.dumps(payload)
            sent = self._paho.publish(topic, body, qos=qos, retain=retain)
        if sent:
            sent.wait_for_publish(PATIENCE)

    def payloads(self, topic):
        return [payload for on, payload, _ in list(self.messages) if _matches(topic, on)]

    def json(self, topic):
        return [json.loads(payload) for payload in self.payloads(topic) if payload]

    def wait_json(self, topic, condition=lambda _: True):
        """The latest JSON message on a topic that meets the condition, once there is one."""
        return wait_for(lambda: [m for m in self.json(topic) if condition(m)], f"a message on {topic}")[-1]


class Daemon:
    """`edgeagent run` with its state, config and log in a folder. Started on entering."""

    def __init__(self, folder, broker, *flags, config="", env=None, launcher=("-m", "edgeagent")):
        folder.mkdir(parents=True, exist_ok=True)
        self.state = folder / "state"
        self.config = folder / "config.toml"
        self.config.write_text(config)
        self._log = folder / "daemon.log"
        self._log.touch()
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("EDGEAGENT_")} | (env or {})
        self.command = [sys.executable, *launcher, "run"]
        self.command += ["--broker", getattr(broker, "url", broker)] if broker else []
        self.command += ["--state-dir", str(self.state), "--config", str(self.config), *flags]
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        """Standard error of all its runs."""
        return self._log.read_text()

    def start(self, wait=True):
        """Start it, and by default wait until it has subscribed."""
        before = self.log.count("connected to")
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self.command, stderr=log, env=self.env)
        if wait:
            self.wait_log("connected to", before + 1)

    def wait_log(self, text, times=1):
        def logged():
            ended = self.process.poll() is not None
            assert self.log.count(text) >= times or not ended, f"the daemon ended:\n{self.log}"
            return self.log.count(text) >= times

        wait_for(logged, lambda: f"{text!r} in the log:\n{self.log}")

    def stop(self):
        """SIGTERM, which must end it cleanly."""
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log
        assert "Traceback" not in self.log, self.log

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
