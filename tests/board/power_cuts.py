"""Cuts the power of a working board again and again, and checks that every published hour is still there."""

import random
import re
import time

from tests.board import owner
from tests.board.owner import LOGIN, STATE
from tests.feeds import HOUR

_FORECAST = re.compile(r'"station":"(\w+)".*?"origin":"([^"]+)".*?"provisional":false.*?"current":([\d.]+),')

# What the console shows when the moment has come, and what it would show next if the cut came too late.
AIMS = {
    "a save": ("MODIFY state.db-wal", '"provisional":false'),
    "a first published forecast": ('"provisional":false', None),
    "a backup": ("CREATE backup.db.tmp", "MOVED_TO backup.db"),
    "a model file": ("CREATE model.tmp", "MOVED_FROM model.tmp"),
    "any moment": (None, None),
}


def cut_often(board, start, cuts):
    """Each boot is a day later, so that the models change. Returns what happened, as a phrase."""
    rng, kept, published, hits = random.Random(0), {}, {}, 0
    for number in range(cuts + 1):
        board.boot(start + number * 25 * HOUR)
        owner.wait_until_healthy(board)
        kept = _check_state(board, kept | published)
        if number == cuts:
            break
        aim = list(AIMS)[number % len(AIMS)]
        hit = _work_and_cut(board, aim, rng)
        hits += hit
        published |= {(name, hour): float(pm25) for name, hour, pm25 in _FORECAST.findall(board.shown)}
        print(f"  cut {number + 1}, aimed at {aim}{', landed in it' * hit}; {len(published)} hours published")
    assert published, "no hour was published"
    assert hits, "no cut landed in a write"
    owner.measure(board, 9)
    assert all(len(forecast["forecast"]) == 24 for forecast in owner.finish_hour(board))
    return f"{cuts} power cuts, {hits} of them amid a write, lost none of {len(published)} published hours"


def _watch(board):
    """Have the console show each forecast as it is published, and each write to the state folder."""
    board.run(f"(mosquitto_sub {LOGIN} -R -t 'edgeagent/+/forecast' | stdbuf -oL cut -c -300 &)")
    board.run(f"(inotifywait --quiet --monitor --event create,modify,move --format '%e %f' {STATE} &)")


def _check_state(board, promised):
    """The stored hours, which must include the promised ones."""
    stored = owner.history(board)
    lost = {key: (pm25, stored.get(key)) for key, pm25 in promised.items() if stored.get(key) != pm25}
    assert not lost, f"these hours were lost or changed: {lost}"
    assert not re.search("damaged|kept", board.run(f"ls {STATE}"))
    assert not board.run(f"find {STATE}/models -type f -size -300k"), "a model file was cut short"
    assert board.run(f"sqlite3 'file:{STATE}/backup.db?immutable=1' 'PRAGMA integrity_check'") == "ok"
    assert not board.run("journalctl --quiet --boot --unit edgeagent --priority err")
    return stored


def _work_and_cut(board, aim, rng):
    """Whether the cut is known to have come after the write began, and before it was complete."""
    begun, complete = AIMS[aim]
    _watch(board)
    for pm25 in rng.sample(range(3, 30), 3):
        owner.measure(board, pm25)
    owner.wait_for_readings(board, pm25)
    owner.hasten(board)
    if aim in ("a backup", "a model file"):  # a stop writes both
        board.expect('"provisional":false')
        board.type("sudo systemctl stop edgeagent")
    seen = board.expect(begun, seconds=120).end() if begun else time.sleep(rng.uniform(3, 10))
    time.sleep(rng.uniform(0, 0.03))
    board.cut_power()
    return bool(complete) and complete not in board.shown[seen:]
