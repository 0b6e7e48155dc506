"""Checks of a set-up. They change nothing, and are safe beside a running daemon."""

import time
from collections.abc import Iterator

from edgeagent.cli.admin.doctor import broker, home, machine, notices, weather
from edgeagent.cli.admin.doctor.finding import Finding
from edgeagent.config.schema import Config


def examine(config: Config, seconds: float) -> Iterator[Finding]:
    """Everything but the config itself, listening for up to `seconds` for a sensor."""
    yield machine.check_runtime()
    yield machine.check_clock(time.time())
    yield machine.check_disk(config.state_dir)
    findings, served = machine.check_state(config, time.time())
    yield from findings
    yield weather.check(config, time.time())
    yield from machine.check_page(config)
    yield from notices.check(config)
    findings, has_entities = home.check(config)
    yield from findings
    yield from broker.check(config, seconds, served, has_entities)
