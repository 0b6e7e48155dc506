"""The cluster's programs as Linux sees them: their processes, and the addresses on which those listen."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from tests.mosquitto import wait_for


class Program:
    """A running command, with all the processes that it starts."""

    def __init__(self, command, log, env=None):
        self.log = log
        with log.open("w") as file:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=env, cwd=log.parent
            )

    @property
    def runs(self):
        return self._process.poll() is None

    def wait_log(self, text):
        def logged():
            assert self.runs, f"it has ended:\n{self.log.read_text()[-3000:]}"
            return text in self.log.read_text()

        wait_for(logged, f"{text!r} in {self.log}", seconds=180, pause=0.2)

    def addresses(self):
        """Every TCP and UDP address on which one of its processes listens."""
        pids = self._pids()
        listing = subprocess.check_output(["ss", "-Hlntup"], text=True).splitlines()
        return {line.split()[4] for line in listing if pids & set(map(int, re.findall(r"pid=(\d+)", line)))}

    def kill(self):
        """SIGKILL all its processes, and wait until they are gone."""
        pids = self._pids()
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._process.wait()
        wait_for(lambda: not any(map(_is_running, pids)), f"the end of the processes {pids}")

    def _pids(self):
        return _family(self._process.pid) if self.runs else set()


def _family(pid):
    """A process and its descendants."""
    family = {pid}
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with contextlib.suppress(OSError):  # the thread has ended meanwhile
            for child in (thread / "children").read_text().split():
                family |= _family(int(child))
    return family


def _is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False
