"""Every setting, with its default and its bounds. `loading` reads them, and `make docs` lists them."""

import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Meta

from edgeagent.advice.levels import Sensitivity
from edgeagent.advice.outlook import Audience, Wishes
from edgeagent.advice.windows import Window
from edgeagent.config.notify import NotifyConfig
from edgeagent.forecast.bands import Scale
from edgeagent.forecast.settings import ModelSettings, Settings
from edgeagent.ids import shown_name, station_id
from edgeagent.places import Place, Position
from edgeagent.sources.sensors.decoder import DEFAULT_TOPICS, MAX_PAYLOAD_BYTES, Decoder
from edgeagent.sources.sensors.mapping import Mapping
from edgeagent.sources.sensors.payload import MAX_DEPTH
from edgeagent.sources.sensors.topic_filters import is_filter
from edgeagent.sources.weather.settings import Line, Locality, Url, WeatherSettings
from edgeagent.sources.weather.view import EVERY_STATION

if TYPE_CHECKING:
    from edgeagent.station.network.network import Links

FILE_KEYS = ("places", "password_file", "ca_file", "cert_file", "key_file")

_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_DEFAULTS = Settings()

_Threshold = Annotated[float, Meta(gt=0, le=2000)]
_Prefix = Annotated[
    str,
    Meta(
        pattern=r"^[^/+#$\x00-\x1f]+(/[^/+#\x00-\x1f]+)*\Z",
        max_length=200,
        description="a topic without wildcards or a slash at either end",
    ),
]
_ORIGIN = r"https?://(\{s\}\.)?[a-z0-9.-]+(:\d{1,5})?"
_Tiles = Annotated[
    str,
    Meta(
        pattern=rf"^{_ORIGIN}/(?=.*\{{z\}})(?=.*\{{x\}})(?=.*\{{-?y\}})[!-~]+\Z",
        description="an address such as https://tile.openstreetmap.org/{z}/{x}/{y}.png",
    ),
]


class Broker(NamedTuple):
    """A broker's URL, taken apart. It prints without its credentials."""

    scheme: str
    host: str
    port: int
    path: str
    username: str | None
    password: str | None

    @classmethod
    def parse(cls, url: str) -> "Broker":
        """Raise ValueError, which never repeats the URL, if it is none."""
        expected = "expected mqtt://HOST[:PORT], or the same with mqtts://, ws:// or wss://"
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            port = _PORTS[parts.scheme] if parts.port is None else parts.port
        except (KeyError, ValueError):
            raise ValueError(expected) from None
        if parts.scheme not in _PORTS or not parts.hostname or port == 0:
            raise ValueError(expected)
        username, password = (part and unquote(part) for part in (parts.username, parts.password))
        path = (parts.path or "/mqtt") + (f"?{parts.query}" if parts.query else "")
        return cls(parts.scheme, parts.hostname, port, path, username, password)

    @property
    def tls(self) -> bool:
        return self.scheme in ("mqtts", "wss")

    def __repr__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"


def parse_address(text: str) -> tuple[str, int]:
    """`HOST:PORT` as a pair. Without a host it means loopback."""
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535 or "/" in host:
        raise ValueError("expected HOST:PORT, such as 127.0.0.1:8321")
    return host.strip("[]") or "127.0.0.1", int(port)


def parse_shard(text: str) -> tuple[int, int]:
    """`I/N` as a pair."""
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError("expected I/N with I from 0 to N-1: three agents are 0/3, 1/3 and 2/3")
    return int(match[1]), int(match[2])


def check_filters(filters: tuple[str, ...]) -> None:
    """Raise ValueError unless each is a topic filter that keeps a sensor's messages together."""
    for text in filters:
        if text.startswith(("$share/", "$queue/")):
            raise ValueError("a shared subscription tears each sensor's series apart; use --shard")
        if not is_filter(text):
            raise ValueError("expected topic filters: + stands for one whole level, and # only for the last")


class _Located(msgspec.Struct, frozen=True, kw_only=True):
    latitude: float | None = None
    """The latitude in degrees north. It is used to fetch the weather forecast."""
    longitude: float | None = None
    """The longitude in degrees east."""

    @property
    def position(self) -> Position | None:
        return None if self.latitude is None or self.longitude is None else (self.latitude, self.longitude)


class StationConfig(_Located, frozen=True, kw_only=True):
    """One `[stations.NAME]` table. None leaves the top-level setting in force."""

    name: (
        Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f-\x9f]{1,200}\Z", description="one line of text")]
        | None
    ) = None
    """The name that people see. By default it is the NAME in the table's heading."""
    devices: tuple[str, ...] = ()
    """Other devices whose readings belong to this station, such as a weather mast."""
    formerly: str | None = None
    """The station's previous name. Its history moves to this station. Keep this setting for as long as a
    device sends under the old name."""
    ignore: bool = False
    """Ignore the station's messages and clear its MQTT topics. Its history is kept."""
    outdoor: str | None = None
    """For a room: the station that measures the air outside it. The room then gets advice on airing. These
    settings must not lead in a circle."""
    reference: str | None = None
    """A station with a trusted monitor next to this sensor. The sensor is calibrated against it."""
    scale: Annotated[float, Meta(ge=0.01, le=100)] = 1.0
    """A fixed factor that PM2.5 is multiplied by. It cannot be combined with `reference`."""
    offset: Annotated[float, Meta(ge=-1000, le=1000)] = 0.0
    """A fixed amount in µg/m³ that is added to PM2.5 after `scale`."""
    threshold: _Threshold | None = None
    sensitivity: Sensitivity | None = None
    advice_for: Audience | None = None
    aqi_scale: Scale | None = None
    epa_correction: bool | None = None
    indoor: bool | None = None
    """`true` gives advice for a room, and none on going outside. It also hides the station from visitors and
    from the map, and outdoor stations do not use it as a neighbour. It is `true` by default if `outdoor` is
    set."""
    public: bool | None = None
    """`false` hides the station from the map. The status page then shows it only to people who give the `key`
    under `[web]`, or who open the page through Home Assistant."""

    def place(self) -> Place:
        """A station that names its `outdoor` one is indoors, unless it says otherwise."""
        indoor = True if self.outdoor and self.indoor is None else self.indoor
        return Place(self.position, indoor, self.public)


class Listed(StationConfig, frozen=True, kw_only=True):
    """A table or a row of the places file, once it is read."""

    heading: str
    """Its station's name as the owner wrote it, which the id does not keep."""


class HomeAssistantConfig(msgspec.Struct, frozen=True, kw_only=True):
    """The `[home_assistant]` table."""

    discovery: bool = True
    """Announce each station to Home Assistant as a device. `false` removes the devices."""
    prefix: _Prefix = "homeassistant"
    """The discovery prefix that Home Assistant's MQTT integration uses."""
    url: Url | None = None
    """The address of Home Assistant. Set it, with `token`, to read sensors that are not on MQTT."""
    token: Line | None = None
    """A long-lived access token for Home Assistant."""
    sensors: bool = True
    """Read Home Assistant's sensors and their history. They are never read with the replay clock."""
    weather: bool = True
    """In the app, use Home Assistant's weather forecast unless `[weather]` names another source."""

    def __repr__(self) -> str:
        return f"HomeAssistantConfig({self.prefix}, {self.url})"  # never the token


class WebConfig(msgspec.Struct, frozen=True, kw_only=True):
    """The `[web]` table."""

    key: Line | None = None
    """A secret for the status page. If it is set, people who do not give it see only the public stations."""
    cors: tuple[str, ...] = ()
    """The websites whose scripts may read `/api/`, such as `["https://example.org"]`. `["*"]` allows all."""
    tiles: _Tiles | None = None
    """The address of the map's background tiles. It must contain `{z}`, `{x}` and `{y}`."""
    tiles_credit: str | None = None
    """The credit that the licence of the tiles asks for. It is required with `tiles`."""

    def __post_init__(self) -> None:
        if wrong := [origin for origin in self.cors if not re.fullmatch(rf"\*|{_ORIGIN}", origin)]:
            raise ValueError(
                f'cors takes "*", or sites without a path such as "https://example.org", not {wrong[0]!r}'
            )
        if self.tiles and not self.tiles_credit:
            raise ValueError('tiles need a tiles_credit, such as "© OpenStreetMap contributors"')
        if self.key and not self.key.strip():
            raise ValueError("the key is blank: make one with `openssl rand -hex 16`")

    def __repr__(self) -> str:
        return f"WebConfig({self.cors}, {self.tiles})"  # never the key


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """The `[limits]` table."""

    stations: Annotated[int, Meta(ge=1)] = 2000
    """The largest number of stations. A further station is refused (`station_limit`), unless it has a table
    in the config. It can also replace a station that has sent only one or two readings."""
    payload_bytes: Annotated[int, Meta(ge=256, le=2**24)] = MAX_PAYLOAD_BYTES
    """The largest size of a message. A larger one is refused (`too_large`). With MQTT 5, the broker itself
    drops a message that is more than 1 MiB over this limit, so the agent cannot count it."""
    nesting: Annotated[int, Meta(ge=4, le=200)] = MAX_DEPTH
    """The deepest nesting of a JSON message. A deeper one is refused (`too_deep`)."""
    waiting_messages: Annotated[int, Meta(ge=20, le=65_535)] = 60_000
    """The largest number of received messages that may wait to be read. Further ones are refused
    (`overflow`). In a replay, the broker holds them back instead."""
    waiting_bytes: Annotated[int, Meta(ge=65_536)] = 16_000_000
    """The same limit for the total size of those messages."""
    outgoing_messages: Annotated[int, Meta(ge=500)] = 10_000
    """The largest number of messages that may wait to be published. Above it, only the latest messages of
    each station are kept (`superseded`). A replay reads more slowly instead, and refuses messages with QoS
    0."""
    history_steps: Annotated[int, Meta(ge=720)] | None = None
    """The number of hours of history to keep for each station. Older hours are deleted, and the log says
    which. By default all history is kept."""


class Config(_Located, frozen=True, kw_only=True, dict=True):
    """All settings. The top-level ones are named as their flags are."""

    broker: str = "mqtt://localhost:1883"
    """The address of the MQTT broker. It may also start with `mqtts://`, `ws://` or `wss://`. The default
    path for a WebSocket is `/mqtt`."""
    username: str | None = None
    """The user name for the broker."""
    password: str | None = None
    """The password for the broker. It is best given as `EDGEAGENT_PASSWORD`. If none is set, the agent uses
    the password in the broker's address, or else the systemd credential `password`."""
    password_file: Path | None = None
    """A file that contains only the password."""
    ca_file: Path | None = None
    """A certificate authority to trust instead of those of the system. The broker's certificate and host name
    are always verified."""
    cert_file: Path | None = None
    """A client certificate in PEM format."""
    key_file: Path | None = None
    """The private key of the client certificate. It must not have a passphrase."""
    keepalive_seconds: Annotated[int, Meta(ge=1, le=3600)] = 30
    """The MQTT keep-alive interval. If the broker is silent for twice this long, the agent reconnects."""
    topics: tuple[str, ...] = ()
    """The topic filters to subscribe to. By default they are `sensors/#` and the topics of the known
    firmwares. The topics of each `[[mapping]]` are always added."""
    prefix: _Prefix = "edgeagent"
    """The first part of the topics that the agent publishes. If you change it, the old topics are cleared."""
    agent_id: (
        Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z", description="up to 64 of A-Z a-z 0-9 _ -")]
        | None
    ) = None
    """The id of this agent. By default one is generated and stored in the state folder. The MQTT client id is
    `edgeagent-<id>`."""
    state_dir: Path
    """The state folder, which holds the history, its backup and the models."""
    clock: Literal["live", "replay"] = "live"
    """What decides that an hour has ended: this machine's clock (`live`), or the timestamps in the messages
    (`replay`)."""
    http: str | None = None
    """The `HOST:PORT` at which to serve the status page. Without a host, only this machine can open it. By
    default there is no page."""
    supervisor: Url | None = None
    """The address of Home Assistant's Supervisor. The app sets this. The token is read from
    `$SUPERVISOR_TOKEN`."""
    shard: str = "0/1"
    """The share of the stations that this agent serves, written as `I/N`. Three agents use `0/3`, `1/3` and
    `2/3`."""
    threshold: _Threshold = _DEFAULTS.threshold
    """The air counts as bad when the hourly mean of PM2.5 is above this value, in µg/m³."""
    sensitivity: Sensitivity = "normal"
    """How early the outlook says `watch`. A higher sensitivity gives more false alarms."""
    advice_for: Audience = "everyone"
    """Who the health advice is written for. Choose `sensitive` for children, and for people with asthma or a
    similar condition."""
    language: str | None = None
    """The language of the sentences for residents, such as `de`. By default it is Home Assistant's language,
    or else English."""
    timezone: str | None = None
    """The time zone of all times that people read, such as `Europe/Berlin`. By default it is Home Assistant's
    zone, or else this machine's. Timestamps in MQTT messages are always in UTC."""
    aqi_scale: Scale = _DEFAULTS.aqi_scale
    """The air quality index to use."""
    epa_correction: bool | None = None
    """Correct PM2.5 with the US EPA's formula. This also applies to stored history. By default only PurpleAir
    sensors are corrected."""
    places: Path | None = None
    """A CSV file with the coordinates of the stations."""
    weather: WeatherSettings = WeatherSettings()
    model: ModelSettings = ModelSettings()
    home_assistant: HomeAssistantConfig = HomeAssistantConfig()
    web: WebConfig = WebConfig()
    notify: NotifyConfig = NotifyConfig()
    limits: Limits = Limits()
    stations: dict[str, StationConfig] = {}
    """By name in the file, and by id once read. `matching` changes it as the stations become known."""
    mapping: tuple[Mapping, ...] = ()
    windows: dict[str, Window] = {}

    def __repr__(self) -> str:
        return f"Config({Broker.parse(self.broker)}, {self.state_dir})"  # never the password

    def filters(self) -> list[str]:
        """The filters to subscribe to: the topics, or the default ones, and those of the mappings."""
        return list(dict.fromkeys([*(self.topics or DEFAULT_TOPICS), *(rule.topic for rule in self.mapping)]))

    def decoder(self) -> Decoder:
        limits = self.limits
        return Decoder(self.mapping, max_payload_bytes=limits.payload_bytes, max_depth=limits.nesting)

    def settings(self, station: str) -> Settings:
        """The settings of the station with this id."""
        own = self.stations.get(station, StationConfig())
        return Settings(
            model=self.model,
            threshold=own.threshold or self.threshold,
            aqi_scale=own.aqi_scale or self.aqi_scale,
            epa_correction=self.epa_correction if own.epa_correction is None else own.epa_correction,
            reference=station_id(own.reference) if own.reference else None,
            scale=own.scale,
            offset=own.offset,
            name=self.name(station),
            place=own.place(),
        )

    def name(self, station: str) -> str | None:
        """What the config calls the station with this id, where that is not the id."""
        if (own := self.stations.get(station)) and own.name:
            return own.name
        mapped = (shown_name(station, rule.station or "") for rule in self.mapping)
        return next((name for name in mapped if name != station), None)

    def wishes(self, station: str) -> Wishes:
        """Those for the outlook of the station with this id."""
        own = self.stations.get(station, StationConfig())
        return Wishes(own.sensitivity or self.sensitivity, own.advice_for or self.advice_for, self.windows)

    def weather_places(self) -> dict[str, Locality]:
        """Where to fetch the weather: for each station with a place of its own, and for `EVERY_STATION`."""
        tables: dict[str, _Located] = {EVERY_STATION: self, **self.stations}
        return {id: Locality.around(*own.position) for id, own in tables.items() if own.position}

    @cached_property
    def links(self) -> "Links":
        """`matching` changes them in place, along with `stations`."""
        from edgeagent.station.network.network import Links  # which loads the models

        tables = self.stations.items()
        return Links(
            {id: station_id(own.outdoor) for id, own in tables if own.outdoor},
            {id: station_id(own.reference) for id, own in tables if own.reference},
        )
