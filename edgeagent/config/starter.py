"""A commented config to start from."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from edgeagent.config.schema import FILE_KEYS, Broker, Config

_GENERAL = """\
# "Bad air" is an hourly mean of PM2.5 above this, in µg/m³.
# threshold = 35.0

# The air-quality index: "us-epa", "eu-eaqi", "cn-hj633" or "in-naqi".
# aqi_scale = "us-epa"

# How early the outlook says "watch": "low", "normal" or "high". Higher gives more false alarms.
# sensitivity = "normal"

# Who the advice is written for: "everyone", or "sensitive" for children and people with asthma.
# advice_for = "everyone"

# The zone of the times that people read. By default it is the machine's.
# timezone = "Europe/Berlin"

# The language of the sentences that people read, such as "de". By default it is English.
# language = "de"

# A status page. "0.0.0.0:8321" opens it to your network.
# http = "127.0.0.1:8321"

# Stations appear in Home Assistant unless you switch this off.
# [home_assistant]
# discovery = false

# Warnings on your phone. `edgeagent notify --test` sends a sample.
# [notify]
# urls = ["ntfys://ntfy.example/air"]
"""

_STATION = """\
# [stations.{name}]
# outdoor = "garden" # if it is indoors: the station outside, for airing advice
# ignore = true      # no forecast for it
"""

_MAPPING = """\
# [[mapping]]
# topic = {topic}
# quantity = "pm25"
# path = "air.pm"    # where the value is in the JSON; leave out for a bare number
"""


def render(config: Config, folder: Path, stations: Sequence[str] = (), unread: Sequence[str] = ()) -> str:
    """A config for `folder` that reaches the same broker and topics, with the usual choices as comments.

    `stations` are names to offer a table for, and `unread` are topics to offer a mapping for.
    """
    sections = ["# edgeagent's settings. `edgeagent doctor` checks them.\n", _login(config, folder)]
    if config.topics:
        topics = "".join(f"    {_text(topic)},\n" for topic in config.topics)
        sections.append(f"# These take the place of the default topics.\ntopics = [\n{topics}]\n")
    sections.append(_GENERAL)
    sections.append('# To rename a station, put the new name in its heading, and add: formerly = "OLD NAME"')
    sections += [_STATION.format(name=_key(name)) for name in stations or ["kitchen"]]
    sections.append("# A topic that is not understood needs a mapping for each quantity.")
    sections += [_MAPPING.format(topic=_text(topic)) for topic in unread or ["shed/dust"]]
    return "\n".join(sections)


def _login(config: Config, folder: Path) -> str:
    broker = Broker.parse(config.broker)
    url = f"{broker}{broker.path}" if urlsplit(config.broker).scheme.startswith("ws") else str(broker)
    values = {"broker": url, "username": config.username or broker.username}
    if config.password or not config.password_file:
        values["password"] = config.password or broker.password
    for key in FILE_KEYS:
        if path := getattr(config, key):
            values[key] = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    lines = [f"{key} = {_text(value)}\n" for key, value in values.items() if value]
    if not values["username"]:
        lines.append('# username = "edgeagent"\n# password = "..."\n')
    return "".join(lines)


def _key(name: str) -> str:
    return name if re.fullmatch("[A-Za-z0-9_-]+", name) else _text(name)


def _text(value: str) -> str:
    """A TOML string. JSON's escapes are TOML's too, but JSON leaves DEL as it is."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
