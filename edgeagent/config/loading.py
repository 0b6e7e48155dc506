"""Reads the settings: a flag, else `EDGEAGENT_*`, else the TOML file, else the default."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from edgeagent.config.checks import conflicts, convert, mistakes
from edgeagent.config.matching import hide_fed
from edgeagent.config.schema import FILE_KEYS, Config, Listed, StationConfig
from edgeagent.errors import UsageError
from edgeagent.forecast.settings import Settings
from edgeagent.ids import shown_name, station_id

SERVICE_CONFIG = Path("/etc/edgeagent/config.toml")
SERVICE_STATE = Path("/var/lib/edgeagent")

_TABLES = ("model", "weather", "home_assistant", "web", "limits")
_LISTS = ("topics", "web.cors")


def find_config(named: Path | None = None) -> Path | None:
    """The file to read: the one named, else `EDGEAGENT_CONFIG`, the service's, or the user's."""
    if path := named or os.environ.get("EDGEAGENT_CONFIG"):
        return Path(path)
    for usual in (SERVICE_CONFIG, _user_folder("XDG_CONFIG_HOME", ".config") / "config.toml"):
        try:
            usual.stat()
        except PermissionError:
            if usual == SERVICE_CONFIG:
                return usual  # reading it will say which permission is missing
        except OSError:
            continue
        else:
            return usual
    return None


def load_config(path: Path | None = None, **flags: Any) -> Config:
    """Read and check everything. A flag that is None or empty was not given.

    Raises UsageError with one line for each wrong key or value.
    """
    path = find_config(path)
    values, origins = _gather(path, flags)
    values.setdefault("state_dir", str(_usual_state_dir()))

    problems = mistakes(values)
    if not problems:
        for key in ("state_dir", *FILE_KEYS):
            if key in values:
                base = path.parent if path and key not in origins else Path()
                values[key] = (base / os.path.expanduser(values[key])).absolute()  # noqa: PTH111
        if "password_file" in origins and ("password" not in origins or flags.get("password_file")):
            values.pop("password", None)  # the file was named at a higher rank
        config = with_home_weather(convert(values, Config))
        problems = list(conflicts(config))
    if problems:
        lines = (f"{origins.get(key, f'{path}: {key}' if path else key)}: {text}" for key, text in problems)
        raise UsageError("\n".join(lines))
    stations: dict[str, StationConfig] = {}
    for name, own in config.stations.items():
        id = station_id(name)
        named = own.name or shown_name(id, name) == id
        fields = msgspec.structs.asdict(own if named else msgspec.structs.replace(own, name=name))
        stations[id] = Listed(**fields, heading=name)
    hide_fed(stations, stations)
    config = msgspec.structs.replace(config, stations=stations)
    if config.places or any(own.position for own in stations.values()):
        from edgeagent.config.places_file import with_places

        return with_places(config)
    return config


def with_home_weather(config: Config) -> Config:
    """Have Home Assistant's weather asked for where its sensors are, unless it has an address of its own."""
    home, weather = config.home_assistant, config.weather
    if weather.source == "home-assistant" and home.url and not weather.url:
        weather = msgspec.structs.replace(weather, url=home.url, token=home.token)
    return msgspec.structs.replace(config, weather=weather)


def given_keys(path: Path | None = None, **flags: Any) -> set[str]:
    """The top-level keys that are set, even if to their defaults."""
    return set(_gather(find_config(path), flags)[0])


def station_settings(values: dict[str, Any]) -> Settings:
    """A station's settings from these top-level keys alone. Raises UsageError, as `load_config` does."""
    if problems := mistakes(values):
        raise UsageError("\n".join(f"{key}: {text}" for key, text in problems))
    config: Config = convert(values | {"state_dir": ""}, Config)
    return config.settings("")


def _gather(path: Path | None, flags: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The values as they were given, and the variable or flag of each that is not from the file."""
    values = _read_file(path) if path else {}
    origins: dict[str, str] = {}
    for key, variable, text in _variables():
        table, _, name = key.rpartition(".")
        holder = values.setdefault(table, {}) if table else values
        if isinstance(holder, dict):
            holder[name], origins[key] = re.split(r"\s*,\s*", text) if key in _LISTS else text, variable
    for key, value in flags.items():
        if value not in (None, ()):
            values[key] = str(value) if isinstance(value, Path) else value
            origins[key] = "--topic" if key == "topics" else f"--{key.replace('_', '-')}"
    return values, origins


def _user_folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(f"~/{usual}")) / "edgeagent"  # noqa: PTH111


def _usual_state_dir() -> Path:
    if folders := os.environ.get("STATE_DIRECTORY"):
        return Path(folders.split(":")[0])
    return SERVICE_STATE if os.path.lexists(SERVICE_STATE) else _user_folder("XDG_STATE_HOME", ".local/state")


def _read_file(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except PermissionError:
        raise UsageError(
            f"no permission to read {path}: use sudo, join the file's group, or name another with --config"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot read the config {path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = _pasted_character(text, str(error)) or 'Text needs quotes: key = "text"'
        raise UsageError(f"{path} is not valid TOML: {error}. {advice}") from None


def _pasted_character(text: str, error: str) -> str | None:
    """Name what a web page or a word processor left on the line at fault, for it is hard to see."""
    number = re.search(r"line (\d+)", error)
    for letter in text.split("\n")[int(number[1]) - 1 if number else -1]:
        if not letter.isascii() and unicodedata.category(letter) in ("Zs", "Cf", "Pi", "Pf"):
            name = unicodedata.name(letter, "hidden character").lower()
            return f"The line has a {name} (U+{ord(letter):04X}): retype it with plain spaces and quotes"
    return None


def _variables() -> Iterator[tuple[str, str, str]]:
    """The key, name and text of each variable that is set."""
    keys = []
    for field in msgspec.structs.fields(Config):
        if field.name in _TABLES:
            keys += [f"{field.name}.{inner}" for inner in field.type.__struct_fields__]
        elif field.name not in ("stations", "mapping", "windows"):
            keys.append(field.name)
    names = {"EDGEAGENT_TOPIC": "topics"} | {f"EDGEAGENT_{k.replace('.', '_').upper()}": k for k in keys}
    for variable, key in names.items():
        if text := os.environ.get(variable):
            yield key, variable, text
