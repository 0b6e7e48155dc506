"""A program that follows the last release's manual keeps working. Never edit the record by hand."""

import os
import re
import shlex
import socket
import subprocess
import sys

import pytest

from tests.mosquitto import PATIENCE
from tests.released.folders import RECORDS, RELEASES, recorded, unpack
from tests.released.product import Product
from tests.released.surface import collect, promised

CHANGED = set()
"""Names that were changed on purpose since the last release, each with its step in the changelog."""


def test_every_name_that_the_manual_showed_is_still_offered(tmp_path, broker):
    released = set((RECORDS / "surface.txt").read_text("utf-8").splitlines())
    assert released - collect(Product(), tmp_path, broker) == CHANGED


def test_only_names_that_the_manual_shows_as_code_are_pinned(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text("The colour is in `risk.level`.\n```sh\nedgeagent run --http\n```")
    (tmp_path / "docs" / "architecture.md").write_text("`inbox`")
    shown = {"json .`risk`.`level`", "flag `run` `--http` VALUE"}
    assert promised({*shown, "json .`risk`.`colour`", "json .`inbox`"}, tmp_path) == shown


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
