import csv
import re
import shlex
import time

from edgeagent.forecast.settings import Settings
from edgeagent.readings import format_time
from edgeagent.steps import Step
from edgeagent.store.copies import KEPT_REPAIRS, keep_replaced
from edgeagent.store.writer import Writer
from tests.cli.commands import edgeagent
from tests.zones import local_zone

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


def test_history_and_import_correct_once_however_often_they_are_repeated(tmp_path):
    config, file = tmp_path / "config.toml", tmp_path / "porch.csv"
    config.write_text("epa_correction = true")
    file.write_text("time,pm25,humidity\n2026-01-01T00:00:00Z,20,60\n")
    for state in "abc":
        flags = ("--config", config, "--state-dir", tmp_path / state)
        edgeagent("import", file, *flags)
        file.write_text(edgeagent("history", "porch", *flags).stdout)
        (row,) = csv.DictReader(file.read_text().splitlines())
        assert (round(float(row["pm25"]), 2), float(row["pm25_raw"])) == (11.06, 20)


def test_rows_from_the_future_are_not_imported(tmp_path):
    hour, file = time.time() // 3600 * 3600, tmp_path / "porch.csv"
    rows = [f"{format_time(hour + 3600 * h)},{9 if h < 0 else ''},3" for h in (-2, -1, *range(2, 26))]
    file.write_text("\n".join(["time,pm25,wind_speed", *rows]))
    assert "left out 24 rows" in edgeagent("import", file, "--state-dir", tmp_path).stderr
    assert len(edgeagent("history", "porch", "--state-dir", tmp_path).stdout.splitlines()) == 3


def imported(tmp_path, *lines, flags=()):
    (tmp_path / "porch.csv").write_text("\n".join(lines))
    return edgeagent("import", tmp_path / "porch.csv", "--state-dir", tmp_path / "state", *flags)


def shown(tmp_path, *words, env=None):
    return edgeagent("history", *words, "--state-dir", tmp_path / "state", env=env)


def test_spans_days_and_all_stations(tmp_path):
    rows = [f"{format_time((FIRST + n) * 3600)},{id},{n}" for n in range(48) for id in "ab"]
    imported(tmp_path, "time,station,pm25", *rows)
    span = "--from", "2026-03-04T11:00:00Z", "--to", "2026-03-04T13:00:00+01:00"
    assert shown(tmp_path, "--all", *span).stdout.splitlines()[1:] == rows[2:4]
    with local_zone("Europe/Berlin"):
        day = shown(tmp_path, "b", "--daily", "--from", "2026-03-05", "--to", "2026-03-05")
    assert day.stdout == "time,station,pm25,hours\n2026-03-05T00:00:00+01:00,b,24.5,24\n"
    for words in (
        (),
        ("a", "--all"),
        ("a", "--from", "March"),
        ("a", "--from", "2026-03-06", "--to", "2026-03-05"),
    ):
        assert shown(tmp_path, *words).exit_code == 2


def test_raw_marks_the_hours_of_which_only_a_corrected_value_is_known(tmp_path):
    (tmp_path / "config.toml").write_text("[stations.porch]\nscale = 2")
    rows = "2026-03-04T10:00:00Z,porch,7,", "2026-03-04T11:00:00Z,porch,8,8"
    imported(tmp_path, "time,station,pm25,pm25_raw", *rows, flags=("--config", tmp_path / "config.toml"))
    assert shown(tmp_path, "porch", "--raw").stdout.splitlines()[1:] == list(rows)
    assert shown(tmp_path, "porch").stdout.splitlines()[1:] == [rows[0], "2026-03-04T11:00:00Z,porch,16,8"]


def test_replace_takes_only_what_differs_and_can_be_undone(tmp_path):
    times = [format_time((FIRST + n) * 3600) for n in range(3)]
    imported(
        tmp_path,
        "time,pm25,humidity",
        *(f"{at},{pm25},50" for at, pm25 in zip(times, (5, 900, 7), strict=True)),
    )
    before, repair = shown(tmp_path, "porch").stdout, ("time,pm25", f"{times[0]},5", f"{times[1]},6")
    assert "1 stored hours differ" in imported(tmp_path, *repair).stderr
    assert shown(tmp_path, "porch").stdout == before

    said = imported(tmp_path, *repair, flags=["--replace"]).stdout
    assert "1 replaced, 1 already stored" in said
    assert shown(tmp_path, "porch").stdout == before.replace("900", "6")
    assert "0 replaced" in imported(tmp_path, *repair, flags=["--replace"]).stdout
    assert edgeagent(*shlex.split(re.search("back: edgeagent (.*)", said)[1])).exit_code == 0
    assert shown(tmp_path, "porch").stdout == before


def test_only_the_latest_ways_back_are_kept(tmp_path):
    for _ in range(KEPT_REPAIRS + 2):
        last = keep_replaced(tmp_path, "porch", [Step(FIRST, {"pm25": 5.0}, {"pm25": 1})])
    assert (len(list(tmp_path.iterdir())), last.name) == (
        KEPT_REPAIRS,
        f"porch.replaced-{KEPT_REPAIRS + 2}.csv",
    )
