"""What is wrong with some settings, key by key, with the fix for each."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from edgeagent.config.matching import devices_of
from edgeagent.config.notify import MAX_ADDRESSES
from edgeagent.config.schema import Broker, Config, check_filters, parse_address, parse_shard
from edgeagent.config.timezone import check_timezone
from edgeagent.errors import UsageError
from edgeagent.forecast.bands import BANDS
from edgeagent.ids import loose_name, station_id
from edgeagent.places import why_impossible
from edgeagent.words.language import LANGUAGES

_MAX_WINDOWS = 12
_SECRETS = ("password", "broker", "supervisor", "token", "key", "url", "urls", "air_quality_url")
_CHECKS: dict[str, Callable[[Any], object]] = {
    "broker": Broker.parse,
    "http": parse_address,
    "shard": parse_shard,
    "timezone": check_timezone,
    "topics": check_filters,
}
_CYCLE_FIXES = {
    "outdoor": "a station cannot be its own outside, nor through others: name another station",
    "reference": "a station cannot be calibrated against itself, nor through others: name the monitor",
}


def convert(value: Any, kind: Any) -> Any:
    # Not strict, since a variable gives a number as text.
    return msgspec.convert(value, kind, strict=False, dec_hook=lambda _, text: Path(text))


def mistakes(table: Any, kind: type[msgspec.Struct] = Config, where: str = "") -> list[tuple[str, str]]:
    """Each unknown key and wrong value, and how to fix it. msgspec alone would stop at the first."""
    if not isinstance(table, dict):
        return [(where, f"expected a table, headed [{where}]")]
    fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    found = []
    for name, value in table.items():
        key = f"{where}.{name}" if where else name
        if name not in fields:
            found.append((key, f"unknown key; {_suggestion(name, list(fields), where)}"))
            continue
        match inspect.type_info(fields[name]), value:
            case inspect.StructType(cls=inner), _:
                found += mistakes(value, inner, key)
            case inspect.DictType(value_type=inspect.StructType(cls=inner)), dict():
                for heading, own in value.items():
                    found += mistakes(own, inner, f"{key}.{heading}")
            case inspect.VarTupleType(item_type=inspect.StructType(cls=inner)), list():
                for number, rule in enumerate(value, start=1):
                    found += mistakes(rule, inner, f"{key}[{number}]")
            case expected, _ if mistake := _mistake(key, value, fields[name], expected):
                is_secret = name in _SECRETS or "://" in repr(value)
                found.append((key, mistake if is_secret else f"{value!r} is wrong: {mistake}"))
    if where and not found:
        try:
            convert(table, kind)
        except (msgspec.ValidationError, UsageError) as error:
            found.append((where, str(error)))
    return found


def _mistake(key: str, value: Any, annotation: Any, kind: inspect.Type) -> str | None:
    try:
        converted = convert(value, annotation)
    except msgspec.ValidationError:
        return "expected " + ("tables, each headed [[mapping]]" if key == "mapping" else _describe(kind))
    try:
        _CHECKS.get(key, bool)(converted)
    except ValueError as error:
        return str(error)
    return None


def _describe(kind: inspect.Type) -> str:
    match kind:
        case inspect.Metadata(type=inspect.StrType(), extra_json_schema={"description": text}):
            return str(text)
        case inspect.Metadata(type=inner):
            return _describe(inner)
        case inspect.UnionType(types=types):
            return " or ".join(_describe(one) for one in types if not isinstance(one, inspect.NoneType))
        case inspect.LiteralType(values=values):
            return "one of " + ", ".join(f'"{value}"' for value in values)
        case inspect.IntType() | inspect.FloatType():
            bounds = {"above": kind.gt, "at least": kind.ge, "at most": kind.le}
            words = [f"{word} {bound:,.10g}" for word, bound in bounds.items() if bound is not None]
            return ", ".join(["a whole number" if isinstance(kind, inspect.IntType) else "a number", *words])
        case inspect.BoolType():
            return "true or false"
        case inspect.CollectionType():
            return 'a list, such as ["one", "two"]'
        case inspect.DictType():
            return "a table"
    return "text in quotes"


def _suggestion(name: str, known: list[str], where: str) -> str:
    if where and name in Config.__struct_fields__:
        return "move it to the top of the file, above the first [table]"
    if close := difflib.get_close_matches(name, known, n=1):
        return f"did you mean {close[0]}?"
    return "delete the line that sets it; the keys here are " + ", ".join(known)


def conflicts(config: Config) -> Iterator[tuple[str, str]]:
    """Settings that are each fine, but not together."""
    if config.key_file and not config.cert_file:
        yield "key_file", "a key needs its certificate: set cert_file too"
    for key in ("ca_file", "cert_file"):
        if getattr(config, key) and not Broker.parse(config.broker).tls:
            yield key, "this broker's URL does not use TLS: start it with mqtts:// or wss://"
    if bool(config.home_assistant.url) != bool(config.home_assistant.token):
        yield "home_assistant", "to read from Home Assistant, set both url and token"
    least_steps = config.model.window_steps + 720
    if config.limits.history_steps and config.limits.history_steps < least_steps:
        yield "limits.history_steps", f"it must be at least {least_steps} for this window"
    if len(config.windows) > _MAX_WINDOWS:
        yield "windows", f"there may be {_MAX_WINDOWS} at most"
    yield from _notice_conflicts(config)
    yield from _weather_conflicts(config)
    yield from _calibration_conflicts(config)
    yield from _cycles(config)
    yield from _device_conflicts(config)


def _device_conflicts(config: Config) -> Iterator[tuple[str, str]]:
    tables = {station_id(name) for name in config.stations}
    fed: dict[str, str] = {}
    for name, own in config.stations.items():
        where = f"stations.{name}"
        for device in devices_of(own):
            if fed.setdefault(station_id(device), name) != name:
                yield where, f"{device!r} already feeds {fed[station_id(device)]!r}: list it only once"
            elif device != name and station_id(device) in tables:
                yield where, f"{device!r} feeds this station, so remove its own table [stations.{device}]"


def _notice_conflicts(config: Config) -> Iterator[tuple[str, str]]:
    recipients, bands = config.notify.everyone(), [band.name for band in BANDS[config.aqi_scale]]
    choices: dict[str, tuple[str | None, Sequence[str]]] = {"language": (config.language, LANGUAGES)}
    for table, own in recipients.items():
        choices |= {f"{table}.language": (own.language, LANGUAGES), f"{table}.band": (own.band, bands)}
    for key, (value, known) in choices.items():
        if value and value not in known:
            yield key, "expected one of " + ", ".join(f'"{one}"' for one in known)
    for name, own in config.notify.recipients.items():
        if not own.urls:
            yield f"notify.recipients.{name}", "it needs its own urls"
    if sum(len(own.urls) for own in recipients.values()) > MAX_ADDRESSES:
        yield "notify", f"there may be {MAX_ADDRESSES} addresses at most: let many people follow one topic"


def _calibration_conflicts(config: Config) -> Iterator[tuple[str, str]]:
    feeds = {station_id(one): name for name, own in config.stations.items() for one in devices_of(own)}
    for name, own in config.stations.items():
        if not own.reference:
            continue
        where, station = f"stations.{name}.reference", feeds.get(station_id(own.reference), own.reference)
        if own.scale != 1 or own.offset != 0:
            yield where, "the calibration is either learned or fixed: remove this, or scale and offset"
        if station_id(station) != station_id(own.reference):
            yield where, f"{own.reference!r} feeds the station {station!r}: name that"


def _cycles(config: Config) -> Iterator[tuple[str, str]]:
    """Neither `outdoor` nor `reference` may lead from station to station in a circle."""
    exact = {station_id(name): name for name in config.stations}
    alike = {loose_name(name): name for name in config.stations}
    for key, fix in _CYCLE_FIXES.items():
        links: TopologicalSorter[str | None] = TopologicalSorter()
        for name, own in config.stations.items():
            if target := getattr(own, key):
                namesake = alike.get(loose_name(target))  # as in `matching`, never the station itself
                links.add(name, exact.get(station_id(target), namesake if namesake != name else None))
        try:
            links.prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            yield f"stations.{circle[0]}.{key}", f"{fix} (it leads from {' to '.join(circle)})"


def _weather_conflicts(config: Config) -> Iterator[tuple[str, str]]:
    tables = {f"stations.{name}.": own for name, own in config.stations.items()}
    for where, table in ({"": config} | tables).items():
        for key, other in (("latitude", "longitude"), ("longitude", "latitude")):
            if getattr(table, key) is not None and getattr(table, other) is None:
                yield where + key, f"set {other} too"
        if table.position and (why := why_impossible(*table.position)):
            yield where + "latitude", why
    weather = config.weather
    gets_place_later = config.supervisor or config.home_assistant.url
    if weather.source == "home-assistant":
        if not (weather.token if weather.url else config.supervisor):
            yield "weather.source", "set Home Assistant's url too, and a long-lived access token as token"
    elif weather.source and not (config.places or config.weather_places() or gets_place_later):
        yield "weather.source", "it needs a place: set latitude and longitude, above the first [table]"
