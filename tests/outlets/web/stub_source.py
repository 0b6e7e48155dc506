"""A daemon's answers, made up, so that every state of the page can be shown."""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from edgeagent.forecast.aqi import assess
from edgeagent.forecast.bands import TOPS
from edgeagent.forecast.message import Forecast, Risk, Skill, WeatherUsed
from edgeagent.forecast.scorecard import RECENT_STEPS
from edgeagent.outlets.web.source import History, Latest, Snapshot, Vitals
from edgeagent.places import Place
from edgeagent.readings import QUANTITIES, format_time
from edgeagent.remarks import remark
from edgeagent.sources.weather.issue import BEHIND, WEATHER
from edgeagent.sources.weather.view import HOURS, WeatherView
from edgeagent.station.series.health import Health
from edgeagent.station.summary import Summary
from edgeagent.store.hours import Hour
from tests.homes import home

ORIGIN = 1_772_618_400  # 2026-03-04T10:00:00Z
SPREAD = np.array([0.7, 1, 1.4])


def summary(
    name, level=20.0, *, hours=RECENT_STEPS, state="ok", reason=None, ahead=24, scale="us-epa", smog=0
):
    """A station with `hours` of history around `level`. Calm weather adds `smog` during the coming night."""
    hour = np.arange(1 - RECENT_STEPS, 49)
    usual = level * (1 + 0.5 * np.sin(hour * np.pi / 12))
    night = np.exp(-(((hour - 14) / 6) ** 2))
    air = usual + smog * night
    recent = (air[:RECENT_STEPS] * np.random.default_rng(0).lognormal(0, 0.15, RECENT_STEPS)).astype("f4")
    issued = np.repeat(air[:RECENT_STEPS, None, None] * SPREAD, 3, axis=1).astype("f4")
    recent[: RECENT_STEPS - hours] = issued[: RECENT_STEPS - hours] = np.nan
    points = (air[RECENT_STEPS:, None] * SPREAD)[: 48 if state == "ok" else ahead].round(2)
    risks = (points[:, 1] ** 6 / (points[:, 1] ** 6 + 35**6)).round(3)
    highest = points[:24, 1].max(initial=0).item()
    chances = [highest**6 / (highest**6 + top**6) for top in TOPS[scale]["pm25"] if state == "ok"]
    weather = np.full((len(WEATHER), HOURS), np.nan, "f4")
    weather[list(WEATHER).index("wind_speed")] = 4 - 3.6 * night[RECENT_STEPS - 1 - BEHIND :]
    forecast = Forecast(
        station=name,
        issued=ORIGIN + 3602,
        origin=ORIGIN,
        provisional=not hours,
        status=state if hours else "warming_up",
        current=level if state == "ok" else None,
        present={"pm25": level} if state == "ok" else {},
        measured=lambda: recent,
        points=points[:24],
        extended=points[24:],
        hourly_risk=risks,
        risk=Risk(35.0, *((max(risks[:6].tolist()), max(risks.tolist())) if state == "ok" else (None, None))),
        assess=lambda: assess(scale, recent[-24:], points[:24, 1], ORIGIN + 3600, chances),
        skill=Skill(0.82, 0.79, hours) if hours else Skill(None, None, 0),
        weights={"ff-obls": 0.3, "sw-obls": 0.2, "factory": 0.45, "persistence": 0.05},
        weather=WeatherUsed(format_time(ORIGIN), "open-meteo", 0.9) if smog else None,
        weather_view=WeatherView(weather, ORIGIN, "open-meteo") if smog else None,
        unaided=usual[RECENT_STEPS:].astype("f4") if smog else None,
    )
    return Summary(
        station=name,
        health=Health(state, reason, {"duplicate": 3}, reason and format_time(ORIGIN - 7200)),
        forecast=forecast,
        last_reading_time=ORIGIN + 3600,
        last_values={"pm25": level, "humidity": 71.0},
        frozen_at=ORIGIN - 7200 if hours else None,
        freezes_failed=0,
        origin=ORIGIN,
        recent=recent,
        issued=issued,
        skill_by_horizon=np.linspace(0.95, 0.7, 24) if hours else np.full(24, np.nan),
    )


def every_state():
    """One station in each state that the page must handle, from the most urgent to the least."""
    sparse = summary("sparse", 22, scale="eu-eaqi")
    sparse.recent[::2] = sparse.issued[::2] = np.nan
    unheard = summary("unheard", hours=0, state="stale", reason=remark("sentinel"))
    return [
        summary("pinned", state="sensor_fault", reason=remark("pinned", pm25=999.9), ahead=9),
        summary("silent", state="stale", reason=remark("silent"), ahead=0),
        msgspec.structs.replace(unheard, forecast=None, last_reading_time=None, last_values={}, origin=0),
        summary("a_very_long_name_" * 4, 1200, scale="in-naqi"),
        summary("hazardous", 308),
        summary("worsening", 7, smog=52),
        sparse,
        summary("porch", 18, reason=remark("fog")),
        summary("new", 12, hours=0),
        summary("clean", 4),
        summary("spotless", 0, scale="cn-hj633"),
    ]


def some_places():
    return {
        "hazardous": Place((50.06, 19.94)),
        "worsening": Place((50.08, 19.99)),
        "clean": Place((50.03, 19.9)),
        "silent": Place((50.09, 19.91)),
        "new": Place((50.05, 20.0), indoor=True),
        "porch": Place((50.04, 19.97), indoor=True),
    }


@dataclass
class StubSource:
    summaries: list[Summary] = field(default_factory=every_state)
    places: dict[str, Place] = field(default_factory=some_places)
    names: dict[str, str] = field(default_factory=dict)
    readings: dict[str, float] = field(default_factory=dict)
    heard_at: dict[str, float] = field(default_factory=dict)
    self_placed: tuple[str, ...] = ()
    problem: str | None = None
    messages: int = 120
    busy: bool = False

    def vitals(self):
        return Vitals(
            id="pi",
            clock="replay",
            connected=not self.problem,
            problem=self.problem,
            messages=self.messages,
            readings=100,
            forecasts=7,
            dropped={"unreadable": 2},
        )

    def ids(self):
        return [one.station for one in self.summaries]

    def latest(self):
        return [Latest(one.station, one.health, one.forecast, _outlook(one)) for one in self.summaries[::-1]]

    def shown_name(self, station):
        return self.names.get(station, station)

    def reading(self, station):
        return self.readings.get(station)

    def heard(self, station):
        return self.heard_at.get(station)

    def placed_by_owner(self, station):
        return station not in self.self_placed

    def hours(self, station, since, until):
        times, values = self.history(station, since, until)
        pm25 = values[:, 0].astype(float).round(2).tolist()
        return [
            Hour(at, {"pm25": one}, one) for at, one in zip(times.tolist(), pm25, strict=True) if one >= 0
        ]

    def rating(self):
        return 35.0, "us-epa"

    def place(self, station):
        return self.places.get(station, Place())

    def snapshot(self, station):
        if self.busy:
            raise TimeoutError
        return Snapshot(self.summary(station), _outlook(self.summary(station)))

    def summary(self, station):
        return next((one for one in self.summaries if one.station == station), None)

    def history(self, station, since, until):
        """The last week, over and over for two years."""
        pm25 = np.tile(self.summary(station).recent, 104)
        steps = ORIGIN // 3600 + np.arange(1 - len(pm25), 1)
        values = np.full((len(pm25), len(QUANTITIES)), np.nan, "f4")
        values[:, 0] = pm25
        wanted = (since <= steps) & (steps < until) & np.isfinite(pm25)
        return History(3600 * steps[wanted], values[wanted])


def _outlook(summary):
    adviser = home()
    if summary.forecast:
        adviser.update(summary.forecast)
    return adviser.outlooks.get(summary.station)
