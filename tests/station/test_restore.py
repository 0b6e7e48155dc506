"""What a checkpoint lacks is learned again beside a model that serves meanwhile."""

import numpy as np
import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading
from edgeagent.station.restore import Relearning
from tests.feeds import HOUR, START, air, sane
from tests.station.stations import Driven, with_model

ROWS = air(260)
NOW = START + 199 * HOUR + 600


def closed(driven):
    return [forecast.message() for forecast in driven.forecasts if not forecast.provisional]


def test_the_factory_model_forecasts_from_the_whole_history_meanwhile():
    driven = Driven("live").feed(ROWS[:200]).restart(NOW, relearn=False)
    assert (driven.station.to_relearn, driven.station.checkpoint()) == ("models", b"")
    factory = Driven("live", with_model(name="factory")).feed(ROWS[:201])
    ours, theirs = (closed(one)[-1] for one in (driven.feed(ROWS[200:201]), factory))
    assert (ours["status"], sane(ours)) == ("ok", True)
    medians = [[point["pm25"] for point in message["forecast"]] for message in (ours, theirs)]
    assert medians[0] == pytest.approx(medians[1], rel=0.04)  # a new blend has a little persistence


def test_hours_that_close_during_the_relearning_are_learned_too():
    driven = Driven("live").feed(ROWS[:200]).restart(NOW, relearn=False)
    relearning, later = Relearning(driven.station, driven.history), iter(ROWS[200:])
    for _ in range(30):
        assert all(relearning.advance() for _ in range(5))
        driven.feed([next(later)])
    while relearning.advance():
        pass
    assert driven.station.to_relearn is None
    assert closed(driven.feed(later))[-25:] == closed(Driven("live").feed(ROWS))[-25:]


def test_a_new_threshold_keeps_the_learners_and_learns_the_risk_again():
    driven = Driven("live").feed(ROWS[:200])
    driven.checkpoint, driven.settings = driven.station.checkpoint(), Settings(threshold=22)
    weights = driven.station.frozen().weights
    driven.restart(NOW, relearn=False)
    assert driven.station.to_relearn == "risk"
    assert all(map(np.array_equal, driven.station.frozen().weights, weights))
    always = Driven("live", driven.settings).feed(ROWS)
    assert closed(driven.relearn().feed(ROWS[200:]))[-50:] == closed(always)[-50:]


@pytest.mark.parametrize("first", [False, True])
def test_a_correction_that_is_switched_applies_to_the_past_too(first):
    driven = Driven(settings=Settings(epa_correction=first)).feed(ROWS[:100])
    assert [step.means()["pm25"] for step in driven.steps.values()] == [row["pm25"] for _, row in ROWS[:100]]
    driven.checkpoint, driven.settings = driven.station.checkpoint(), Settings(epa_correction=not first)
    always = Driven(settings=driven.settings).feed(ROWS[:110])
    assert driven.restart().feed(ROWS[100:110]).messages()[-10:] == always.messages()[-10:]


def test_a_final_step_stays_final_when_raw_readings_join_it():
    driven = Driven(settings=Settings(epa_correction=True))
    driven.feed([(START, {"pm25": 11.06, "humidity": 60})], corrected=True)
    driven.feed([(START + 60, {"pm25": 20, "humidity": 60})]).finish()
    assert driven.last.current == 11.06


@pytest.mark.parametrize(("hours", "expected"), [(2, 11.06), (8, 20)])
def test_only_a_recent_humidity_corrects(hours, expected):
    rows = [(START, {"pm25": 19, "humidity": 60}), (START + hours * HOUR, {"pm25": 20})]
    assert Driven(settings=Settings(epa_correction=True)).feed(rows).finish().last.current == expected


def test_stored_hours_ahead_of_the_clock_without_pm25_take_live_readings():
    driven = Driven().feed(ROWS[:3] + [(START + hour * HOUR, {"wind_speed": hour}) for hour in range(3, 27)])
    driven.clock = "live"
    driven.restart(START + 3 * HOUR + 60)
    for hour in (3, 4, 9):
        driven.send(START + hour * HOUR + 120, {"pm25": 7})
        assert driven.steps[START + hour * HOUR].means() == {"wind_speed": hour, "pm25": 7}


def test_a_reading_for_an_hour_that_is_stored_ahead_of_the_clock_is_counted():
    driven = Driven("live").feed(ROWS[:5]).restart(START + HOUR - 60)
    driven.send(START + HOUR + 60, {"pm25": 99})
    assert driven.mean(START + HOUR) == ROWS[1][1]["pm25"]
    assert driven.station.health().dropped == {"hour_taken": 1}


def test_of_a_brokers_old_queue_only_timed_readings_count():
    driven = Driven("live").feed(ROWS[:1])
    driven.station.add(Reading("porch", None, {"pm25": 300}), START + 3 * HOUR, "queued")
    driven.station.add(Reading("porch", START + HOUR, {"pm25": 8}), START + 3 * HOUR, "queued")
    assert {start: step.counts["pm25"] for start, step in driven.steps.items()} == {START: 1, START + HOUR: 1}
    assert driven.station.health().dropped == {"queued": 1}


def test_a_clock_that_is_hours_behind_mixes_nothing_into_the_hour_that_it_shows():
    driven = Driven("live").feed(ROWS[:5]).restart(START + HOUR + 1800)
    driven.send(START + HOUR + 1860, {"pm25": 99})
    assert driven.mean(START + HOUR) == ROWS[1][1]["pm25"]
    assert driven.station.health().dropped == {"hour_taken": 1}
