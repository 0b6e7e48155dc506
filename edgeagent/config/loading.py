"""Reads the settings: a flag, else `EDGEAGENT_*`, else the TOML file, else the default."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from edgeagent.config.checks import conflicts, convert, mistakes
from edgeagent.config.locations import find_config, usual_state_dir
from edgeagent.config.matching import hide_fed
from edgeagent.config.schema import FILE_KEYS, Config, Listed, StationConfig
from edgeagent.errors import UsageError
from edgeagent.ids import shown_name, station_id

_TABLES = ("model", "weather", "home_assistant", "web", "notify", "limits")
_PATHS = ("state_dir", *FILE_KEYS)
_COMMA = r"\s*,\s*"
_LISTS = {"topics": _COMMA, "web.cors": _COMMA, "notify.stations": _COMMA, "notify.urls": r"[\s,]+(?=\w+://)"}
"""What divides each list in a variable. An address may have commas of its own."""
_LIMIT = "EDGEAGENT_LIMITS_"


def load_config(path: Path | None = None, **flags: Any) -> Config:
    """Read and check everything. A flag that is None or empty was not given.

    Raises UsageError with one line for each wrong key or value.
    """
    path = find_config(path)
    values, origins = _gather(path, flags)
    values.setdefault("state_dir", str(usual_state_dir()))

    problems = mistakes(values)
    if not problems:
        for key in _PATHS:
            if key in values:
                base = path.parent if path and key not in origins else Path()
                values[key] = (base / os.path.expanduser(values[key])).absolute()  # noqa: PTH111
        if "password_file" in origins and ("password" not in origins or flags.get("password_file")):
            values.pop("password", None)  # the flag or variable that named the file takes precedence
        _hand_down(values.get("notify", {}))
        config = with_home_weather(convert(values, Config))
        problems = list(conflicts(config))
    if problems:
        lines = (f"{origins.get(key, f'{path}: {key}' if path else key)}: {text}" for key, text in problems)
        raise UsageError("\n".join(lines))
    stations = _by_id(config.stations)
    config = msgspec.structs.replace(config, stations=stations)
    if config.places or any(own.position for own in stations.values()):
        from edgeagent.config.places_file import with_places

        return with_places(config)
    return config


def _by_id(tables: dict[str, StationConfig]) -> dict[str, StationConfig]:
    """The stations' tables under their ids, each with the name that its heading gave it."""
    stations: dict[str, StationConfig] = {}
    for name, own in tables.items():
        id, fields = station_id(name), msgspec.structs.asdict(own)
        if not own.name and shown_name(id, name) != id:
            fields["name"] = name
        stations[id] = Listed(**fields, heading=name)
    hide_fed(stations, stations)
    return stations


def _hand_down(notify: dict[str, Any]) -> None:
    """Give each recipient the choices of `[notify]` that it does not make itself."""
    common = {key: value for key, value in notify.items() if key not in ("urls", "recipients")}
    for name, own in notify.get("recipients", {}).items():
        notify["recipients"][name] = common | own


def with_home_weather(config: Config) -> Config:
    """Fetch Home Assistant's weather with the address under `[home_assistant]`, if `[weather]` has none."""
    home, weather = config.home_assistant, config.weather
    if weather.source == "home-assistant" and home.url and not weather.url:
        weather = msgspec.structs.replace(weather, url=home.url, token=home.token)
    return msgspec.structs.replace(config, weather=weather)


def given_keys(path: Path | None = None, **flags: Any) -> set[str]:
    """The top-level keys that are set, even if to their defaults."""
    return set(_gather(find_config(path), flags)[0])


def named_paths(path: Path) -> dict[str, Path]:
    """The paths in a valid config, by key, as they are written there."""
    return {key: Path(value) for key, value in _read_file(path).items() if key in _PATHS}


def config_of(values: dict[str, Any]) -> Config:
    """From these top-level keys alone. Raises UsageError, as `load_config` does."""
    if problems := mistakes(values):
        raise UsageError("\n".join(f"{key}: {text}" for key, text in problems))
    config: Config = convert(values | {"state_dir": ""}, Config)
    return config


def _gather(path: Path | None, flags: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The values as they were given, and the variable or flag of each that is not from the file."""
    values = _read_file(path) if path else {}
    origins: dict[str, str] = {}
    for key, variable, text in _variables():
        table, _, name = key.rpartition(".")
        holder = values.setdefault(table, {}) if table else values
        if isinstance(holder, dict):
            holder[name] = re.split(_LISTS[key], text) if key in _LISTS else text
            origins[key] = variable
    for key, value in flags.items():
        if value not in (None, ()):
            values[key] = str(value) if isinstance(value, Path) else value
            origins[key] = "--topic" if key == "topics" else f"--{key.replace('_', '-')}"
    return values, origins


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except PermissionError:
        raise UsageError(
            f"no permission to read {path}: use sudo, join the file's group, or name another with --config"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot read the config {path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(
            f'{path} is not valid TOML: {error}. Text needs straight quotes: key = "text". If the line was '
            "pasted, retype it: it may hold a no-break space or another character that is hard to see"
        ) from None


def _variables() -> Iterator[tuple[str, str, str]]:
    """The key, name and text of each variable that is set."""
    keys = []
    for field in msgspec.structs.fields(Config):
        if field.name in _TABLES:
            keys += [f"{field.name}.{inner}" for inner in field.type.__struct_fields__]
        elif field.name not in ("stations", "mapping", "windows"):
            keys.append(field.name)
    names = {f"EDGEAGENT_{key.replace('.', '_').upper()}": key for key in keys}
    # An unknown limit is refused. Other unknown variables may not be ours: Kubernetes makes such names.
    for variable in os.environ:
        if variable.startswith(_LIMIT):
            names[variable] = f"limits.{variable.removeprefix(_LIMIT).lower()}"
    for variable, key in names.items():
        if text := os.environ.get(variable):
            yield key, variable, text
