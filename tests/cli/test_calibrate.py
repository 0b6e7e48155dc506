import csv
import json
import random

import pytest

from edgeagent.ids import shard_of
from edgeagent.readings import format_time
from tests.cli.commands import edgeagent
from tests.feeds import air, plain
from tests.mosquitto import Client, Daemon

ROWS = air(120)
SENSOR = [(at, values | {"pm25": round(2 * values["pm25"] + 3, 1)}) for at, values in ROWS]
MONITOR = [(at, {"pm25": values["pm25"]}) for at, values in ROWS]
CONFIG = '[stations.porch]\nreference = "monitor"\n'


def beside(path, sensor=SENSOR, header="time,pm25,humidity,reference"):
    pairs = zip(sensor, ROWS, strict=False)
    rows = (
        f"{format_time(at)},{own['pm25']},{own['humidity']},{true['pm25']}" for (at, own), (_, true) in pairs
    )
    path.write_text("\n".join([header, *rows]))
    return path


def alone(path, rows):
    lines = (f"{format_time(at)},{values['pm25']},{values.get('humidity', '')}" for at, values in rows)
    path.write_text("\n".join(["time,pm25,humidity", *lines]))
    return path


def column(text, name="pm25"):
    return [float(row[name]) for row in csv.DictReader(text.splitlines())]


@pytest.fixture
def expected(tmp_path):
    edgeagent("calibrate", beside(tmp_path / "pair.csv"), "--out", tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_text()
    assert text.startswith("time,raw,pm25,reference\n2026-01-01T00:00:00Z,")
    assert column(text, "raw") == [values["pm25"] for _, values in SENSOR]
    return column(text)


def test_it_gives_the_figures_before_and_after(tmp_path):
    file = beside(tmp_path / "pair.csv", header="time,PM2.5,humidity,BAM PM2.5")
    shown = json.loads(edgeagent("calibrate", file, "--column", "reference=BAM PM2.5", "--json").stdout)
    assert (shown["before"]["slope"], shown["before"]["intercept"], shown["helps"]) == (2, 3, True)
    assert shown["after"]["rmse"] < 0.1 * shown["before"]["rmse"]
    assert "--column reference" in edgeagent("calibrate", file).stderr


@pytest.mark.parametrize(
    ("misread", "why"),
    [
        (lambda pm25, rng: pm25 + rng.gauss(0, 0.5), "Leave this"),
        (lambda _, rng: rng.uniform(40, 90), "hardly"),
    ],
)
def test_it_says_when_it_does_not_help(tmp_path, misread, why):
    rng = random.Random(0)
    sensor = [(at, values | {"pm25": misread(values["pm25"], rng)}) for at, values in ROWS]
    verdict = edgeagent("calibrate", beside(tmp_path / "pair.csv", sensor)).stdout
    assert "does not help" in verdict
    assert why in verdict


def test_too_few_hours_are_named(tmp_path):
    result = edgeagent("calibrate", beside(tmp_path / "pair.csv", SENSOR[:40]))
    assert (result.exit_code, "must share at least" in result.stderr) == (1, True)


def test_the_daemon_calibrates_as_the_command_does_against_another_shard(tmp_path, broker, expected):
    name = next(n for n in ("monitor", "m1", "m2", "m3") if shard_of(n, 2) != shard_of("porch", 2))
    flags = "--clock", "replay", "--shard", f"{shard_of('porch', 2)}/2"
    messages = [m for both in zip(plain(SENSOR), plain(MONITOR, name), strict=True) for m in both]
    config = CONFIG.replace("monitor", name)
    with Daemon(tmp_path, broker, *flags, config=config) as daemon, Client(broker) as client:
        for part, origin in ((messages[:140], 68), (messages[140:], 118)):
            client.publish_all(part)
            wanted = format_time(ROWS[origin][0])
            last = client.wait_json("edgeagent/porch/forecast", lambda one, at=wanted: one["origin"] == at)
            assert last["current"] == pytest.approx(expected[origin], abs=0.01)
            daemon.stop()
            if origin == 68:
                daemon.start()
    shown = edgeagent("history", "porch", "--state-dir", daemon.state).stdout
    assert column(shown) == pytest.approx(expected)
    assert f"calibrated against {name}" in edgeagent("status", "porch", "--state-dir", daemon.state).stdout


def test_a_backtest_calibrates_alike(tmp_path):
    files = alone(tmp_path / "porch.csv", SENSOR), alone(tmp_path / "monitor.csv", MONITOR)
    (tmp_path / "config.toml").write_text(CONFIG)
    flags = "--config", tmp_path / "config.toml", "--model", "persistence", "--forecasts", tmp_path / "f.csv"
    edgeagent("backtest", *files, *flags)
    edgeagent("calibrate", *files, "--reference", "monitor", "--out", tmp_path / "out.csv")
    rows = csv.DictReader((tmp_path / "f.csv").read_text().splitlines())
    repeated = [float(row["pm25"]) for row in rows if (row["station"], row["horizon"]) == ("porch", "1")]
    assert repeated == pytest.approx(column((tmp_path / "out.csv").read_text()), abs=0.02)


def test_imports_in_any_order_calibrate_once_and_outlast_the_reference(tmp_path, expected):
    (tmp_path / "config.toml").write_text(CONFIG)
    files = [alone(tmp_path / "porch.csv", SENSOR), alone(tmp_path / "monitor.csv", MONITOR)]
    for state, imports in enumerate((files, files[::-1], [tmp_path / "all.csv"])):
        flags = "--config", tmp_path / "config.toml", "--state-dir", tmp_path / str(state)
        for file in imports:
            assert edgeagent("import", file, *flags).exit_code == 0
        (tmp_path / "all.csv").write_text(edgeagent("history", "--all", *flags).stdout)
        assert edgeagent("remove", "monitor", "-y", *flags).exit_code == 0
        assert column(edgeagent("history", "porch", *flags).stdout) == pytest.approx(expected)
        assert column(edgeagent("history", "porch", "--raw", *flags).stdout) == [v["pm25"] for _, v in SENSOR]
    assert "Calibration helps" in edgeagent("calibrate", *files, "--reference", "monitor").stdout


def test_naming_a_reference_calibrates_the_stored_history(tmp_path, broker, expected):
    files = alone(tmp_path / "porch.csv", SENSOR), alone(tmp_path / "monitor.csv", MONITOR)
    edgeagent("import", *files, "--state-dir", tmp_path / "state")
    with Daemon(tmp_path, broker, "--clock", "replay", config=CONFIG) as daemon, Client(broker) as client:
        assert client.wait_json("edgeagent/porch/forecast")["current"] == pytest.approx(
            expected[-1], abs=0.01
        )
        assert column(edgeagent("history", "porch", "--state-dir", daemon.state).stdout) == pytest.approx(
            expected
        )


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (CONFIG + "scale = 2", "either learned or fixed"),
        (CONFIG + '[stations.monitor]\nreference = "porch"', "against itself"),
        (CONFIG + '[stations.town]\ndevices = ["monitor"]', "name that"),
        ("[stations.porch]\nscale = 0", "at least 0.01"),
    ],
)
def test_a_config_that_cannot_work_is_refused(tmp_path, config, cause):
    (tmp_path / "config.toml").write_text(config)
    result = edgeagent("status", "--config", tmp_path / "config.toml", "--state-dir", tmp_path)
    assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize("factor", [0.001, 0.1, 60])
def test_a_reference_in_another_unit_does_not_help(tmp_path, factor):
    rows = (f"{format_time(at)},{values['pm25']},{factor * values['pm25']:.6f}" for at, values in ROWS)
    (tmp_path / "pair.csv").write_text("\n".join(["time,pm25,reference", *rows]))
    outcome = json.loads(edgeagent("calibrate", tmp_path / "pair.csv", "--json").stdout)
    assert (outcome["helps"], "another unit" in outcome["verdict"]) == (False, True)


def test_a_reference_in_a_file_of_its_own_is_not_mistaken_for_the_sensor(tmp_path):
    together = beside(tmp_path / "pair.csv")
    rows = [line.split(",") for line in together.read_text().splitlines()]
    (tmp_path / "a.csv").write_text("".join(f"{','.join(row[:3])}\n" for row in rows))
    (tmp_path / "b.csv").write_text("Monitor, March\n" + "".join(f"{row[0]},{row[3]}\n" for row in rows))
    apart = edgeagent("calibrate", tmp_path / "a.csv", tmp_path / "b.csv", "--json")
    assert json.loads(apart.stdout) == json.loads(edgeagent("calibrate", together, "--json").stdout)
