import numpy as np

from edgeagent.forecast.ring import Ring
from edgeagent.forecast.track_record import TrackRecord

FALLING = np.outer([0.7, 1, 1.4], [*[100] * 6, *[25] * 42]).astype(np.float32)
RISING = [0.05] * 6 + [0.5] * 4 + [0.05] * 38


def after(pm25, *, measured=True):
    """The record of forecasts that see both a fall and a rise coming, in air that never changes."""
    record, ring = TrackRecord(), Ring.starting(0, {"pm25": pm25}, 800)
    for index in range(1, 200):
        ring = ring.put(index, {"pm25": pm25} if measured else {})
        record.note_relief(index, 35, 100, FALLING)
        record.note_onset(index, 35, RISING, 0.7)
        if index % 24 == 0:
            record.learn(ring)
    return record


def test_relief_that_never_comes_is_promised_less():
    factors = after(100).factors
    assert min(factors.staying_high, factors.staying_bad) > 20


def test_a_good_record_makes_no_promise_bolder():
    assert after(10).factors[1:] == (1, 1)
    assert TrackRecord().factors.staying_bad > 2


def test_the_odds_of_bad_air_follow_how_often_it_came():
    assert after(10).factors.onset < 0.1 < 10 < after(100).factors.onset


def test_hours_that_were_not_measured_teach_nothing_and_do_not_pile_up():
    record = after(100, measured=False)
    assert record.factors == TrackRecord().factors
    assert max(len(claims.waiting) for claims in vars(record).values()) <= 72
