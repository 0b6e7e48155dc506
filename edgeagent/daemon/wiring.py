"""Builds the daemon's parts, and runs them from start to stop."""

import contextlib
import gc
import logging
import signal
import time
from collections import Counter

from edgeagent import __version__
from edgeagent.advice import switches
from edgeagent.bugs import Bugs
from edgeagent.config.schema import Config, parse_address
from edgeagent.daemon.broker.link import rest
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.dispatcher import Dispatcher
from edgeagent.daemon.intake import Intake
from edgeagent.daemon.loop import Loop
from edgeagent.daemon.neighbourhood import Neighbourhood
from edgeagent.daemon.process import machine_clock
from edgeagent.daemon.process.heartbeat import BACKUP_BY, Heartbeat, Stopped
from edgeagent.daemon.process.systemd import Notifier
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.publishing.session import Session
from edgeagent.daemon.redating import Redating
from edgeagent.daemon.requests import Requests
from edgeagent.daemon.saving.backups import Backups
from edgeagent.daemon.saving.model_files import ModelFiles
from edgeagent.daemon.saving.saver import Saver
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.status_source import StatusSource
from edgeagent.daemon.ticker import Ticker
from edgeagent.daemon.weather.calls import WeatherCalls
from edgeagent.daemon.weather.messages import WeatherMessages
from edgeagent.daemon.weather.shelf import Shelf
from edgeagent.outlets.home_assistant.discovery import HomeAssistant
from edgeagent.sources.home_assistant import labels
from edgeagent.station.station import Station
from edgeagent.store.writer import Writer

_CLOCK_WAIT_SECONDS = 0.2

_log = logging.getLogger(__name__)


def run(config: Config) -> None:
    """Serve until SIGTERM or SIGINT. Raises EdgeagentError if it cannot start, or cannot save at the end."""
    notifier = Notifier()
    heartbeat = Heartbeat(notifier, prompt=config.clock == "live")
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, heartbeat.ask_to_stop)
    with contextlib.suppress(Stopped), contextlib.ExitStack() as stack:
        loop = _start(config, heartbeat, stack)
        heartbeat.starting = False
        notifier.ready()
        while not heartbeat.stopping:
            loop.turn()
        notifier.stopping()
        loop.stop()
        gc.freeze()  # or the exit would take a fleet apart object by object
    _log.info("stopped")


def _await_clock(heartbeat: Heartbeat) -> None:
    """A backlog can be dated only by the right time."""
    if machine_clock.is_about_to_be_set():
        _log.info("waiting for the clock to be set, since the machine has just started")
    while machine_clock.is_about_to_be_set():
        rest(_CLOCK_WAIT_SECONDS)
        heartbeat.pulse()


def _start(config: Config, heartbeat: Heartbeat, stack: contextlib.ExitStack) -> Loop:
    """Raises Stopped if a signal comes first. `stack` closes what was opened."""
    if config.clock == "live":
        _await_clock(heartbeat)
    store = stack.enter_context(Writer(config.state_dir, heartbeat.notifier.alive))
    store.out_of_time = lambda: heartbeat.left(BACKUP_BY) < 0
    store.claim_clock(config.clock)
    session = Session(config, store)
    heartbeat.poll = session.link.poll
    stack.callback(session.link.close)
    served: dict[str, Station] = {}
    bugs = Bugs()
    devices = Devices(config, store.devices(), store.fact(labels.FACT), store.stations())
    home = HomeAssistant(config, session.id, devices.shown_name, store.fact(switches.FACT), devices.area)
    saver = Saver(store, config, served, home.adviser.outlooks, bugs)
    saver.save(time.time())  # the id must last before a broker keeps a session under it
    backups = Backups(store)
    stack.callback(backups.cancel)

    models = ModelFiles(store, served)
    publisher = Publisher(config, session, store, served, saver.trouble, home)
    dropped: Counter[str] = Counter()
    shelf = Shelf(config, store, served, saver, publisher, dropped)
    neighbourhood = Neighbourhood(config, store, served, devices, saver, publisher)
    stations = Stations(
        config,
        store,
        served,
        devices,
        saver,
        publisher,
        models,
        shelf,
        neighbourhood,
        heartbeat,
    )
    intake = Intake(config, store, stations, WeatherMessages(config, store, devices, shelf), dropped)
    calls = WeatherCalls(store, shelf, stations, saver)
    dispatcher = Dispatcher(config, session.link, saver, publisher, models, heartbeat)
    status = StatusSource(config, store, served, session, intake, saver, publisher, bugs, devices.shown_name)
    if config.http:
        from edgeagent.outlets.web.server import serve

        page = serve(status, *parse_address(config.http), config.web, ingress_only=bool(config.supervisor))
        _log.info("status page at %s", stack.enter_context(page))

    calls.start(config)
    redating = Redating(store, stations, saver)
    requests = Requests(store, stations, saver, dispatcher, backups, redating, bugs)
    loop = Loop(
        config,
        session,
        intake,
        stations,
        Ticker(stations, intake, bugs),
        dispatcher,
        backups,
        calls,
        requests,
        redating,
        status,
        bugs,
        heartbeat,
    )
    if config.home_assistant.url:
        from edgeagent.daemon.home.follower import Follower

        follower = Follower(config, store, intake, stations, publisher, calls)
        stack.callback(follower.close)
        loop.follow_home = follower.tend
    stations.load_stored()
    if config.clock == "live":
        redating.begin()
    calls.await_first(heartbeat.pause)
    status.starting = False
    text = "edgeagent %s is agent %s on the %s clock, with %d stations in %s"
    _log.info(text, __version__, session.id, config.clock, len(served), config.state_dir)
    return loop
