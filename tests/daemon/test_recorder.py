"""From the recorder's changes to steps."""

import pytest

from edgeagent.daemon.home.recorder import read_history
from edgeagent.sources.home_assistant.client import Client
from edgeagent.sources.home_assistant.sensors import Sensor
from edgeagent.sources.sensors.fields import field
from tests.feeds import HOUR, START
from tests.supervisor import TOKEN, Supervisor

HALL = Sensor("hall", {"sensor.pm": field("pm25"), "sensor.t": field("temperature", "°F")})


def steps_from(pm25, temperature=()):
    """By the hours before START, from changes whose times are given in those."""
    with Supervisor() as core:
        for entity, changes in zip(HALL.fields, (pm25, temperature), strict=True):
            core.recorded[entity] = [(START + hours * HOUR, state) for hours, state in changes]
        steps = read_history(Client(f"{core.url}/core", TOKEN), HALL, START + 1800)
    assert all(step.detail is None for step in steps)
    return {step.index - START // HOUR: step for step in steps}


def test_a_state_counts_for_as_long_as_it_stood():
    steps = steps_from([(-2, 10), (-1.25, 30), (0.1, 500)], [(-1, 68)])
    assert {hour: step.means() for hour, step in steps.items()} == {
        -2: {"pm25": 15},
        -1: {"pm25": 30, "temperature": pytest.approx(20)},
    }


def test_no_value_stands_through_an_outage_or_for_ever():
    steps = steps_from([(-40, 8), (-39, "unavailable"), (-37, "-1"), (-36, "junk"), (-27, 9)])
    assert list(steps) == [-40, *range(-27, -21)]


def test_a_value_that_is_recorded_again_stands_on():
    assert len(steps_from([(hour + 0.5, 1) for hour in range(-30, 0)])) == 30


def test_a_pinned_sensor_is_not_learned_from():
    steps = steps_from([(-3, 8), (-2, 999.9), (-1, 9)])
    assert [step.faulty for step in steps.values()] == [False, True, False]


@pytest.mark.parametrize(("days", "read"), [(0, 0), (11, 11), (15, 12)])
def test_all_that_the_recorder_kept_is_read_up_to_a_limit(days, read, monkeypatch):
    monkeypatch.setattr("edgeagent.daemon.home.recorder.MOST_DAYS", 12)
    assert len(steps_from([(hour, 5 + hour % 7) for hour in range(-24 * days, 0)])) == 24 * read
