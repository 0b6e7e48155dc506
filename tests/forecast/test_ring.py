from edgeagent.forecast.ring import TAIL_COLUMNS, WINDOW, Ring


def latest(ring, column, steps):
    return ring.values[ring.columns.index(column), -steps:].tolist()


def test_the_start_is_padded_and_gaps_are_carried():
    ring = Ring.starting(100, {"pm25": 5}, 1000).put(103, {"pm25": 9}).until(104)
    assert latest(ring, "pm25", WINDOW) == [5] * (WINDOW - 2) + [9, 9]
    assert ring.known[-6:].tolist() == [False, True, False, False, True, False]


def test_a_late_column_has_its_first_value_as_its_past():
    ring = Ring.starting(0, {"pm25": 5}, 1000).put(1, {"pm25": 6})
    ring = ring.put(2, {"pm25": 7, "humidity": 50} | dict.fromkeys(TAIL_COLUMNS, 8)).put(3, {"pm25": 4})
    assert latest(ring, "humidity", 4) == [50] * 4
    assert latest(ring, "pm25_10min", 4) == [5, 6, 8, 4]


def test_a_revision_leaves_the_old_ring_as_it_was():
    old = Ring.starting(0, {"pm25": 5}, 1000).put(1, {"pm25": 6}).until(3)
    new = old.put(1, {"pm25": 8}).until(3)
    assert (latest(old, "pm25", 4), latest(new, "pm25", 4)) == ([5, 6, 6, 6], [5, 8, 8, 8])


def test_a_step_before_the_first_becomes_the_padding():
    ring = Ring.starting(10, {"pm25": 5}, 1000).put(4, {"pm25": 2})
    assert latest(ring, "pm25", WINDOW) == [2] * WINDOW
    assert ring.first == 4


def test_a_gap_of_years_takes_no_more_room():
    ring = Ring.starting(0, {"pm25": 5}, 1000).put(10**6, {"pm25": 7})
    assert ring.values.shape == (1, 1000)
    assert ring.known.sum() == 1
