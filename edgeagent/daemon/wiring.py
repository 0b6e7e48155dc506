"""Builds the daemon's parts, and runs them from start to stop. No other part asks which clock runs."""

import contextlib
import gc
import logging
import math
import signal
import time
from collections import Counter

from edgeagent import __version__
from edgeagent.advice import switches
from edgeagent.bugs import Bugs
from edgeagent.config.schema import Config, parse_address
from edgeagent.daemon.admission import Admission
from edgeagent.daemon.calls import Calls
from edgeagent.daemon.command_socket import CommandSocket
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.dispatcher import Dispatcher
from edgeagent.daemon.intake import Intake
from edgeagent.daemon.loop import Chore, Loop
from edgeagent.daemon.neighbourhood import Neighbourhood
from edgeagent.daemon.process import machine_clock
from edgeagent.daemon.process.heap import share_one_heap
from edgeagent.daemon.process.heartbeat import Heartbeat, Life, Stopped
from edgeagent.daemon.process.systemd import Notifier
from edgeagent.daemon.publishing.outbox import Outbox
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.publishing.session import Session
from edgeagent.daemon.requests import Requests
from edgeagent.daemon.roster import Roster
from edgeagent.daemon.saving.backups import Backups
from edgeagent.daemon.saving.model_files import ModelFiles
from edgeagent.daemon.saving.saver import Saver
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.status_source import StatusSource
from edgeagent.daemon.timekeeping.live import LiveTimekeeper
from edgeagent.daemon.timekeeping.redating import Redating
from edgeagent.daemon.timekeeping.replay import ReplayTimekeeper
from edgeagent.daemon.timekeeping.timekeeper import Timekeeper
from edgeagent.daemon.weather.calls import WeatherCalls
from edgeagent.daemon.weather.messages import LiveWeatherMessages, WeatherMessages
from edgeagent.daemon.weather.shelf import LiveShelf, Shelf
from edgeagent.outlets.home_assistant.discovery import Discovery
from edgeagent.outlets.mqtt.adviser import AdviceTopics
from edgeagent.sources.home_assistant import labels
from edgeagent.station.restore import STATIONS
from edgeagent.store.writer import Writer
from edgeagent.threads import rest

_CLOCK_WAIT_SECONDS = 0.2

_log = logging.getLogger(__name__)


def run(config: Config) -> None:
    """Serve until SIGTERM or SIGINT. Raises EdgeagentError if it cannot start, or cannot save at the end."""
    life, notifier, calls = Life(), Notifier(), Calls()

    def stop(*_: object) -> None:
        life.ask_to_stop()
        calls.wake()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    with contextlib.suppress(Stopped), contextlib.ExitStack() as stack:
        loop = _start(config, life, notifier, calls, stack)
        life.starting = False
        notifier.ready()
        while not life.stopping:
            loop.turn()
        notifier.stopping()
        loop.stop()
        gc.freeze()  # or the exit would take a fleet apart object by object
    _log.info("stopped")


def _await_clock(life: Life, notifier: Notifier) -> None:
    """A backlog can be dated only by the right time."""
    if machine_clock.is_about_to_be_set():
        _log.info("waiting for the clock to be set, since the machine has just started")
    while machine_clock.is_about_to_be_set():
        rest(_CLOCK_WAIT_SECONDS)
        life.check()
        notifier.alive()


def _start(config: Config, life: Life, notifier: Notifier, calls: Calls, stack: contextlib.ExitStack) -> Loop:
    """Raises Stopped if a signal comes first. `stack` closes what was opened."""
    kind, live = STATIONS[config.clock], config.clock == "live"
    addresses = []
    if config.notify.everyone():
        from edgeagent.outlets.phones import address

        addresses = address.addresses(config)
    if live:
        _await_clock(life, notifier)
    store = Writer(config.state_dir, notifier.alive)
    stack.callback(store.close, out_of_time=lambda: life.seconds_left() < 0)
    store.claim_clock(config.clock)
    session = Session(config, store, lossless=not live)
    link = stack.enter_context(session.link)
    heartbeat, roster, bugs, dropped = Heartbeat(life, notifier, link), Roster(), Bugs(), Counter[str]()

    # What leaves the agent: to the disk, and then to the broker.
    devices = Devices(config, store.devices(), store.fact(labels.FACT), store.stations())
    memory = switches.Switches(store.fact(switches.FACT))
    discovery = Discovery(config, session.id, memory, devices.shown_name, devices.area)
    advice = AdviceTopics(config, memory, discovery.device, roster.sense)
    neighbourhood = Neighbourhood(config, store, roster, devices, kind.clock_type)
    outlooks, ventilations = advice.outlooks, advice.rooms.ventilations
    saver = Saver(store, config, roster, neighbourhood, outlooks, ventilations, lambda: link.heard, bugs)
    saver.save(time.time())  # the id must last before a broker keeps a session under it
    models, backups = ModelFiles(store, roster), Backups(store)
    stack.callback(backups.cancel)
    outbox = Outbox(link, store, config.limits.outgoing_messages, lossless=not live)
    publisher = Publisher(config, link, outbox, store, roster, saver.trouble, advice)
    dispatcher = Dispatcher(link, saver, publisher, models, life)

    # The stations, and what feeds them.
    shelf = (LiveShelf if live else Shelf)(store, roster, saver, dropped)
    stations = Stations(
        kind, config, store, roster, devices, saver, publisher, models, shelf, neighbourhood, heartbeat
    )
    timekeeper: Timekeeper
    if live:
        timekeeper = LiveTimekeeper(stations, saver, session, Redating(store, stations, saver), bugs)
    else:
        timekeeper = ReplayTimekeeper(stations, saver)
    weather_messages = (LiveWeatherMessages if live else WeatherMessages)(config, store, devices, shelf)
    admission = Admission(config, store, stations)
    intake = Intake(config, stations, admission, timekeeper, weather_messages, dropped)
    weather_calls = WeatherCalls(store, shelf, stations, saver)

    # Who may ask the agent: the commands, the page and systemd.
    requests = Requests(store, stations, saver, dispatcher, backups, timekeeper, bugs)
    commands = stack.enter_context(contextlib.closing(CommandSocket(store.folder, calls, requests.serve)))
    commands.tend()
    status = StatusSource(config, store, stations, session, intake, saver, publisher, calls, life, bugs)
    if config.http:
        from edgeagent.outlets.web.server import serve

        share_one_heap()
        page = serve(status, *parse_address(config.http), config.web, ingress_only=bool(config.supervisor))
        _log.info("status page at %s", stack.enter_context(page))

    def tell_systemd() -> float:
        notifier.status(status.problem or f"serving {len(roster)} stations")
        return math.inf

    chores: dict[str, Chore] = {}
    weather_calls.start(config)
    if config.home_assistant.url:
        from edgeagent.daemon.home.follower import Follower

        with_sensors = live and config.home_assistant.sensors
        follower = Follower(
            config, store, intake, stations, publisher, weather_calls, calls, with_sensors=with_sensors
        )
        stack.callback(follower.close)
        chores["what Home Assistant gave"] = follower.tend
    if addresses and live:
        from edgeagent.daemon.notices import Notices

        notices = Notices(config, addresses, store, roster, devices, publisher, saver)
        stack.callback(notices.close)
        chores["the notices"] = notices.tend
        _log.info("notices go to %s", ", ".join(one.label for one in addresses))
    chores["fetching the weather"] = weather_calls.tend
    chores["the commands' socket"] = commands.tend
    chores["the backup"] = backups.tend
    chores["the session"] = lambda: session.review(has_stations=bool(roster))
    chores["the service's status"] = tell_systemd

    stations.load_stored()
    timekeeper.begin()
    weather_calls.await_first(heartbeat.pause)
    text = "edgeagent %s is agent %s on the %s clock, with %d stations in %s"
    _log.info(text, __version__, session.id, config.clock, len(roster), config.state_dir)
    return Loop(session, intake, stations, timekeeper, dispatcher, calls, chores, life, notifier, bugs)
