from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edgeagent.words.charts import band, ceiling, draw, line, time_ticks
from tests.zones import local_zone

NAN = float("nan")


def paths(*shapes):
    chart = draw("", shapes, x=(0, 10), x_ticks=lambda _: {}, top=100)
    return [path for _, path in chart.paths]


def test_a_line_bridges_a_short_gap_and_breaks_at_a_long_one():
    values = [0, NAN, 50, NAN, NAN, NAN, NAN, 100]
    assert paths(line("", "", range(8), values)) == ["M0,1000 200,500h0M700,0h0"]


def test_a_band_runs_out_along_its_top_and_back_along_its_bottom():
    assert paths(band("", "", (0, 10), (10, 20), (30, 40))) == ["M0,700 1000,600 1000,800 0,900h0"]


def test_a_shape_without_values_is_left_out():
    assert paths(line("", "", (0, 1), (NAN, NAN))) == []


def test_the_axis_holds_every_value_and_ends_on_a_label():
    for highest in 10 ** np.random.default_rng(0).uniform(-1, 4, 300):
        top = ceiling([NAN, highest], [], least=0.05)
        labels = draw("", [], x=(0, 1), x_ticks=lambda _: {}, top=top).y_labels
        assert highest <= top < 1.5 * highest
        assert min(labels) == 0
        assert 4 <= len(labels) <= 7


@pytest.mark.parametrize("most", [5, 12])
def test_any_span_gets_labels_that_fit(most):
    rng = np.random.default_rng(0)
    for hours, start in zip(10 ** rng.uniform(0.7, 5.5, 300), rng.uniform(1e9, 2e9, 300), strict=True):
        assert 1 <= len(time_ticks(start, start + hours * 3600)(most)) <= most + 1


@pytest.mark.parametrize("name", ["Europe/Berlin", "Asia/Kolkata"])
def test_days_start_at_the_zone_s_midnight_also_when_clocks_change(name):
    zone = ZoneInfo(name)
    midnights = [datetime(2026, 3, day, tzinfo=zone).timestamp() for day in (28, 29, 30)]
    with local_zone(name):
        labels = time_ticks(midnights[0], midnights[-1])(3)
    assert labels == dict(zip(midnights, ("Sat 28", "Sun 29", "Mon 30"), strict=True))


def test_a_long_chart_names_each_year_once():
    start, end = (datetime(year, 10, 20, tzinfo=UTC).timestamp() for year in (2025, 2026))
    with local_zone("UTC"):
        assert list(time_ticks(start, end)(12).values())[:4] == ["Nov\n2025", "Dec", "Jan\n2026", "Feb"]
