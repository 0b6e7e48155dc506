"""A station's outlook, as values: how the air is, what is to come, and what to do."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec

from edgeagent.advice.ahead import Episode, Regional, Worse
from edgeagent.advice.hours import Cleanest, Day, Daytime
from edgeagent.advice.levels import Level, Sensitivity
from edgeagent.advice.relief import Better
from edgeagent.advice.windows import Window, WindowForecast
from edgeagent.forecast.bands import Pollutant
from edgeagent.remarks import Remark

Audience = Literal["everyone", "sensitive"]


class Wishes(NamedTuple):
    """What the owner has set for a station's outlook."""

    sensitivity: Sensitivity = "normal"
    advice_for: Audience = "everyone"
    windows: Mapping[str, Window] = {}


class Outlook(msgspec.Struct, frozen=True, kw_only=True):
    """Its times are UTC, and those in its summary are local. A stored format."""

    level: Level
    category: str | None = None
    pollutant: Pollutant | None = None
    caution: int | None = None
    """From 0 to 5 on every scale: the present band's harm, and at least `HARMFUL` while the air is bad."""
    summary: list[Remark] | str = []
    """A remark for each sentence. Earlier releases stored the sentences themselves."""
    advice_for: Audience | Literal["room"] = "everyone"
    """With `caution`, it picks the line of advice."""
    episode: Episode | None = None
    worse: Worse | None = None
    better: Better | None = None
    far_above_usual: bool = False
    """The air is bad, and so unlike the station's past that no relief is promised."""
    regional: Regional | None = None
    best: Cleanest | None = None
    best_daytime: Daytime | None = None
    today: Day | None = None
    tomorrow: Day | None = None
    windows: dict[str, WindowForecast] = {}
