"""What a station says: the forecast of a closed step, a provisional one, or a fault."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from edgeagent.forecast import provisional
from edgeagent.forecast.aqi import Aqi, assess
from edgeagent.forecast.memory import Memory
from edgeagent.forecast.message import Forecast, Risk, Skill, Status, WeatherUsed
from edgeagent.forecast.ring import Ring
from edgeagent.forecast.risk import evidence
from edgeagent.forecast.scorecard import LOGGED_HORIZONS, RECENT_STEPS
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.serving.predictor import Frozen
from edgeagent.forecast.settings import Settings
from edgeagent.forecast.trainer import Prediction, Trainer
from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS, STEP_SECONDS, format_time
from edgeagent.sources.weather.view import WeatherView
from edgeagent.station.series.health import Health
from edgeagent.station.series.present import Present
from edgeagent.station.series.timeline import Timeline
from edgeagent.station.summary import Summary
from edgeagent.steps import SETTLING_STEPS, Step

WARM_STEPS = 24


class NoModelError(LookupError):
    """A station has had no PM2.5 to start from."""


class _Draft(NamedTuple):
    """The numbers of a forecast, before they are rounded and judged."""

    origin: int
    current: float
    past: Callable[[], Floats]
    """Gives the last 24 hourly means, for the index."""
    points: Floats
    unaided: Floats
    weather: WeatherView | None
    prediction: Prediction | None = None
    """None for a provisional forecast."""


class ForecastBuilder:
    """Writes one station's messages."""

    def __init__(
        self, station: str, settings: Settings, trainer: Trainer, timeline: Timeline, present: Present
    ) -> None:
        self._station, self._settings, self._present = station, settings, present
        self._trainer, self._timeline, self._state = trainer, timeline, timeline.state
        self._shares: tuple[Frozen | None, dict[str, float]] = (None, {})

    def memory(self) -> Memory:
        """What serves now. Before a first step has closed, that is a newborn on the latest reading."""
        if self._trainer.memory is not None:
            return self._trainer.memory
        if "pm25" not in self._state.last_values:
            raise NoModelError(f"{self._station} has had no PM2.5 yet")
        return self._trainer.newborn(self._origin(), self._state.last_values)

    def closed(self, step: Step, prediction: Prediction | None, now: float) -> Forecast:
        """The message of a closed step with PM2.5, which the trainer has taken last."""
        if step.faulty:
            return self.fault(now, step.index)
        return self._from_ring(step.index, prediction, now)

    def hourly(self, step: Step | None, prediction: Prediction | None, now: float) -> Forecast | None:
        """The live clock's message when an hour begins. `step` is the hour before, if it had readings."""
        self._skip_settled()
        monitor = self._state.monitor
        if not monitor.believed(now) or (step is not None and step.faulty):
            return None if monitor.heard is None else self.fault(now)
        return None if self._trainer.memory is None else self._from_ring(self._origin(), prediction, now)

    def provisional(self, now: float) -> Forecast | None:
        """A revision from the latest readings. It changes nothing that is learned."""
        trainer, timeline, origin = self._trainer, self._timeline, self._origin()
        timeline.hold(now)
        trainer.revise(timeline.take_revised())
        self._skip_settled()
        if not (minutes := timeline.minutes()):
            return None
        running = timeline.steps.get(origin + 1)
        step = provisional.read_open_step(minutes, timeline.present(now), self._state.monitor.cadence)
        memory = trainer.memory or trainer.newborn(origin, {"pm25": step.level})
        ring = memory.ring.until(origin)
        covariates = {} if running is None else running.means()

        def revised(view: WeatherView | None, before: Floats | None) -> Floats:
            def forecast_from(row: dict[str, float]) -> Floats:
                closed = ring.put(origin + 1, covariates | row)
                return trainer.serve(closed, memory.frozen, _an_hour_on(view)).points

            return provisional.revise(step, before, forecast_from)

        view = trainer.view(origin)
        before = trainer.serve(ring, memory.frozen, view) if ring.known[-1] else None
        unaided = revised(None, before and before.unaided)
        points = revised(view, before and before.points) if view else unaided
        past = partial(_day_until, ring, None, step.current)
        return self._write(_Draft(origin, step.current, past, points, unaided, view), memory, now)

    def fault(self, now: float, origin: int | None = None) -> Forecast:
        """The message while there is no usable PM2.5: what remains of the last good forecast."""
        origin = self._origin() if origin is None else origin
        state = self._state.monitor.judge(now).state
        if state == "ok":
            state, _ = self._state.monitor.stuck() or ("sensor_fault", "")
        good_origin, good = self._state.last_good or (origin, b"")
        points = np.frombuffer(good, np.float32).reshape(3, -1)[:, max(0, origin - good_origin) :]
        if origin < good_origin:
            points = points[:, :0]
        memory, rounded = self._trainer.memory, _rounded(points)
        return Forecast(
            station=self._station,
            issued=now,
            origin=origin * STEP_SECONDS,
            provisional=False,
            status=state,
            current=None,
            points=rounded,
            hourly_risk=evidence(points, self._settings.threshold).hourly.round(3),
            risk=Risk(self._settings.threshold, None, None),
            assess=partial(self._assess, partial(np.full, 24, np.nan, np.float32), rounded, origin),
            skill=Skill(None, None, 0) if memory is None else memory.scorecard.skill,
            weights={} if memory is None else self._weights(memory.frozen),
        )

    def summary(self, health: Health, forecast: Forecast | None) -> Summary:
        """A snapshot that shares nothing mutable."""
        memory, origin = self._trainer.memory, self._origin()
        recent = np.full(RECENT_STEPS, np.nan, np.float32)
        issued = np.full((RECENT_STEPS, len(LOGGED_HORIZONS), 3), np.nan, np.float32)
        if memory is not None:
            origin = min(origin, memory.ring.last + SETTLING_STEPS)
            ring = memory.ring.until(origin)
            recent, issued = _measured(ring, RECENT_STEPS), memory.scorecard.recent(ring)
        return Summary(
            station=self._station,
            health=health,
            forecast=forecast,
            last_reading_time=self._state.last_time,
            last_values=dict(self._state.last_values),
            frozen_at=None if memory is None else memory.frozen.origin * STEP_SECONDS,
            freezes_failed=0 if memory is None else memory.freezes_failed,
            origin=origin * STEP_SECONDS,
            recent=recent,
            issued=issued,
            skill_by_horizon=np.full(HORIZONS, np.nan)
            if memory is None
            else memory.scorecard.skill_by_horizon(),
        )

    def _origin(self) -> int:
        return 0 if self._state.open is None else self._state.open - 1

    def _skip_settled(self) -> None:
        """An empty step is no gap until it settles: late readings must be learned from like any others."""
        self._trainer.skip_to(self._origin() - SETTLING_STEPS)

    def _from_ring(self, origin: int, prediction: Prediction | None, now: float) -> Forecast:
        memory = self.memory()
        ring = memory.ring.until(origin)
        prediction = prediction or self._trainer.predict(ring, memory.frozen, self._trainer.view(origin))
        current = ring.values.item(0, -1)  # a slow sensor's last value stands for the hour
        past = partial(_day_until, ring, -1, current)
        served = prediction.served
        draft = _Draft(origin, current, past, served.points, served.unaided, prediction.weather, prediction)
        return self._write(draft, memory, now)

    def _write(self, draft: _Draft, memory: Memory, now: float) -> Forecast:
        origin, current, past, points, unaided, view, prediction = draft
        threshold, monitor = self._settings.threshold, self._state.monitor
        self._timeline.keep_good(origin, points[:, :HORIZONS].tobytes())
        risks = prediction.evidence if prediction else evidence(points, threshold)
        within_6, within_24 = memory.risk.risk(risks.rows)
        rounded = _rounded(points)
        status: Status = "ok" if memory.steps >= WARM_STEPS else "warming_up"
        return Forecast(
            station=self._station,
            issued=now,
            origin=origin * STEP_SECONDS,
            provisional=prediction is None,
            status=status,
            current=round(current, 2),
            present=self._present_values(draft),
            points=rounded[:HORIZONS],
            extended=rounded[HORIZONS:],
            hourly_risk=risks.hourly_within((within_6, within_24)).round(3),
            risk=Risk(threshold, round(within_6, 3), round(within_24, 3)),
            assess=partial(self._assess, past, rounded[:HORIZONS], origin),
            skill=memory.scorecard.skill,
            weights=self._weights(memory.frozen),
            members=None if prediction is None else prediction.served.members,
            weather=view and _used(view, memory.frozen),
            neighbours=near.heard() if (near := self._trainer.neighbours(origin)) else (),
            weather_view=view,
            unaided=view and unaided[1],
            heard=monitor.measured if self._timeline.live and not monitor.on_change else None,
        )

    def _present_values(self, draft: _Draft) -> dict[str, float]:
        """Live, the hour that has just closed is no guide to the present: the air may have turned in it."""
        timeline, pm25 = self._timeline, draft.current
        if timeline.live and draft.prediction and (minutes := timeline.minutes()):
            now = (draft.origin + 1) * STEP_SECONDS
            pm25 = provisional.read_open_step(minutes, timeline.present(now), None).current
        return self._present.values(draft.origin + timeline.live) | {"pm25": round(pm25, 2)}

    def _assess(self, past: Callable[[], Floats], points: Array, origin: int) -> Aqi:
        return assess(self._settings.aqi_scale, past(), points[:, 1], (origin + 1) * STEP_SECONDS)

    def _weights(self, frozen: Frozen) -> dict[str, float]:
        if self._shares[0] is not frozen:
            shares = frozen.weights.shares[:, :HORIZONS].mean(axis=1, dtype=np.float64).round(4).tolist()
            self._shares = frozen, dict(zip(frozen.members, shares, strict=True))
        return self._shares[1]


def _used(view: WeatherView, frozen: Frozen) -> WeatherUsed:
    share = frozen.weather.correction.share[0, :HORIZONS].mean().item()
    return WeatherUsed(format_time(view.issued), view.source, round(share, 3))


def _an_hour_on(view: WeatherView | None) -> WeatherView | None:
    """The same forecast as the next step would see it."""
    return view and view._replace(values=np.pad(view.values[:, 1:], ((0, 0), (0, 1)), "edge"))


def _measured(ring: Ring, steps: int) -> Floats:
    return np.where(ring.known[-steps:], ring.values[0, -steps:], np.nan)


def _day_until(ring: Ring, end: int | None, current: float) -> Floats:
    """The 23 hourly means before `end`, then `current`."""
    return np.concatenate((_measured(ring, 24)[:end][-23:], [current]), dtype=np.float32)


def _rounded(points: Floats) -> Array:
    return np.rint(np.multiply(points.T, 100, dtype=np.float64)) / 100
