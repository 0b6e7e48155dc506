from edgeagent.readings import Reading
from edgeagent.station.series.agreement import MAX_DEVICES
from edgeagent.station.series.state import TimelineState
from edgeagent.station.series.timeline import Timeline
from edgeagent.words import problems
from tests.feeds import START


def fed(values):
    """The state after these (device, PM2.5), a minute apart."""
    timeline = Timeline(TimelineState(), lambda pm25, humidity: pm25)
    timeline.begin(START // 3600)
    for minute, (device, pm25) in enumerate(values):
        time = START + 60 * minute
        timeline.add(Reading(device, time, {"pm25": pm25}), time, time)
    return timeline.state


def test_two_devices_that_disagree_are_named_until_they_agree_or_one_goes():
    apart = [("left", 20), ("right", 200)] * 3
    assert "left reads about 20 and right reads about 200 µg/m³" in problems.line(
        fed(apart).devices.problem()
    )
    assert fed(apart).disputed
    assert not fed(apart + [("left", 20), ("right", 22)] * 30).disputed
    assert not fed(apart + [("left", 20)] * 361).devices.shares


def test_clean_air_a_spike_and_a_replacement_are_no_disagreement():
    assert not fed([("left", 1), ("right", 4)] * 9).disputed
    assert not fed([("left", 20), ("right", 24)] * 30 + [("left", 300)]).disputed
    assert not fed([("old", 200)] * 9 + [("new", 20)] * 9).disputed


def test_the_devices_are_limited():
    assert len(fed([(f"d{number}", 9) for number in range(30)]).devices.shares) == MAX_DEVICES
