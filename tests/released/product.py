"""An installation of edgeagent, seen only from outside. The same code drives a release and today's source."""

import math
import os
import subprocess
import sys
from datetime import UTC, datetime
from typing import NamedTuple

from tests.mosquitto import Daemon

HOUR = 3600
START = 1_767_225_600  # 2026-01-01T00:00:00Z


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def reading(seconds):
    """Made-up air, in the plain form."""
    hours = (seconds - START) / HOUR
    pm25 = 24 + 14 * math.sin(hours / 3.8) + 3 * math.sin(hours * 2.3)
    return {"time": iso(seconds), "pm25": round(pm25, 1), "humidity": round(60 + 20 * math.cos(hours / 4))}


def weather(seconds):
    """A made-up forecast, issued at that time."""
    hours = [{"time": iso(seconds + n * HOUR), "wind_speed": 1 + n % 5, "rain": 0} for n in range(96)]
    return {"issued": iso(seconds), "forecast": hours}


class Product(NamedTuple):
    python: str = sys.executable

    def environment(self):
        env = {name: value for name, value in os.environ.items() if not name.startswith("EDGEAGENT_")}
        return env | {"EDGEAGENT_CONFIG": os.devnull}

    def output(self, *arguments, through=()):
        """What its Python prints. -P keeps a release from importing the checkout that we stand in."""
        command = [*through, self.python, "-P", *map(str, arguments)]
        done = subprocess.run(command, env=self.environment(), capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def command(self, *words, through=()):
        return self.output("-m", "edgeagent", *words, through=through)

    def daemon(self, folder, broker, *flags, config="", launcher=("-m", "edgeagent")):
        daemon = Daemon(folder, broker, *flags, config=config, launcher=("-P", *launcher))
        daemon.command[0] = self.python
        return daemon
