"""The short cut for files must give what the long way gives."""

import random
from unittest import mock

import msgspec
import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading
from edgeagent.station.gauge import Gauge
from edgeagent.station.playback import Playback
from tests.feeds import HOUR, START

ODDITIES = [
    *({"pm25": value} for value in (0.0, 2.0, 17.0, 500.0, 999.9)),
    *({"humidity": value} for value in (60.0, 100.0, None)),
    {"pm25": None},
]
MARKS = [{"corrected": True}, {"on_change": True}, {"station": "other"}, {"fault": "its fan has stopped"}]


def eventful(seed):
    """Spells of ordinary air between frozen, pinned, missing, marked, repeated and wild readings."""
    rng, time, readings = random.Random(seed), START, []
    for _ in range(30):
        fixed = rng.choice(ODDITIES) if rng.random() < 0.5 else {}
        marks = rng.choice(MARKS) if rng.random() < 0.15 else {}
        end, every = time + rng.choice([0.4, 3, 12.5, 26]) * HOUR, rng.choice([[300], [20, 90, 700]])
        while time < end:
            time += rng.choice(every)
            pm25 = 400.0 if rng.random() < 0.02 else float(rng.randrange(5, 12))
            values = {"pm25": pm25, "humidity": rng.uniform(80, 99), "wind_direction": rng.uniform(0, 360)}
            values = {name: value for name, value in (values | fixed).items() if value is not None}
            reading = msgspec.structs.replace(Reading("porch", time, values), **marks)
            readings += [reading] * (1 + (rng.random() < 0.01))
        time += rng.choice([0, 0, 0, 0, 5 * HOUR, 1000 * HOUR])
    return readings


@pytest.mark.parametrize("seed", range(8))
def test_it_changes_no_step_and_no_state(seed):
    readings, settings, taken = eventful(seed), Settings(epa_correction=True), []

    def watched(*arguments, count_ordinary=Gauge.count_ordinary):
        taken.append(count_ordinary(*arguments))
        return taken[-1]

    def played(count_ordinary):
        with mock.patch.object(Gauge, "count_ordinary", count_ordinary):
            ((gauge, steps),) = Playback({Gauge("porch", settings): readings}).steps()
        return steps, gauge.timeline.state

    assert played(watched) == played(lambda *_: False)
    assert set(taken) == {True, False}
