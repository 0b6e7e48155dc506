import math
import random

import numpy as np
import pytest

from edgeagent.errors import UsageError
from edgeagent.sources.weather.issue import BEHIND, WEATHER, make_issue, pack, unpack
from edgeagent.sources.weather.rows import weather_from_columns
from edgeagent.sources.weather.view import HOURS, Viewer

HOUR, STEP = 3600, 492_000
WIND = list(WEATHER).index("wind_speed")


def random_issue(rng, issued):
    hours = STEP + np.arange(rng.integers(1, 190)) + (issued // HOUR - STEP) + rng.integers(-20, 5)
    values = np.array([rng.uniform(lowest, highest, len(hours)) for _, lowest, highest in WEATHER.values()])
    values[rng.random(values.shape) < 0.5] = math.nan
    return make_issue(issued, hours * HOUR, values, "mqtt")


def by_the_rule(issues, origin):
    values = np.full((len(WEATHER), HOURS), np.nan, np.float32)
    for issue in sorted(issues, key=lambda issue: issue.issued):
        for column, step in enumerate(range(origin - BEHIND, origin - BEHIND + HOURS)):
            if issue.issued <= (origin + 1) * HOUR and issue.first <= step < issue.end:
                said = issue.values[:, step - issue.first]
                values[:, column] = np.where(np.isnan(said), values[:, column], said)
    return None if np.isnan(values[:, BEHIND + 1 :]).all() else values


def test_a_view_has_the_newest_values_issued_by_its_close_in_whatever_order_things_happen():
    rng = np.random.default_rng(1)
    issues = [random_issue(rng, STEP * HOUR + 1800 * int(at)) for at in rng.permutation(1200)[:25]]
    known = []

    def between(after, until):
        return sorted((one for one in known if after < one.issued <= until), key=lambda one: one.issued)

    weather, origin, seen = Viewer(between), STEP, 0
    for count, issue in enumerate(issues, 1):
        known.append(issue)
        weather.notice(issue)
        for _ in range(25):
            origin = random.Random(origin + count).choice([*[origin + 1] * 6, origin + 60, STEP + 30 * count])
            view, expected = weather.at(origin), by_the_rule(issues[:count], origin)
            assert (view is None) == (expected is None)
            if view:
                np.testing.assert_array_equal(view.values, expected)
                assert view.issued == max(i.issued for i in issues[:count] if i.issued <= (origin + 1) * HOUR)
                seen += 1
    assert 200 < seen < 625


@pytest.mark.parametrize(("after_close", "counts"), [(0, True), (0.5, False)])
def test_an_issue_counts_until_the_moment_of_the_close(after_close, counts):
    read = weather_from_columns([(STEP + 2) * HOUR], {"rain": [1]}, [(STEP + 1) * HOUR + after_close])
    assert (read.of("a").at(STEP) is not None) == counts


def test_a_stations_own_rows_lie_over_the_shared_ones():
    time = [(STEP + 1) * HOUR, (STEP + 2) * HOUR, (STEP + 1) * HOUR]
    read = weather_from_columns(time, {"wind_speed": [1, 2, 3]}, [STEP * HOUR] * 3, ["", "", "porch"])
    assert read.of("porch").at(STEP).values[WIND, BEHIND + 1 : BEHIND + 3].tolist() == [3, 2]
    assert read.of("shed").at(STEP).values[WIND, BEHIND + 1 : BEHIND + 3].tolist() == [1, 2]


def test_hindsight_is_known_from_every_origin_and_says_so():
    read = weather_from_columns((STEP + np.arange(300)) * HOUR, {"wind_speed": np.arange(300) / 4})
    assert read.hindsight
    for origin in range(30, 60):
        seen = read.of("a").at(STEP + origin).values[WIND]
        assert (seen * 4).tolist() == list(range(origin - BEHIND, origin - BEHIND + HOURS))


def test_columns_of_no_use_are_refused():
    with pytest.raises(UsageError, match="wind_speed"):
        weather_from_columns([STEP * HOUR], {"wind_speed": [-3], "ozone": [3]})


def test_packing_loses_nothing_and_damage_shows():
    rng = np.random.default_rng(2)
    for _ in range(20):
        issue = random_issue(rng, STEP * HOUR)
        back = unpack(pack(issue))
        assert (back.issued, back.first, back.source) == (issue.issued, issue.first, issue.source)
        np.testing.assert_array_equal(back.values, issue.values)
    assert unpack(pack(issue)[:-5]) is None
