"""The folder that `make app` writes, held to what Home Assistant's Supervisor takes."""

import re
import subprocess
from operator import attrgetter
from pathlib import Path

import pytest
import yaml

from edgeagent import __version__
from edgeagent.config.loading import load_config

ROOT = Path(__file__).parents[1]

# The Supervisor drops a key that it does not know without a word. These follow its apps/validate.py.
RULES = {
    "name": lambda value: isinstance(value, str),
    "version": lambda value: value == __version__,
    "slug": lambda value: re.fullmatch(r"[\w.-]+", value),
    "description": lambda value: isinstance(value, str),
    "arch": lambda value: set(value) == {"aarch64", "amd64"},
    "services": lambda value: set(value) <= {"mqtt:want", "mqtt:need"},
    "homeassistant_api": lambda value: value is True,
    "ingress": lambda value: value is True,
    "panel_icon": lambda value: value.startswith("mdi:"),
    "panel_title": lambda value: isinstance(value, str),
    "panel_admin": lambda value: isinstance(value, bool),
    "backup": lambda value: value == "cold",
    "timeout": lambda value: 10 <= value <= 300,
    "map": lambda value: value == [{"type": "app_config"}],
    "options": lambda value: value == {},
    "schema": lambda value: all(OPTIONAL.fullmatch("".join(kind)) for kind in value.values()),
}
OPTIONAL = re.compile(r"(?:bool|str|password|float\((?P<ends>\d+,\d+)\)|list\((?P<choices>.+)\))\?")


def make_app(folder):
    return subprocess.run([ROOT / "scripts/make-app", folder], capture_output=True, text=True)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("addons")
    assert make_app(folder).returncode == make_app(folder).returncode == 0
    return folder / "edgeagent"


def test_the_config_keeps_to_the_supervisors_rules(app):
    config = yaml.safe_load((app / "config.yaml").read_text())
    assert config.keys() == RULES.keys()
    assert [key for key, value in config.items() if not RULES[key](value)] == []
    # It would take any other file of that name for a second app.
    assert [path for path in app.rglob("config.*") if path.suffix != ".py"] == [app / "config.yaml"]
    assert "EDGEAGENT_HTTP=0.0.0.0:8099" in (app / "Dockerfile").read_text()  # the default ingress_port


def test_each_option_is_explained_and_sets_a_setting(app, tmp_path, monkeypatch):
    schema = yaml.safe_load((app / "config.yaml").read_text())["schema"]
    assert yaml.safe_load((app / "translations/en.yaml").read_text())["configuration"].keys() == schema.keys()
    (empty := tmp_path / "config.toml").touch()
    samples = {"notify_quiet_hours": "22:00-07:00", "notify_digest": "07:00", "notify_band": "good"}
    for key, kind in schema.items():
        listed = "".join(OPTIONAL.fullmatch("".join(kind)).groups(""))
        for text in re.split("[,|]", listed or ("true" if kind == "bool?" else samples.get(key, "word"))):
            monkeypatch.setenv(f"EDGEAGENT_{key.upper()}", text)
            value = attrgetter(key.replace("notify_", "notify."))(load_config(empty))
            assert str(value).lower() in (text, f"{text}.0", str((text,)))


def test_addresses_in_a_variable_keep_their_own_commas(tmp_path, monkeypatch):
    (empty := tmp_path / "config.toml").touch()
    monkeypatch.setenv(
        "EDGEAGENT_NOTIFY_URLS", "mailto://host?to=a@b.org,c@d.org,json://host/a json://host/b"
    )
    assert load_config(empty).notify.urls == (
        "mailto://host?to=a@b.org,c@d.org",
        "json://host/a",
        "json://host/b",
    )


def test_the_folder_holds_all_that_its_dockerfile_copies(app):
    lines = re.findall(r"^COPY (?!--from)(.+) \S+$", (app / "Dockerfile").read_text(), re.MULTILINE)
    sources = " ".join(lines).split()
    assert "start.py" in sources
    assert [source for source in sources if not (app / source).exists()] == []
    assert not list(app.rglob("__pycache__"))


def test_a_folder_that_is_no_app_is_left_alone(tmp_path):
    (tmp_path / "edgeagent").mkdir()
    (own := tmp_path / "edgeagent/notes.txt").touch()
    assert "not an earlier app" in make_app(tmp_path).stderr
    assert own.exists()
