import os
import re
from pathlib import Path

import pytest

from edgeagent.config import locations
from edgeagent.config.loading import load_config
from edgeagent.config.schema import Broker, Limits, parse_address
from edgeagent.daemon.broker import login
from edgeagent.errors import UsageError


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("EDGEAGENT_", "XDG_")) or name.endswith("_DIRECTORY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(locations, "SERVICE_CONFIG", tmp_path / "etc/config.toml")
    monkeypatch.setattr(locations, "SERVICE_STATE", tmp_path / "var")


@pytest.fixture
def load(tmp_path):
    def load(text, **flags):
        (tmp_path / "config.toml").write_text(text)
        return load_config(tmp_path / "config.toml", **flags)

    return load


def test_a_flag_beats_a_variable_beats_the_file(load, monkeypatch):
    text = 'prefix = "file"\n[limits]\nstations = 5\nnesting = 9'
    assert load("").prefix == "edgeagent"
    assert load(text).prefix == "file"
    monkeypatch.setenv("EDGEAGENT_PREFIX", "variable")
    monkeypatch.setenv("EDGEAGENT_LIMITS_STATIONS", "7")
    monkeypatch.setenv("EDGEAGENT_TOPICS", "a/#,b c/+")
    config = load(text, prefix=None, topics=())
    assert (config.prefix, config.topics) == ("variable", ("a/#", "b c/+"))
    assert config.limits == Limits(stations=7, nesting=9)
    assert load(text, prefix="flag").prefix == "flag"


def test_without_flags_the_services_places_win_where_they_exist(tmp_path):
    assert load_config().state_dir == tmp_path / "home/.local/state/edgeagent"
    (tmp_path / "var").mkdir()
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/config.toml").write_text("threshold = 15")
    assert (load_config().state_dir, load_config().threshold) == (tmp_path / "var", 15)


def test_a_path_in_the_file_is_relative_to_the_file(load, tmp_path):
    assert load('state_dir = "here"').state_dir == tmp_path / "here"
    assert load("", state_dir=Path("here")).state_dir == Path.cwd() / "here"


def test_a_file_from_notepad_reads_the_same(load):
    assert load("\ufeffthreshold = 12\r\n").threshold == 12


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('brokr = "x"', "brokr: unknown key; did you mean broker?"),
        ('[model]\nclock = "live"', "model.clock: unknown key; move it to the top"),
        ('clock = "fast"', 'clock: \'fast\' is wrong: expected one of "live", "replay"'),
        ("threshold = nan", "threshold: nan is wrong: expected a number, above 0"),
        ("[model]\nwindow_steps = 2", "model.window_steps: 2 is wrong: expected a whole number, at least 24"),
        ("model = 3", "model: expected a table"),
        ("stations = 3", "stations: 3 is wrong: expected a table"),
        ("[stations]\nporch = 3", "stations.porch: expected a table"),
        ("state_dir = 3", "state_dir: 3 is wrong: expected text"),
        ('topics = "a"', "expected a list"),
        ('topics = ["a/#/b"]', "# only for the last"),
        ('topics = ["$share/g/a"]', "use --shard"),
        ('shard = "3/3"', "0/3, 1/3 and 2/3"),
        ('http = "localhost"', "expected HOST:PORT"),
        ('prefix = "a/+"', "without wildcards"),
        ('ca_file = "ca.pem"', "mqtts://"),
        ("[mapping]\ntopic = 'a'", "[[mapping]]"),
        ("[[mapping]]\ntopic = 'a'", "mapping[1]: Object missing required field `quantity`"),
        ("[[mapping]]\ntopic = 'a'\nquantity = 'dust'", "mapping[1]: quantity 'dust' is unknown"),
        ("[stations.a]\noutdoor = 'a'", "name another station"),
        ("[stations.a]\ndevices = ['x']\n[stations.b]\ndevices = ['x']", "'x' already feeds 'a'"),
        ("stations.a.outdoor = 'b'\nstations.b.outdoor = 'c'\nstations.c.outdoor = 'a'", "a to b to c to a"),
        ("stations.den.outdoor = 'Porch'\nstations.porch.outdoor = 'Den'", "den.outdoor: a station cannot"),
        ("stations.a.reference = 'b'\nstations.b.reference = 'a'", "a.reference: a station cannot"),
        ("broker = mqtt://x", "is not valid TOML"),
        ("threshold =\xa035", "no-break space"),
        ("broker = \u201cmqtt://x\u201d", "straight quotes"),
        ("[limits]\nworker_seconds = 8", "limits.worker_seconds: unknown key; delete the line"),
    ],
)
def test_a_mistake_is_named_with_its_fix(load, text, complaint):
    with pytest.raises(UsageError, match=re.escape(complaint)):
        load(text)


def test_links_that_come_to_an_end_are_no_cycle(load):
    config = load("stations.Porch.outdoor = 'porch'\nstations.a.outdoor = 'b'\nstations.b.reference = 'a'")
    assert config.links.outdoors == {"Porch": "porch", "a": "b"}


def test_the_variable_of_an_unknown_limit_is_refused(load, monkeypatch):
    monkeypatch.setenv("EDGEAGENT_WEB_PORT", "tcp://another-programs")
    monkeypatch.setenv("EDGEAGENT_LIMITS_WORKER_SECONDS", "8")
    with pytest.raises(
        UsageError, match=r"^EDGEAGENT_LIMITS_WORKER_SECONDS: unknown key; delete the line.*\Z"
    ):
        load("")


def test_every_mistake_is_listed_with_its_source(load, monkeypatch):
    monkeypatch.setenv("EDGEAGENT_MODEL_RIDGE", "much")
    with pytest.raises(UsageError) as raised:
        load("treshold = 1", shard="x")
    sources = sorted(Path(line.split(":")[0]).name for line in str(raised.value).splitlines())
    assert sources == ["--shard", "EDGEAGENT_MODEL_RIDGE", "config.toml"]


@pytest.mark.parametrize("text", ["password = 31337", 'broker = "http://me:31337@host"'])
def test_a_complaint_never_repeats_a_password(load, text):
    with pytest.raises(UsageError) as raised:
        load(text)
    assert "31337" not in str(raised.value)


def test_a_password_comes_from_a_url_a_file_a_variable_or_systemd(load, tmp_path, monkeypatch):
    config = load('broker = "mqtt://me:p%40ss@host"')
    assert login.credentials(config) == ("me", "p@ss")
    assert "ss" not in f"{Broker.parse(config.broker)}"
    (tmp_path / "password").write_text("\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert login.credentials(load('username = "me"')) == ("me", None)
    (tmp_path / "password").write_text("from systemd\n")
    assert login.credentials(load('username = "me"')) == ("me", "from systemd")
    (tmp_path / "secret").write_bytes(b"from a file\r\n")
    text = 'username = "me"\npassword_file = "secret"'
    assert login.credentials(load(text)) == ("me", "from a file")
    monkeypatch.setenv("EDGEAGENT_PASSWORD", "from a variable")
    assert login.credentials(load(text)) == ("me", "from a variable")
    assert login.credentials(load(text, password_file=tmp_path / "secret")) == ("me", "from a file")


def test_a_station_overrides_only_what_it_sets(load):
    config = load("threshold = 20\nepa_correction = true\n[stations.den]\nepa_correction = false")
    assert (config.settings("den").threshold, config.settings("den").epa_correction) == (20, False)
    assert config.settings("other").epa_correction


def test_an_address_without_a_host_is_loopback():
    assert [parse_address(text) for text in ("80", ":80", "[::1]:80")] == [("127.0.0.1", 80)] * 2 + [
        ("::1", 80)
    ]


def test_home_assistants_address_serves_for_its_weather_too(load):
    config = load(
        '[home_assistant]\nurl = "http://ha:8123"\ntoken = "t"\n[weather]\nsource = "home-assistant"'
    )
    assert (config.weather.url, config.weather.token) == ("http://ha:8123", "t")


def test_a_variable_gives_a_list_with_commas(load, monkeypatch):
    monkeypatch.setenv("EDGEAGENT_TOPICS", "a/#, b/+")
    monkeypatch.setenv("EDGEAGENT_WEB_CORS", "https://example.org")
    config = load("")
    assert (config.topics, config.web.cors) == (("a/#", "b/+"), ("https://example.org",))
