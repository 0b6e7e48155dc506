import random
from statistics import fmean

import pytest

from edgeagent.correction import epa_corrected
from edgeagent.curve import Curve
from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading
from edgeagent.reports.calibration import replay_calibration
from edgeagent.station.replay import ReplayStation
from edgeagent.station.restore import Saved, restore
from edgeagent.station.series.calibration import recalibrate
from edgeagent.steps import Step
from tests.feeds import HOUR, START, air

SETTINGS = Settings(reference="monitor")


def pair(hours, misread=lambda pm25, humidity, hour: pm25 * (1 + humidity / 60) + 4):
    """A sensor's readings, and those of the monitor beside it."""
    rows = air(hours)
    sensor = [
        Reading("porch", at, {"pm25": misread(v["pm25"], v["humidity"], hour), "humidity": v["humidity"]})
        for hour, (at, v) in enumerate(rows)
    ]
    return sensor, [Reading("monitor", at, {"pm25": values["pm25"]}) for at, values in rows]


def error(rows, monitor, since, column="pm25"):
    misses = [abs(getattr(row, column) - one.values["pm25"]) for row, one in zip(rows, monitor, strict=True)]
    return fmean(misses[since:])


def drive(station, sensor, monitor, stored):
    references = {one.time: one.values["pm25"] for one in monitor}
    for reading in sensor:
        for index in station.timeline.steps:
            station.timeline.surround(index, {}, references.get(index * HOUR))
        station.add(reading, 0.0)
        stored.update((step.index, step) for step in station.take_steps())


def history_of(stored):
    return lambda since, until: [stored[index] for index in sorted(stored) if since <= index < until]


def test_it_learns_gain_offset_and_damp_and_keeps_them_without_the_reference():
    sensor, monitor = pair(600)
    rows = replay_calibration(sensor, monitor[:300], Settings())
    assert error(rows, monitor, 400) < 0.05 * error(rows, monitor, 400, "raw")


def test_it_follows_a_drift():
    sensor, monitor = pair(900, lambda pm25, _, hour: pm25 * (1 + hour / 300))
    rows = replay_calibration(sensor, monitor, Settings())
    assert error(rows, monitor, 500) < 0.2 * error(rows, monitor, 500, "raw")


def test_a_sound_sensor_is_not_spoiled_even_by_a_reference_with_spikes():
    noise = random.Random(0)
    sensor, monitor = pair(600, lambda pm25, *_: pm25 * noise.uniform(0.9, 1.1))
    spiky = [Reading("m", one.time, {"pm25": 500}) if n % 50 == 9 else one for n, one in enumerate(monitor)]
    rows = replay_calibration(sensor, spiky, Settings())
    assert error(rows, monitor, 100) < 1.1 * error(rows, monitor, 100, "raw")


def test_no_hour_knows_its_own_reference_or_a_later_one():
    sensor, monitor = pair(120)
    changed = [
        *monitor[:80],
        *(Reading("m", one.time, {"pm25": 3 * one.values["pm25"]}) for one in monitor[80:]),
    ]
    one, other = ([row.pm25 for row in replay_calibration(sensor, m, Settings())] for m in (monitor, changed))
    assert one[:81] == other[:81]
    assert one[-1] != other[-1]


def test_smoke_far_above_all_that_was_learned_still_reads_as_smoke():
    sensor, monitor = pair(300, lambda pm25, *_: 2 * pm25)
    sensor.append(Reading("porch", START + 300 * HOUR, {"pm25": 800.0}))
    assert replay_calibration(sensor, monitor, Settings())[-1].pm25 == pytest.approx(400, rel=0.15)


def test_a_station_calibrates_as_the_replay_does_through_a_restart_and_relearning():
    sensor, monitor = pair(150)
    station, stored = ReplayStation("porch", SETTINGS), {}
    drive(station, sensor[:70], monitor, stored)
    saved = Saved(history_of(stored), station.state(), station.checkpoint())
    station = restore(ReplayStation, "porch", SETTINGS, saved)
    drive(station, sensor[70:110], monitor, stored)
    station = restore(ReplayStation, "porch", SETTINGS, Saved(history_of(stored)))
    drive(station, sensor[110:], monitor, stored)
    read = [step.corrected(step.means()["pm25"], SETTINGS.correct) for step in stored.values()]
    assert read == [row.pm25 for row in replay_calibration(sensor, monitor, Settings())]
    assert station.forecast.current == pytest.approx(read[-2], abs=0.01)
    assert not list(recalibrate(stored.values(), {}))


@pytest.mark.parametrize("oldest", [70, 190])
def test_the_curve_outlasts_the_hours_that_taught_it(oldest):
    sensor, monitor = pair(220)
    station, stored = ReplayStation("porch", SETTINGS), {}
    drive(station, sensor[:200], monitor[:100], stored)
    curve = stored[max(stored)].curve
    left = {index: step for index, step in stored.items() if index >= START // HOUR + oldest}
    drive(restore(ReplayStation, "porch", SETTINGS, Saved(history_of(left))), sensor[200:], [], left)
    assert curve is not None
    assert left[max(left)].curve == curve


def test_the_order_of_corrections():
    halving = Curve([-0.231049, *[0] * 10], (0, 0), (0, 0), 1.0).pack()
    step = Step(0, {"pm25": 23.0, "humidity": 50.0}, {"pm25": 1, "humidity": 1}, raw=True, curve=halving)
    scaled = Settings(epa_correction=True, scale=2, offset=-1)
    assert step.corrected(23, scaled.correct) == 2 * epa_corrected(23, 50) - 1
    assert step.corrected(23, Settings(epa_correction=True, reference="m").correct) == pytest.approx(10, 1e-4)
    assert step.corrected(23, Settings().correct) == 23
    assert Settings(offset=-5).correct(2, None) == 0
    step.raw = False
    assert step.corrected(23, scaled.correct) == step.corrected(23, SETTINGS.correct) == 23


@pytest.mark.parametrize("failed", [0, 0.2, 2, 900], ids=["zero", "near zero", "stuck low", "stuck high"])
def test_a_monitor_that_fails_teaches_nothing_and_is_named(failed):
    station, rows = ReplayStation("porch", SETTINGS), air(400)
    for hour, (at, values) in enumerate(rows):
        station.add(Reading("porch", at, {"pm25": values["pm25"] + 10}), at)
        station.timeline.surround(at // HOUR, {}, values["pm25"] + 10 if hour < 300 else failed)
        if hour == 299:
            assert not station.health().warnings
    latest = station.timeline.steps[station.timeline.open]
    assert latest.corrected(70, SETTINGS.correct) == pytest.approx(70, rel=0.02)
    assert [warning.code for warning in station.health().warnings] == ["bad_reference"]


@pytest.mark.parametrize(("low", "high", "named"), [(1, 2, True), (900, 980, True), (5, 7, False)])
def test_a_monitor_that_fails_to_noise_in_clean_air_does_not_hide_bad_air(low, high, named):
    station, noise = ReplayStation("porch", SETTINGS), random.Random(1)
    for hour in range(400):
        at, pm25 = START + hour * HOUR, noise.uniform(8, 12)
        station.add(Reading("porch", at, {"pm25": pm25}), at)
        station.timeline.surround(at // HOUR, {}, pm25 if hour < 328 else noise.uniform(low, high))
    latest = station.timeline.steps[station.timeline.open]
    assert latest.corrected(70, SETTINGS.correct) == pytest.approx(70, rel=0.02 if named else 0.2)
    assert station.health().has("bad_reference") == named


@pytest.mark.parametrize("taught", [0.0, 0.5], ids=["by a monitor at zero", "by hours that are deleted"])
def test_what_was_wrongly_taught_is_undone(taught):
    poisoned = Curve([-0.33] + [0.0] * 10, (-9, -9), (9, 9), 1.0).pack()
    steps = []
    for hour, (at, values) in enumerate(air(500)):
        pm25 = values["pm25"] + 10
        reference = pm25 if hour < 200 else taught * pm25 if hour < 272 else None
        curve = poisoned if hour > 220 else None
        steps.append(
            Step(at // HOUR, {"pm25": pm25}, {"pm25": 1}, raw=True, reference=reference, curve=curve)
        )
    assert steps[-1].corrected(70, SETTINGS.correct) < 30
    list(recalibrate(steps, {}, wrong=range(steps[200].index, steps[272].index) if taught else range(0)))
    assert steps[-1].corrected(70, SETTINGS.correct) == pytest.approx(70, rel=0.02)
