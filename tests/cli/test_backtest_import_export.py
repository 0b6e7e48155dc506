import csv
import json
import re
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from edgeagent.readings import format_time
from edgeagent.store.reader import Reader
from edgeagent.store.writer import Writer
from tests.cli.commands import edgeagent
from tests.feeds import air, unbroken

ROWS = air(200)


def written(path, rows, columns=("pm25", "temperature", "humidity"), station=None):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", *columns, *(["station"] if station else [])])
        for when, values in rows:
            writer.writerow([format_time(when), *map(values.get, columns), *([station] if station else [])])
    return path


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def porch(tmp_path):
    return written(tmp_path / "porch.csv", ROWS)


def test_the_forecasts_file_holds_what_the_daemon_would_publish(porch, tmp_path):
    result = edgeagent("backtest", porch, "--forecasts", tmp_path / "out.csv")
    assert "persistence" in result.stdout
    assert "24 h" in result.stdout
    rows, published = table(tmp_path / "out.csv"), unbroken(ROWS)
    assert list(rows[0]) == ["station", "origin", "horizon", "pm25", "low", "high", "risk"]
    assert len(rows) == 24 * len(ROWS)
    for row in rows[:-24]:
        message = published[row["origin"]]
        point = message["forecast"][int(row["horizon"]) - 1]
        assert [float(row[name]) for name in ("low", "pm25", "high")] == [
            point["low"],
            point["pm25"],
            point["high"],
        ]
        assert row["risk"] == str(message["risk"].get(f"within_{row['horizon']}", ""))


def test_persistence_scores_one_against_itself(porch):
    (station,) = json.loads(edgeagent("backtest", porch, "--model", "persistence", "--json").stdout)[
        "stations"
    ]
    assert [row["mae_ratio"] for row in station["horizons"]] == [1] * 24


def test_a_single_reading_has_a_forecast_and_no_score(tmp_path):
    one = written(tmp_path / "one.csv", ROWS[:1])
    assert json.loads(edgeagent("backtest", one, "--json").stdout)["stations"][0]["mae_ratio"] is None
    assert "Too early to tell" in edgeagent("backtest", one, "--report", tmp_path / "report.html").stdout


def test_the_report_scores_the_outlooks_words(porch, tmp_path):
    edgeagent("backtest", porch, "--report", tmp_path / "report.html")
    claims = (tmp_path / "report.html").read_text().partition("Did its words come true?")[2]
    assert re.search(r"peak is in this band<br>.*Persistence: \d+%.*<b>\d+%</b>", claims)


def test_steps_of_a_faulty_sensor_keep_their_rows_and_the_last_good_forecast(tmp_path):
    rows = [
        (when, {"pm25": 999.9} if 50 <= hour < 90 else values) for hour, (when, values) in enumerate(ROWS)
    ]
    edgeagent("backtest", written(tmp_path / "pinned.csv", rows), "--forecasts", tmp_path / "out.csv")
    pm25 = [float(row["pm25"]) for row in table(tmp_path / "out.csv")]
    assert len(pm25) == 24 * len(ROWS)
    assert max(pm25) < 200


def test_a_station_name_stays_text(tmp_path):
    name = '=1+1, "50%" {0}'
    edgeagent(
        "backtest", written(tmp_path / "a.csv", ROWS[:2], station=name), "--forecasts", tmp_path / "b.csv"
    )
    assert {row["station"] for row in table(tmp_path / "b.csv")} == {f"'{name}"}


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["backtest", "{}", "--forecasts", "{}"], 2, "also an input"),
        (["backtest", "{}", "--report", "{}.d/report.html"], 2, "does not exist"),
        (["backtest", "{}", "--report", "{}/report.html"], 2, "does not exist"),
        (["backtest", "{}", "--report", "{}.out", "--forecasts", "{}.out"], 2, "the same file"),
        (["import", "{}", "--station", "", "--state-dir", "{}.d"], 2, "--station is empty"),
        (["backtest", "{}", "--model", "lstm"], 2, "dropout-babls"),
        (["export", "--out", "{}.onnx"], 2, "--station ID, or --from FILE"),
        (["export", "--station", "porch", "--state-dir", "{}.d", "--out", "{}.onnx"], 1, "no state"),
    ],
)
def test_mistakes_are_named(porch, words, status, said):
    result = edgeagent(*(word.format(porch) for word in words))
    assert (result.exit_code, said in result.stderr) == (status, True)
    assert len(table(porch)) == len(ROWS)


@pytest.mark.parametrize("model", ["blend", "scn", "obls"])
def test_an_imported_station_exports_what_the_file_does(porch, tmp_path, model):
    state, stored, direct = tmp_path / "state", tmp_path / "stored.onnx", tmp_path / "direct.onnx"
    edgeagent("import", porch, "--state-dir", state)
    edgeagent("export", "--station", "porch", "--state-dir", state, "--model", model, "--out", stored)
    edgeagent("export", "--from", porch, "--model", model, "--out", direct)
    history = np.array([[list(values.values()) for _, values in air(672)]], np.float32)
    feed = {"history": history, "origin": np.array([0])}
    outputs = [onnxruntime.InferenceSession(path).run(None, feed) for path in (stored, direct)]
    np.testing.assert_array_equal(*outputs)


def test_the_documented_example_reproduces_the_backtests_last_forecast(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gaps = {20, 150, 151, 152, len(ROWS) - 2}
    porch = written(tmp_path / "porch.csv", [row for at, row in enumerate(ROWS) if at not in gaps])
    hours = [{} if at in gaps else values for at, (_, values) in enumerate(ROWS)]
    edgeagent("backtest", porch, "--forecasts", tmp_path / "out.csv")
    edgeagent("export", "--from", porch, "--out", tmp_path / "porch.onnx")
    page, example = (Path(__file__).parents[2] / "docs" / "export.md").read_text(encoding="utf-8"), {}
    exec(re.search("```python(.*?)```", page, re.DOTALL)[1], example)
    pm25 = example["forecast"](tmp_path / "porch.onnx", hours, ROWS[-1][0])
    assert pm25 == pytest.approx([float(row["pm25"]) for row in table(tmp_path / "out.csv")[-24:]], abs=0.02)


def test_imports_in_any_order_add_up_and_change_nothing_stored(porch, tmp_path):
    def imported(*args):
        return edgeagent("import", *args, "--station", "porch", "--state-dir", tmp_path / "state").stdout

    assert "100 hours added" in imported(written(tmp_path / "new.csv", ROWS[100:], ["pm25"]))
    assert "100 hours added, 100 completed" in imported(porch)
    assert "0 hours added, 0 completed, 200 already stored" in imported(
        written(tmp_path / "o.csv", air(200, seed=5))
    )
    with Reader(tmp_path / "state") as store:
        assert [step.means() for step in store.steps("porch")] == [values for _, values in ROWS]
    edgeagent("export", "--station", "porch", "--state-dir", tmp_path / "state", "--out", tmp_path / "a.onnx")
    edgeagent("export", "--from", porch, "--out", tmp_path / "b.onnx")
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()


def test_import_refuses_beside_a_writer_that_takes_no_requests(porch, tmp_path, monkeypatch):
    monkeypatch.setattr("edgeagent.daemon.command_socket.PATIENCE_SECONDS", 0.1)
    with Writer(tmp_path / "state"):
        result = edgeagent("import", porch, "--state-dir", tmp_path / "state")
    assert (result.exit_code, "stop it first" in result.stderr) == (1, True)


def test_a_dead_sensor_does_not_stop_the_backtest_of_the_others(porch, tmp_path):
    rows = [(ROWS[0][0] // 3600 * 3600 + 60 * minute, {"pm25": 999.9}) for minute in range(300)]
    dead = written(tmp_path / "dead.csv", rows, ["pm25"], station="dead")
    good = written(tmp_path / "good.csv", ROWS[:5], station="porch")
    result = edgeagent("backtest", dead, good, "--json")
    assert [station["station"] for station in json.loads(result.stdout)["stations"]] == ["porch"]
    assert "'dead' has no usable PM2.5" in result.stderr
    assert edgeagent("backtest", dead).exit_code == 1


def test_a_station_name_cannot_drive_the_terminal(tmp_path):
    files = [written(tmp_path / f"{n}.csv", ROWS[:2], station=f"a\x1b]0;{n}\x07b") for n in range(2)]
    for words in (["backtest", *files], ["export", *(f"--from={f}" for f in files), "--out", tmp_path / "a"]):
        output = edgeagent(*words).output
        assert "]0;1" in output
        assert "\x1b" not in output


def test_import_refuses_local_times_that_would_land_in_the_future(tmp_path):
    def imported(zone, *words):
        times = (format_time(time.time() + 3600 * hour).replace("Z", zone) for hour in range(-5, 9))
        (tmp_path / "a.csv").write_text("time,pm25\n" + "".join(f"{t},{n}\n" for n, t in enumerate(times)))
        return edgeagent("import", tmp_path / "a.csv", "--state-dir", tmp_path / "state", *words)

    refused = imported("")
    assert (refused.exit_code, "give its --timezone" in refused.stderr) == (2, True)
    assert not (tmp_path / "state").exists()
    mended = imported("", "--timezone", "+08:00")
    assert (mended.exit_code, "future" in mended.stderr) == (0, False)
    zoned = imported("Z", "--state-dir", tmp_path / "other")
    assert (zoned.exit_code, "future" in zoned.stderr) == (0, True)


@pytest.mark.parametrize("line", ['formerly = "porch"', 'devices = ["porch"]'])
def test_import_goes_to_the_station_that_the_config_gives_a_device(tmp_path, line):
    (tmp_path / "config.toml").write_text(f'state_dir = "state"\n[stations.garden]\n{line}')
    edgeagent("import", written(tmp_path / "porch.csv", ROWS[:5]), "--config", tmp_path / "config.toml")
    with Reader(tmp_path / "state") as store:
        assert store.stations() == ["garden"]


def test_import_says_when_it_founds_a_station_beside_others(tmp_path):
    def notices(name):
        return edgeagent("import", written(tmp_path / name, ROWS[:5]), "--state-dir", tmp_path / "s").stderr

    assert "new station" not in notices("porch.csv") + notices("porch.csv")
    assert "history is a new station. To add to one of 'porch'" in notices("history.csv")


def test_export_never_replaces_the_state_and_status_agrees_on_what_the_model_has_learned(porch, tmp_path):
    state = ["--state-dir", tmp_path / "state"]
    edgeagent("import", porch, *state)
    assert edgeagent("export", "--station", "porch", *state, "--out", state[1] / "state.db").exit_code == 2
    edgeagent("export", "--station", "porch", *state, "--out", tmp_path / "a.onnx")
    metadata = onnxruntime.InferenceSession(tmp_path / "a.onnx").get_modelmeta().custom_metadata_map
    (station,) = json.loads(edgeagent("status", "--json", *state).stdout)["stations"]
    assert station["model"] == {"trained_until": metadata["trained_until"]}


@pytest.mark.parametrize(("zone", "status"), [("Z", 0), ("", 2)])
def test_only_times_without_a_zone_are_refused_for_ending_in_the_future(tmp_path, zone, status):
    hours = [format_time(time.time() + 3600 * hour)[:-1] + zone for hour in (-2, -2, -1, 2)]
    path = tmp_path / "porch.csv"
    path.write_text("\n".join(["time,pm25", *(f"{at},{5 + n}" for n, at in enumerate(hours))]))
    result = edgeagent("import", path, "--state-dir", tmp_path / "state")
    assert (result.exit_code, "--timezone" in result.stderr) == (status, True)
