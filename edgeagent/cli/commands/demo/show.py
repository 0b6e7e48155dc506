"""Runs the demo, and keeps its table of forecasts on the screen."""

import math
import shutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress

import click

from edgeagent.cli.commands.demo import servers
from edgeagent.cli.commands.demo.client import DemoClient
from edgeagent.cli.commands.demo.feed import Feed
from edgeagent.errors import EdgeagentError
from edgeagent.outlets.mqtt import topics
from edgeagent.outlets.web.source import Latest
from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.wording import counted
from edgeagent.words import problems
from edgeagent.words.terminal_chart import bars
from edgeagent.words.wording import amount, chance, local_time, ratio, words

_UNATTENDED_SECONDS = 60
_START_SECONDS = 120
_SHOWN_STATIONS = 10
_HEADING = f"{'station':<15}  now  {'next 24 hours':<24}  {'in 6 h (80%)':<14} peak  risk skill"
_LEGEND = """\
PM2.5 is in µg/m³. Risk: the chance of an hour over 35 within 24 hours.
Skill: recent error over that of persistence, which repeats the last value.
Below 1 is better."""


def run(feed: Feed, seconds: float | None) -> None:
    """Play the feed to a daemon until the seconds are over or a signal comes, then clean up."""
    screen = _Screen()
    seconds = seconds or (math.inf if screen.terminal else _UNATTENDED_SECONDS)
    _on_signals(_interrupt)
    click.echo(f"{feed.description}\n")
    with (
        suppress(KeyboardInterrupt),
        servers.broker() as port,
        closing(DemoClient(servers.HOST, port)) as client,
        servers.daemon(port) as daemon,
    ):
        deadline = time.monotonic() + _START_SECONDS
        while not client.agent_online:
            daemon.check()
            client.listen(0.1)
            if time.monotonic() > deadline:
                raise EdgeagentError(f"the demo's daemon did not come online in {_START_SECONDS} seconds")
        click.echo(f"Status page: {daemon.page}")
        forecasts = topics.forecast(topics.PREFIX, "+")
        click.echo(f"Forecasts:   mosquitto_sub -h {servers.HOST} -p {port} -t '{forecasts}'\n")
        click.echo(f"{_LEGEND} {'Ctrl-C stops the demo.' if screen.terminal else ''}".rstrip())
        _play(feed, client, daemon, screen, time.monotonic() + seconds)
        _on_signals(signal.SIG_IGN)


def _on_signals(handler: Callable[..., None] | signal.Handlers) -> None:
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, handler)


def _interrupt(*_: object) -> None:
    """End the demo. Further signals must not interrupt the clean-up."""
    _on_signals(signal.SIG_IGN)
    raise KeyboardInterrupt


def _play(feed: Feed, client: DemoClient, daemon: servers.Daemon, screen: "_Screen", end: float) -> None:
    due = redraw = time.monotonic()
    pending = next(feed.messages, None)
    while (now := time.monotonic()) < end:
        if pending and now >= due + pending[0]:
            client.publish(pending[1])
            # A machine that cannot keep the pace runs slower, and builds up no backlog.
            due, pending = max(due + pending[0], now - 0.1), next(feed.messages, None)
        client.listen(min(due + pending[0] - now, 0.1) if pending else 0.1)
        if now >= redraw:
            daemon.check()
            if client.forecasts:
                screen.show(_table(client, ended=not pending))
            redraw = now + (0.2 if screen.terminal or not client.forecasts else 2)
    screen.show(_table(client, ended=not pending))


def _table(client: DemoClient, *, ended: bool) -> list[str]:
    origins = [station.forecast.origin for station in client.stations.values() if station.forecast]
    if not origins:
        return ["", "No forecast yet: the first one needs readings from two different hours."]
    clock = local_time(max(origins) + STEP_SECONDS, "%a %d %b %Y, %H:%M")
    ending = ". The file has ended." if ended else ""
    names = sorted(client.stations)
    lines = [
        "",
        f"{clock}: {counted(client.forecasts, 'forecast')} received{ending}",
        click.style(_HEADING, bold=True),
        *(_row(client.stations[name]) for name in names[:_SHOWN_STATIONS]),
    ]
    if len(names) > _SHOWN_STATIONS:
        lines.append(f"and {len(names) - _SHOWN_STATIONS} more on the status page")
    if any(station.forecast and station.forecast.weather for station in client.stations.values()):
        lines.append("They use a weather forecast. Each station's page says what that changes.")
    return lines


def _row(station: Latest) -> str:
    name, health, forecast, *_ = station
    peak = forecast and forecast.peak
    if health.state != "ok":
        fault = f"{words(health.state)}: {problems.line(health.reason)}"
        return f"{name:<15.15} {click.style(fault, fg='red')}"
    if not (forecast and peak) or forecast.current is None:
        return f"{name:<15.15} waiting for a full hour of PM2.5"
    medians, top = forecast.points[:, 1].tolist(), max(peak.pm25, 10)
    (chart,) = bars(medians, top, forecast.aqi.scale, threshold=forecast.risk.threshold)
    low, median, high = map(amount, forecast.points[5])
    return (
        f"{name:<15.15} {amount(forecast.current):>4}  {chart}  {f'{median} ({low}–{high})':<14} "
        f"{amount(peak.pm25):>4}  {chance(forecast.risk.within_24):>4} {ratio(forecast.skill.mae_ratio):>5}"
    )


class _Screen:
    """Draws over its last table on a terminal, and below it elsewhere."""

    def __init__(self) -> None:
        self.terminal = sys.stdout.isatty()
        self._shown: list[str] = []

    def show(self, lines: list[str]) -> None:
        if lines == self._shown:
            return
        text = "\n".join(lines)
        if self.terminal:
            lines = lines[: shutil.get_terminal_size().lines - 1]
            # Up to the last table's first line, with wrapping off so that each line takes one row.
            back = f"\x1b[{len(self._shown)}F" if self._shown else ""
            text = f"{back}\x1b[?7l\x1b[J" + "\n".join(lines) + "\x1b[?7h"
        click.echo(text)
        self._shown = lines
