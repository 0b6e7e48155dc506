"""One quick check on real data, and the benchmark's own tools. `make benchmark` has the whole suite."""

import json
import math

import numpy as np
import pytest

from benchmarks.scoring import Forecasts, Hourly, sampled_origins, score
from benchmarks.simulated_weather import simulate
from benchmarks.suite import histories, readings_of, scored
from edgeagent.readings import Reading, format_time
from edgeagent.sources.weather.issue import WEATHER
from tests.feeds import air


def test_real_air_indoors_and_in_wildfire_smoke(shared):
    names = ("seattle-indoor", "seattle-outdoor")
    scores = scored({name: readings_of(shared / "data" / "suite" / f"{name}.csv") for name in names})
    chronos = json.loads((shared / "data" / "peers.json").read_text())["chronos-2-covariates"]
    assert scores["seattle-indoor"]["steady"] < 0.71
    assert scores["seattle-outdoor"]["steady"] < 0.93
    assert all(0.77 < scores[name]["coverage"] < 0.83 for name in names)
    assert sum(scores[name]["quantile"] - chronos[name]["quantile"] for name in names) < 0


@pytest.fixture(scope="module")
def site():
    return Hourly.of(Reading("porch", *row) for at, row in enumerate(air(1500)) if at % 50 != 7)


def test_the_truth_scores_0_and_persistence_or_silence_1(site):
    origins = sampled_origins(site.pm25)
    truth = site.pm25[origins[:, None] + np.arange(1, 25), None].repeat(3, axis=2)
    perfect = score(site, Forecasts(origins, truth))
    assert (perfect["sampled"], perfect["quantile"], perfect["coverage"], perfect["cold"]) == (0, 0, 1, 1)
    held = score(site, Forecasts(origins, np.broadcast_to(site.pm25[origins, None, None], truth.shape)))
    assert [held["steady"], held["sampled"], held["quantile"]] == pytest.approx([1, 1, 1])
    assert math.isnan(held["onset"])


def test_simulated_weather_is_as_wrong_as_asked(site):
    def miss(error):
        issue, row = simulate(site, error)[20], list(WEATHER).index("temperature")
        observed = site.columns["temperature"][issue.first - site.first : issue.end - site.first]
        return np.nanmean(np.abs(issue.values[row] - observed))

    assert miss(0) < 0.001
    assert 0.5 < miss(1) < 4 < miss(10)


def test_a_folder_may_hold_files_folders_and_other_things(tmp_path, capsys):
    lines = [f"{format_time(at)},{values['pm25']}\n" for at, values in air(1000)]
    (tmp_path / "garden").mkdir()
    parts = {"porch.csv": lines, "brief.csv": lines[:99]}
    parts |= {"garden/2026-01-01.csv": lines[:500], "garden/2026-01-21.csv": lines[500:]}
    for name, part in parts.items():
        (tmp_path / name).write_text("time,pm25\n" + "".join(part))
    (tmp_path / "README.md").write_text("Our sensors\n")
    assert {name: len(own) for name, own in histories(tmp_path).items()} == {"garden": 1000, "porch": 1000}
    assert capsys.readouterr().err.count("left out") == 2
