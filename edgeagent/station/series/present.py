"""What a station measures now beside PM2.5: PM10, gases, temperature and humidity."""

import math
from collections import defaultdict

from edgeagent.forecast.bands import POLLUTANTS
from edgeagent.readings import FOG_HUMIDITY, Reading
from edgeagent.station.series.jumps import Jumps
from edgeagent.station.series.timeline import Timeline
from edgeagent.steps import step_of

_OTHER_POLLUTANTS = POLLUTANTS[1:]
_QUANTITIES = (*_OTHER_POLLUTANTS, "temperature", "humidity")
_RECENT_STEPS = 3
"""A quantity counts for this long, since a monitor's feed runs hours behind."""


class Present:
    """Live, a pollutant is followed as PM2.5 is: by its last ten minutes, without spikes. It is not saved."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._jumps: dict[str, Jumps] = defaultdict(Jumps)
        self._on_change: set[str] = set()
        self._dry_pm10: dict[int, float] = {}
        """By step: the last live PM10 without fog. It has one entry at most."""

    def hear(self, reading: Reading, time: float) -> bool:
        """Take a live reading, and say whether it brings a pollutant that is new or has jumped."""
        news = False
        for name in reading.values.keys() & _OTHER_POLLUTANTS:
            news |= name not in self._jumps
            news |= self._jumps[name].hear(reading.values[name], time, on_change=reading.on_change)
            if reading.on_change:
                self._on_change.add(name)
        humidity = reading.values.get("humidity", self._timeline.state.last_values.get("humidity"))
        if "pm10" in reading.values and humidity is not None and humidity < FOG_HUMIDITY:
            self._dry_pm10 = {step_of(time): self._jumps["pm10"].level}
        return news

    def hold(self, now: float) -> bool:
        """Whether the silence of a source that reports changes confirms a jump."""
        return sum(self._jumps[name].hold(now) for name in self._on_change) > 0

    def held_at(self) -> float:
        """When `hold` may next say so."""
        return min((self._jumps[name].held_at() for name in self._on_change), default=math.inf)

    def values(self, last: int) -> dict[str, float]:
        """By quantity, up to the step with this index. In a replay, each is its latest hour's mean."""
        timeline, values = self._timeline, dict[str, float]()
        for index in range(last + 1 - _RECENT_STEPS, last + 1):
            if (step := timeline.steps.get(index)) and (names := step.counts.keys() & _QUANTITIES):
                means = {name: step.sums[name] / step.counts[name] for name in names}
                if "pm10" in means and means.get("humidity", math.inf) < FOG_HUMIDITY:
                    means["dry_pm10"] = means["pm10"]
                values |= means
            if index in self._dry_pm10:
                values["dry_pm10"] = self._dry_pm10[index]
        if timeline.live:
            latest = timeline.state.last_values | {name: own.level for name, own in self._jumps.items()}
            values = {name: latest.get(name, mean) for name, mean in values.items()}
        if timeline.state.monitor.humidity_stuck():
            values.pop("humidity", None)
        return values
