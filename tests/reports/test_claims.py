"""The referee, on forecasts that are made to be right or wrong."""

import pytest

from edgeagent.advice.outlook import Wishes
from edgeagent.reports.claims import Referee
from tests.homes import forecast


def judged(first, later):
    """One forecast, and then the PM2.5 of each hour that followed. None is a gap."""
    referee = Referee(Wishes())
    referee.see(forecast(**first))
    for hour, pm25 in enumerate(later, 1):
        if pm25 is not None:
            referee.see(forecast(current=pm25, medians=[pm25] * 24, hour=hour))
    return referee.finish().tallies


FALL = {"current": 200, "medians": [200, 200, 60, *[200] * 21]}
RISE = {"current": 60, "medians": [60, 60, 200, 200, *[60] * 20]}


@pytest.mark.parametrize(
    ("first", "later", "claim", "made", "true"),
    [
        (FALL, [200, 200, 70, 200], "better", 1, 1),
        (FALL, [70, 70, 200, 70], "better", 1, 0),
        (FALL, [70, 70, None, 70], "better", 0, 0),
        (RISE, [60, 60, 60, 130, 60], "worse", 1, 1),
        (RISE, [130, 130, 60, 125, 130], "worse", 1, 0),
    ],
)
def test_a_claim_is_judged_by_its_own_hours_alone(first, later, claim, made, true):
    tally = judged(first, later)[claim]
    assert (tally.made, tally.true) == (made, true)
