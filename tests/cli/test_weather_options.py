import json

import onnxruntime
import pytest
from click.testing import CliRunner

from edgeagent.cli import main
from tests.weather_feeds import forecast_table, readings_table, town, write_csv


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = forecast_table(100)
    write_csv(tmp_path / "air.csv", readings_table(town(100)))
    write_csv(tmp_path / "weather.csv", table)
    write_csv(tmp_path / "hindsight.csv", {name: table[name] for name in ("time", "wind_speed")})
    write_csv(tmp_path / "other.csv", table | {"station": ["shed"] * len(table["time"])})
    return lambda line: CliRunner().invoke(main, line.split())


def test_a_backtest_gives_the_error_with_and_without_the_weather(run, tmp_path):
    (plain,) = json.loads(run("backtest air.csv --json").stdout)["stations"]
    result = run(
        "backtest air.csv --weather weather.csv --horizons 48 --json --report r.html --forecasts f.csv"
    )
    (aided,) = json.loads(result.stdout)["stations"]
    assert (len(plain["horizons"]), plain["weather"], plain["second_day"]) == (24, None, None)
    assert len(aided["horizons"]) == 48
    assert aided["weather"]["mae_ratio_without_weather"] == plain["mae_ratio"] != aided["mae_ratio"]
    assert aided["episodes"]["episodes"] == plain["episodes"]["episodes"]
    assert len((tmp_path / "f.csv").read_text().splitlines()) == 1 + 100 * 48
    assert "blend without weather" in (tmp_path / "r.html").read_text()
    assert "flatter" not in result.output


def test_hindsight_and_weather_that_is_not_used_are_named(run):
    assert "these figures flatter" in run("backtest air.csv --weather hindsight.csv").stdout
    assert "No weather was used for air" in run("backtest air.csv --weather other.csv").stderr


def test_an_export_has_the_weather_as_an_input_only_on_request(run):
    for flag, inputs in (("", 2), ("--weather-inputs", 3)):
        result = run(f"export --from air.csv --weather weather.csv --horizons 48 --out a.onnx {flag}")
        session = onnxruntime.InferenceSession("a.onnx")
        assert (len(session.get_inputs()), session.get_outputs()[0].shape[1]) == (inputs, 48)
        assert ("add --weather-inputs" in result.stderr) == (not flag)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("backtest air.csv --horizons 36", "not one of"),
        ("backtest air.csv --weather weather.csv --forecasts weather.csv", "weather.csv"),
        ("export --station air --weather weather.csv --out a.onnx", "goes with --from"),
        ("export --from air.csv --weather-inputs --model persistence --out a.onnx", "takes no weather"),
    ],
)
def test_a_mistake_is_named(run, line, cause):
    result = run(line)
    assert result.exit_code in (1, 2)
    assert cause in result.stderr
