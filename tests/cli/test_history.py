from edgeagent.forecast.settings import Settings
from edgeagent.series.step import Step
from edgeagent.store.writer import Writer
from tests.cli.commands import edgeagent

FIRST = 492_394  # 2026-03-04T10:00:00Z

CSV = """time,station,pm25,humidity,wind_direction
2026-03-04T10:00:00Z,porch,15,70,0
2026-03-04T12:00:00Z,porch,,80,
2026-03-04T14:00:00Z,porch,0.25,,
"""


def fill(folder, **settings):
    steps = [Step(FIRST), Step(FIRST + 2, faulty=True), Step(FIRST + 3, faulty=True), Step(FIRST + 4)]
    steps[0].add({"pm25": 10, "humidity": 70, "wind_direction": 350}, 0)
    steps[0].add({"pm25": 20, "wind_direction": 10}, 30)
    steps[1].add({"pm25": 999.9, "humidity": 80}, 0)
    steps[2].add({"pm25": 999.9}, 0)
    steps[3].add({"pm25": 0.25}, 0)
    store = Writer(folder)
    store.put_station("porch", Settings(**settings))
    store.put_steps("porch", steps)
    store.commit()
    return store


def test_it_prints_hourly_means_beside_a_writer_and_leaves_out_faults(tmp_path):
    with fill(tmp_path):
        result = edgeagent("history", "porch", "--state-dir", tmp_path)
    assert result.stdout == CSV
    assert "2 hours" in result.stderr


def test_import_reads_it_back(tmp_path):
    (tmp_path / "saved.csv").write_text(CSV)
    assert edgeagent("import", tmp_path / "saved.csv", "--state-dir", tmp_path / "new").exit_code == 0
    assert edgeagent("history", "porch", "--state-dir", tmp_path / "new").stdout == CSV


def test_it_warns_against_correcting_twice(tmp_path):
    fill(tmp_path, epa_correction=True).close()
    assert "EPA-corrected" in edgeagent("history", "porch", "--state-dir", tmp_path).stderr


def test_an_unknown_station_names_those_there_are(tmp_path):
    fill(tmp_path).close()
    result = edgeagent("history", "proch", "--state-dir", tmp_path)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "it has porch" in result.stderr
