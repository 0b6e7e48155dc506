import pytest

from edgeagent.steps import MAX_FINGERPRINTS, Detail, Step


def step_with(pm25, spacing=5):
    step = Step(0, detail=Detail())
    for number, value in enumerate(pm25):
        step.add({"pm25": value}, number * spacing)
    return step


@pytest.mark.parametrize("at", range(6))
def test_a_lone_wild_reading_among_five_calm_ones_is_left_out(at):
    calm = [6, 7, 6, 8, 8]
    step = step_with([*calm[:at], 900, *calm[at:]])
    assert step.means()["pm25"] == pytest.approx(7)
    assert max(step.closing_tail()) <= 8
    step.settle()
    assert (step.means()["pm25"], step.counts["pm25"]) == (pytest.approx(7), 5)


@pytest.mark.parametrize(
    "pm25", [[900], [6, 7, 900, 6, 7], [6, 6, 6, 6, 6, 300, 310], [0, 0, 1, 0, 0, 40], [3, 3, 3, 3, 200, 80]]
)
def test_sparse_input_a_lasting_jump_and_a_cooking_spike_pass(pm25):
    assert step_with(pm25).means()["pm25"] == pytest.approx(sum(pm25) / len(pm25))


def test_wind_is_averaged_round_the_compass():
    step = Step(0, detail=Detail())
    for direction in (350, 20):
        step.add({"wind_direction": direction}, 0)
    assert step.means() == {"wind_direction": pytest.approx(5)}


def test_the_tail_is_the_last_minute_and_the_last_10_and_30():
    step = step_with(range(12))
    assert step.closing_tail() == (11, 10.5, 8.5)
    step.settle()
    assert step.closing_tail() == (11, 10.5, 8.5)
    assert step_with([4]).closing_tail() is None


def test_fingerprints_are_bounded_and_the_newest_are_kept():
    step = Step(0, detail=Detail())
    marks = [b"#%06d;" % number for number in range(2 * MAX_FINGERPRINTS)]
    assert all(map(step.first_sight, marks))
    assert len(step.detail.fingerprints) <= 8 * MAX_FINGERPRINTS
    assert not step.first_sight(marks[-1])


def test_completing_a_step_changes_nothing_that_it_has():
    own, other = step_with([5]), step_with([9, 9])
    other.add({"humidity": 60}, 0)
    assert own.complete_from(other)
    assert own.means() == {"pm25": 5, "humidity": 60}
    assert not own.complete_from(other)
