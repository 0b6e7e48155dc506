"""Every block of every page, in the order in which a reader would try them."""

import json
import re
import shutil
from pathlib import Path

import openpyxl
import pytest
import yaml

from edgeagent.config.loading import load_config
from edgeagent.sources.sensors.decoder import Decoder
from edgeagent.sources.weather.message import read_message
from tests.cli.commands import edgeagent
from tests.feeds import HOUR, air, seconds
from tests.manual.pages import PAGES, ROOT, blocks, spans
from tests.manual.terminal import Terminal, check
from tests.mosquitto import Client, Daemon, Mosquitto
from tests.weather_feeds import write_csv

TESTED_ELSEWHERE = {"pycon": ("python.md", "models.md"), "conf": ("fleets.md", "sensors.md", "operations.md")}
START = seconds("2026-03-03T00:00:00Z")


def history(path, station, seed=0):
    rows = [(at, values) for at, values in air(60, seed=seed, start=START) if (at - START) // HOUR % 17 != 9]
    table = {"time": [at for at, _ in rows], "station": [station] * len(rows)}
    return write_csv(path, table | {name: [values[name] for _, values in rows] for name in rows[0][1]})


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The files that the manual takes its reader to have. Each series has gaps."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "history").mkdir()
    for seed, station in enumerate(("gate", "gym", "nowak")):
        history(folder / "history" / f"{station}.csv", station, seed)
    hours = range(START, START + 96 * HOUR, HOUR)
    write_csv(folder / "forecasts.csv", {"issued": [START] * 96, "time": hours, "wind_speed": [3.0] * 96})
    files = history(folder / "history.csv", "porch"), history(folder / "monitor.csv", "monitor", 1)
    assert edgeagent("import", *files, "--state-dir", folder / "state").exit_code == 0
    book = openpyxl.Workbook()
    for line in files[0].read_text().splitlines():
        book.active.append(line.split(","))
    book.save(folder / "export.xlsx")
    return folder


def lines(text):
    return text.replace("\\\n", " ").splitlines()


def follow_session(text, terminal):
    """A `cat` shows a file that the reader has, and so makes it."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        if command.startswith("cat "):
            Path(command.removeprefix("cat ")).write_text(shown, encoding="utf-8")
        assert terminal.type(command) == shown


def read_json(text):
    if "issued" in json.loads(text):
        assert not read_message(text.encode(), None).flaws
    else:
        assert Decoder().decode("sensors/porch/air", text.encode()).readings


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_work(page, home, broker, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(home, tmp_path / "home"))
    terminal = Terminal(broker)
    for kind, text in blocks(page):
        match kind:
            case "sh":
                for line in lines(text):
                    terminal.type(line)
            case "console":
                follow_session(text, terminal)
            case "toml":
                Path("config.toml").write_text(text, encoding="utf-8")
                load_config(Path("config.toml"))
            case "csv":
                Path("places.csv").write_text(text, encoding="utf-8")
            case "python":
                exec(text, {})
            case "json":
                read_json(text)
            case "yaml":
                assert isinstance(yaml.safe_load(text), dict)
            case _:
                assert kind == "text" or page.name in TESTED_ELSEWHERE[kind]


def test_the_access_rules_let_the_agent_work(tmp_path):
    rules = tmp_path / "acl"
    rules.write_text("topic readwrite #\n" + dict(blocks(ROOT / "docs/operations.md"))["conf"])
    with (
        Mosquitto(tmp_path, f"acl_file {rules}") as broker,
        Client(broker, "#") as anonymous,
        Daemon(tmp_path / "agent", broker, "--username", "edgeagent"),
    ):
        anonymous.publish("sensors/porch/air", {"pm25": 12})
        assert anonymous.wait_json("edgeagent/porch/forecast")["current"] == 12
        assert anonymous.wait_json("homeassistant/device/#")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_prose_exist(page):
    for span in spans(page):
        if re.match(r"(edgeagent|make|python -m|docker|journalctl|mosquitto_sub) ", span):
            check(span)


@pytest.mark.parametrize(
    "line",
    ["edgeagent statue", "sudo edgeagent service install --force", "make nothing", "sudo rm --nicely a"],
)
def test_a_wrong_command_is_caught_without_running_it(line):
    with pytest.raises(AssertionError):
        check(line)
