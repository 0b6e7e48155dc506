"""Runs a command in this process, away from the machine's own settings."""

import os

from click.testing import CliRunner

from edgeagent.cli import main


def edgeagent(*words, input=None, env=None):
    unset = {name: None for name in os.environ if name.startswith("EDGEAGENT_") or name == "SUDO_USER"}
    runner = CliRunner(env=unset | {"EDGEAGENT_CONFIG": os.devnull} | (env or {}))
    return runner.invoke(main, list(map(str, words)), input=input, catch_exceptions=False)
