"""Checks of this machine: onnxruntime, the clock, the disk and the state."""

import contextlib
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from edgeagent.cli.admin.doctor.finding import Finding, failed, passed, raised, warned
from edgeagent.config.locations import SERVICE_STATE
from edgeagent.config.matching import unmatched_marks
from edgeagent.config.schema import Config, parse_address
from edgeagent.daemon.devices import Devices
from edgeagent.errors import EdgeagentError
from edgeagent.readings import STEP_SECONDS, format_time
from edgeagent.sources.wording import listed
from edgeagent.store.lock import is_locked
from edgeagent.store.reader import Reader, unreadable
from edgeagent.store.sqlite import database
from edgeagent.words import problems

_EARLIEST_TIME = 1_767_225_600  # 2026, before which this program did not exist
_LEAST_FREE_MB, _AMPLE_FREE_MB = 20, 200
_TRIAL_SECONDS = 300
_SHOWN_STATIONS = 5
_SET_CLOCK = "Turn on time synchronisation: sudo timedatectl set-ntp true"


def check_runtime() -> Finding:
    """Freeze a model and serve it, in a child: a wheel that does not suit the CPU kills its process."""
    fix = f"Use a 64-bit system, and reinstall: {sys.executable} -m pip install --upgrade onnxruntime onnx"
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.trial"],
            capture_output=True,
            errors="replace",
            timeout=_TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return failed("onnxruntime", f"a trial forecast did not end in {_TRIAL_SECONDS} s", fix)
    if trial.returncode < 0:
        return failed("onnxruntime", f"a trial forecast crashed: {signal.strsignal(-trial.returncode)}", fix)
    if trial.returncode:
        cause = trial.stderr.strip().rpartition("\n")[2]
        return failed("onnxruntime", f"a trial forecast failed: {cause}", fix)
    return passed("onnxruntime", f"version {trial.stdout.strip()} serves a trial model as NumPy does")


def check_clock(now: float) -> Finding:
    if now < _EARLIEST_TIME:
        return failed("clock", f"it says {format_time(now)}, which is long past", _SET_CLOCK)
    answer = ""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        question = ["timedatectl", "show", "--property=NTPSynchronized", "--value"]
        answer = subprocess.run(question, capture_output=True, text=True, timeout=5).stdout.strip()
    if answer == "no":
        return warned("clock", f"it says {format_time(now)}, and is not synchronised", _SET_CLOCK)
    synchronised = "synchronised" if answer == "yes" else "whether it is synchronised is not known"
    return passed("clock", f"{format_time(now)}; {synchronised}")


def check_disk(folder: Path) -> Finding:
    place = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    disk = os.statvfs(place)
    free = disk.f_bavail * disk.f_frsize // 1_000_000
    elsewhere = "or choose another --state-dir"
    if not place.is_dir():
        return failed("disk", f"{place} is a file, not a folder", f"Move it away, {elsewhere}")
    if disk.f_flag & os.ST_RDONLY:
        return failed("disk", f"{place} is read-only", f"Look in `dmesg` for a failing SD card, {elsewhere}")
    # The service's folder is written by the service's user, not by whoever runs this.
    if folder != SERVICE_STATE and not os.access(place, os.W_OK | os.X_OK):
        return failed("disk", f"no permission to write in {place}", f"Run as its owner, {elsewhere}")
    text = f"{free:,} MB free for {folder}"
    if free < _AMPLE_FREE_MB:
        finding = failed if free < _LEAST_FREE_MB else warned
        return finding("disk", f"only {text}", f"Free some, {elsewhere}")
    return passed("disk", text)


def check_page(config: Config) -> Iterator[Finding]:
    """Whether the daemon could listen where `http` says, unless it is running already."""
    if not config.http:
        return
    with contextlib.suppress(OSError):
        if is_locked(config.state_dir):
            return
    host, port = parse_address(config.http)
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        fix = "Set `http` to a free port above 1023 and an address of this machine"
        yield failed("status page", f"cannot listen on {config.http}: {error.strerror}", fix)


def check_state(config: Config, now: float) -> tuple[list[Finding], list[str]]:
    """The findings, and the stations that a running daemon is getting PM2.5 from."""
    path = config.state_dir / database.FILE
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return [passed("state", f"none yet: `edgeagent run` will create it in {config.state_dir}")], []
    except PermissionError:
        pass  # the reader names the permission
    try:
        with Reader(config.state_dir) as store, contextlib.closing(database.open_for_reading(path)) as file:
            database.find_damage(file, lambda: None)
            return _check_stations(store, config, now)
    except EdgeagentError as error:
        return [raised("state", error)], []
    except sqlite3.Error as error:
        return [raised("state", unreadable(config.state_dir, error))], []


def _check_stations(store: Reader, config: Config, now: float) -> tuple[list[Finding], list[str]]:
    stations, running, clock = store.stations(), store.in_use(), store.fact("clock")
    if clock not in (None, config.clock) and not running:
        text = f"it was made on the {clock} clock, and the settings say {config.clock}"
        return [failed("state", text, f"Use --clock {clock}, or another --state-dir")], []
    count = f"{len(stations)} station{'' if len(stations) == 1 else 's'}"
    findings = [passed("state", f"sound, with {count}; the daemon is {'' if running else 'not '}running")]
    statuses = {id: status for id in stations if (status := store.status(id))}
    saved = max((status.saved_at for status in statuses.values()), default=now)
    if clock == "live" and saved > now + STEP_SECONDS:
        findings.append(warned("clock", f"the state was saved later, at {format_time(saved)}", _SET_CLOCK))
    routes = Devices(config, store.devices(), stored=stations).routes
    coming = {routes.get(id, id) for id in stations}  # a rename takes effect at the next start
    if names := unmatched_marks(config, coming):
        text = f"marked as indoors or private, but no station is called so: {listed(names)}"
        findings.append(warned("station", text, "Use the names that `edgeagent status` lists"))
    for room, outdoor in config.links.outdoors.items():
        if room in coming and outdoor not in coming:
            text = f"{room} gets no airing advice: there is no station {outdoor}"
            findings.append(warned("station", text, "Set `outdoor` to one that `edgeagent status` lists"))
    if not running:
        return findings, []
    unwell = [(id, status.health) for id, status in statuses.items() if status.health.reason]
    unwell.sort(key=lambda station: station[1].state == "ok")
    for id, health in unwell[:_SHOWN_STATIONS]:
        since = f" (since {health.since})" if health.since else ""
        fix = "If the sensor is gone for good, `edgeagent remove` deletes its station"
        findings.append(warned("station", f"{id}: {problems.line(health.reason)}{since}", fix))
    if rest := unwell[_SHOWN_STATIONS:]:
        findings.append(warned("station", f"and {len(rest)} more", "See `edgeagent status`"))
    # A station with only imported history is healthy too, so ask when a message last arrived.
    heard = [id for id, status in statuses.items() if now - (status.received_at or 0) < 2 * STEP_SECONDS]
    return findings, [id for id in heard if statuses[id].health.state == "ok"]
