"""The demo's broker and daemon, each on a free loopback port for the length of a `with` block."""

import asyncio
import logging
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.errors import MQTTError

from edgeagent.errors import EdgeagentError

HOST = "127.0.0.1"

# Through these, the settings of a real agent on this machine would reach the demo's.
_FOREIGN_VARIABLES = ("EDGEAGENT_", "NOTIFY_SOCKET", "WATCHDOG_", "CREDENTIALS_DIRECTORY")
_STOP_SECONDS = 10


class _Reader(StreamReaderAdapter):  # type: ignore[misc]
    """Refuses MQTT 5 as soon as it is named. amqtt would misread the rest, and wait for more in silence."""

    _previous = b""

    async def read(self, n: int = -1) -> bytes:
        field: bytes = await super().read(n)
        if (self._previous, field) == (b"MQTT", b"\x05"):
            raise MQTTError("MQTT 5 is not spoken here")
        self._previous = field
        return field


class _Broker(Broker):  # type: ignore[misc]
    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        await self.external_connected(_Reader(reader), StreamWriterAdapter(writer), listener_name)


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def broker() -> Iterator[int]:
    """An amqtt broker on a thread of this process. Gives its port."""
    port = _free_port()
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    # It warns of the daemon's offer of MQTT 5, and of each client that leaves.
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        server = _Broker(config, loop=loop)
        runner.run(server.start())
        thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
        thread.start()
        try:
            yield port
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(server.shutdown())


class Daemon(NamedTuple):
    """`edgeagent run`, as a child process."""

    process: "subprocess.Popen[bytes]"
    log: Path
    page: str

    def check(self) -> None:
        """Raise EdgeagentError, with the end of its log, if it has stopped."""
        if self.process.poll() is not None:
            log = self.log.read_text(errors="replace")
            raise EdgeagentError(f"the demo's daemon stopped:\n{log[-2000:]}")


@contextmanager
def daemon(broker_port: int) -> Iterator[Daemon]:
    """The real daemon on the replay clock, with default settings and a state folder that is then removed."""
    http = f"{HOST}:{_free_port()}"
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_VARIABLES)}
    with tempfile.TemporaryDirectory(prefix="edgeagent-demo-") as folder:
        log = Path(folder, "log")
        command = [sys.executable, "-m", "edgeagent", "run", "--config", os.devnull, "--clock", "replay"]
        command += [f"--broker=mqtt://{HOST}:{broker_port}", f"--http={http}", f"--state-dir={folder}/state"]
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=variables | {"EDGEAGENT_AGENT_ID": "demo"},
            )
        try:
            yield Daemon(process, log, f"http://{http}/")
        finally:
            process.terminate()
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
