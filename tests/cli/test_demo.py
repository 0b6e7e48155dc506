import os
import pty
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import pytest

from edgeagent.readings import format_time
from tests.mosquitto import PATIENCE

SCORED_ROW = r"{} .*[▁-█].*\d% +\d\.\d\d"


@contextmanager
def demo(tmp_path, *arguments, stdout=subprocess.PIPE, **variables):
    """The demo with a home and temporary folder of its own, which must be empty again afterwards."""
    home = tmp_path / "home"
    home.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "edgeagent", "demo", *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | {"HOME": str(home), "TMPDIR": str(home)} | variables,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
    assert list(home.iterdir()) == []


def read_until(lines, pattern):
    seen = ""
    for line in lines:
        seen += line
        if re.search(pattern, line):
            return seen
    pytest.fail(f"no {pattern} in:\n{seen}")


def test_it_shows_forecasts_and_skill_serves_the_page_and_leaves_nothing(tmp_path):
    # The settings of a real agent must not reach it.
    with demo(tmp_path, EDGEAGENT_PREFIX="other", EDGEAGENT_STATE_DIR=str(tmp_path / "home/real")) as process:
        seen = read_until(process.stdout, SCORED_ROW.format("school"))
        assert "simulated" in seen
        assert "\x1b" not in seen
        url = re.search(r"http://127\.0\.0\.1:\d+/", seen)[0]
        with build_opener(ProxyHandler({})).open(f"{url}stations/porch", timeout=PATIENCE) as page:
            assert b"<svg" in page.read()
        process.terminate()
        assert (process.communicate(timeout=PATIENCE)[1], process.returncode) == ("", 0)
    for port in re.search(r"127\.0\.0\.1:(\d+)/.*-p (\d+)", seen, re.DOTALL).groups():
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", int(port)))


def test_a_file_is_replayed_in_place_on_a_terminal(tmp_path):
    rows = (f"{format_time(1_772_323_200 + 3600 * hour)},{10 + hour % 24}\n" for hour in range(72))
    (tmp_path / "yard.csv").write_text("time,pm25\n" + "".join(rows))
    near, far = pty.openpty()
    with (
        os.fdopen(near, encoding="utf-8") as screen,
        demo(tmp_path, tmp_path / "yard.csv", stdout=far) as process,
    ):
        os.close(far)
        seen = read_until(screen, "71 forecasts received") + read_until(screen, SCORED_ROW.format("yard"))
        assert re.search(r"\x1b\[\d+F", seen)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0


def test_it_stops_after_its_seconds(tmp_path):
    (tmp_path / "short.csv").write_text("time,pm25\n2026-03-04T10:00:00Z,12\n")
    with demo(tmp_path, tmp_path / "short.csv", "--seconds", "0.5") as process:
        assert "No forecast yet" in process.communicate(timeout=PATIENCE)[0]
        assert process.returncode == 0


def test_a_file_without_pm25_is_refused(tmp_path):
    (tmp_path / "warm.csv").write_text("time,temperature\n2026-03-04T10:00:00Z,12\n")
    with demo(tmp_path, tmp_path / "warm.csv") as process:
        output, errors = process.communicate(timeout=PATIENCE)
        assert (output, process.returncode > 0) == ("", True)
        assert "PM2.5" in errors
        assert "Traceback" not in errors
