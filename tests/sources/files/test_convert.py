import csv
import io
import json
import os
import statistics
import subprocess
import sys

import pytest
from click.testing import CliRunner

from edgeagent.cli import main


def convert(*arguments):
    return CliRunner().invoke(main, ["convert", *map(str, arguments)], catch_exceptions=False)


def test_real_exports(shared, tmp_path):
    folder = shared / "data/exports"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        output = convert(folder / name, *expected.pop("options")).stdout
        rows = [row for row in csv.DictReader(io.StringIO(output)) if row["pm25"]]
        mean = round(statistics.fmean(float(row["pm25"]) for row in rows), 2)
        assert {"pm25_readings": len(rows), "first": rows[0]["time"], "mean_pm25": mean} == expected, name
        (tmp_path / "again.csv").write_text(output, encoding="utf-8")
        assert convert(tmp_path / "again.csv").stdout == output


def test_every_option(tmp_path):
    path = tmp_path / "air.csv"
    path.write_text(
        "Wann;Wo;Staub;temp\n1/2/25 11:00;Tür;1,234;41\n1/2/25 10:00;Zaun;7;50\n", encoding="cp1252"
    )
    result = convert(
        *(path, "--timezone", "+01:00", "--date-order", "dmy", "--decimal", "comma", "--encoding", "cp1252"),
        *(
            "--column",
            "time=Wann",
            "--column",
            "station=Wo",
            "--column",
            "pm25=Staub",
            "--unit",
            "temperature=F",
        ),
    )
    assert result.stdout == (
        "time,station,pm25,temperature\n2025-02-01T09:00:00Z,Zaun,7,10\n2025-02-01T10:00:00Z,Tür,1.234,5\n"
    )
    assert "air.csv: pm25 from 'Staub'; temperature from 'temp'" in result.stderr


@pytest.mark.parametrize(
    "option",
    [
        *(
            "--timezone=Mars/Olympus",
            "--timezone=../x",
            "--timezone=Europe",
            "--timezone=",
            "--encoding=rot13",
        ),
        *("--column=dust=x", "--column=pm25", "--unit=pm25=ppm"),
    ],
)
def test_bad_options(option):
    result = convert("air.csv", option)
    assert result.exit_code == 2
    assert option.partition("=")[0] in result.stderr


def test_files_that_cannot_be_opened(tmp_path):
    for path, cause in ((tmp_path / "gone.csv", "No such file"), (tmp_path, "Is a directory")):
        result = convert(path)
        assert (result.exit_code, result.stdout) == (1, "")
        assert f"{path}: {cause}" in result.stderr


def test_a_pipe_under_an_ascii_locale():
    text = "time,station,pm25\n2025-03-14T10:00:00Z,Café,1\n".encode()
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "edgeagent", "convert", "/dev/stdin"]
    assert subprocess.run(command, input=text, capture_output=True, env=os.environ | locale).stdout == text
