"""A program written against a release keeps working: today offers all that it did. Never edit the record."""

import os
import re
import shlex
import socket
import subprocess
import sys

import pytest

from tests.mosquitto import PATIENCE
from tests.released.folders import RELEASES, recorded, unpack
from tests.released.product import Product
from tests.released.surface import collect

CHANGED = {"python Forecaster keyword epa_correction=False"}
"""On purpose, each with its upgrade step in the changelog."""


def test_every_released_name_is_still_offered(tmp_path, broker):
    released = {fact for release in RELEASES for fact in recorded(release, "surface.txt").splitlines()}
    assert released - collect(Product(), tmp_path, broker) == CHANGED


@pytest.mark.parametrize("release", RELEASES)
def test_the_released_unit_still_starts_feeds_its_watchdog_and_stops(tmp_path, broker, release):
    """The test stands in for systemd, without its sandbox."""
    unit = dict(re.findall(r"^(\w+)=(.*)", recorded(release, "edgeagent.service"), re.M))
    env = Product().environment() | dict(pair.split("=") for pair in unit["Environment"].split())
    env |= {
        "EDGEAGENT_BROKER": broker.url,
        "STATE_DIRECTORY": str(unpack(release, "killed", tmp_path / "state")),
        "NOTIFY_SOCKET": f"@edgeagent-test-{os.getpid()}",
        "WATCHDOG_USEC": "1000000",
    }
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(env["NOTIFY_SOCKET"].replace("@", "\0"))
        systemd.settimeout(PATIENCE)
        with subprocess.Popen([sys.executable, *shlex.split(unit["ExecStart"])[1:]], env=env) as service:
            try:
                heard = set()
                while not {b"READY=1", b"WATCHDOG=1"} <= heard:
                    heard.update(systemd.recv(4096).splitlines())
            finally:
                service.terminate()
    assert service.returncode == 0
