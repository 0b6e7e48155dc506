"""Builds what a station publishes: the forecast of a closed step, a provisional one, or a fault."""

from functools import partial
from typing import NamedTuple

import numpy as np

from edgeagent.forecast import provisional
from edgeagent.forecast.aqi import Aqi, assess
from edgeagent.forecast.memory import Memory
from edgeagent.forecast.message import Forecast, Risk, Skill, Status, WeatherUsed
from edgeagent.forecast.regional import announcement
from edgeagent.forecast.ring import WINDOW, Ring
from edgeagent.forecast.risk import RiskNetwork, held_within, hourly_risk
from edgeagent.forecast.scorecard import LOGGED_HORIZONS, RECENT_STEPS
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.serving.predictor import Frozen
from edgeagent.forecast.settings import Settings
from edgeagent.forecast.trainer import Prediction, Trainer
from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS, STEP_SECONDS, format_time
from edgeagent.sources.weather.view import WeatherView
from edgeagent.station.series.health import Health
from edgeagent.station.series.minutes import present_minutes, recent_minutes
from edgeagent.station.series.present import Present
from edgeagent.station.series.timeline import Timeline
from edgeagent.station.summary import Summary
from edgeagent.steps import SETTLING_STEPS, Step

WARM_STEPS = 24


class NoModelError(LookupError):
    """A station has had no PM2.5 to start from."""


class _Draft(NamedTuple):
    """The numbers of a forecast, before they are rounded and given their risks."""

    ring: Ring
    """Up to the origin."""
    current: float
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
        """What serves now. Until a first step closes, that is an untrained model of the latest reading."""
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
        if not (minutes := recent_minutes(timeline)):
            return None
        running = timeline.steps.get(origin + 1)
        step = provisional.read_open_step(
            minutes, present_minutes(timeline, now), self._state.monitor.cadence
        )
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
        return self._write(_Draft(ring, step.current, points, unaided, view), memory, now)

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
        no_past, start = np.full(24, np.nan), (origin + 1) * STEP_SECONDS
        return Forecast(
            station=self._station,
            issued=now,
            origin=origin * STEP_SECONDS,
            provisional=False,
            status=state,
            current=None,
            points=rounded,
            hourly_risk=hourly_risk(points, self._settings.threshold).round(3),
            risk=Risk(self._settings.threshold, None, None),
            assess=partial(assess, self._settings.aqi_scale, no_past, rounded[:, 1], start),
            skill=Skill(None, None, 0) if memory is None else memory.scorecard.skill,
            weights={} if memory is None else self._weights(memory.frozen),
        )

    def summary(self, health: Health, forecast: Forecast | None) -> Summary:
        """A snapshot that shares nothing mutable."""
        memory, origin = self._trainer.memory, self._origin()
        recent = np.full(RECENT_STEPS, np.nan, np.float32)
        issued = np.full((RECENT_STEPS, len(LOGGED_HORIZONS), 3), np.nan, np.float32)
        skill_by_horizon = np.full(HORIZONS, np.nan)
        if memory is not None:
            origin = min(origin, memory.ring.last + SETTLING_STEPS)
            ring = memory.ring.until(origin)
            recent, issued = ring.latest_pm25(RECENT_STEPS), memory.scorecard.recent(ring)
            skill_by_horizon = memory.scorecard.skill_by_horizon()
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
            skill_by_horizon=skill_by_horizon,
        )

    def _origin(self) -> int:
        return 0 if self._state.open is None else self._state.open - 1

    def _skip_settled(self) -> None:
        """An empty step is no gap until it settles: late readings must be learned from like any others."""
        self._trainer.skip_to(self._origin() - SETTLING_STEPS)

    def _from_ring(self, origin: int, prediction: Prediction | None, now: float) -> Forecast:
        memory = self.memory()
        ring = memory.ring.until(origin)
        if prediction is None:
            view = self._trainer.view(origin)
            served = self._trainer.serve(ring, memory.frozen, view)
            prediction = Prediction(served, memory.risk.evidence(served.points), view)
        current = ring.values.item(0, -1)  # a slow sensor's last value stands for the hour
        served, _, view = prediction
        draft = _Draft(ring, current, served.points, served.unaided, view, prediction)
        return self._write(draft, memory, now)

    def _write(self, draft: _Draft, memory: Memory, now: float) -> Forecast:
        ring, current, points, unaided, view, prediction = draft
        origin, threshold, monitor = ring.last, self._settings.threshold, self._state.monitor
        if announced := announcement(memory.regional, view, origin, threshold):
            points = announced.widened(points)
        self._state.last_good = origin, points[:, :HORIZONS].tobytes()
        evidence = prediction.evidence if prediction and not announced else memory.risk.evidence(points)
        within_6, within_24 = memory.risk.risks(evidence)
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
            hourly_risk=held_within(hourly_risk(points, threshold), within_6, within_24).round(3),
            risk=Risk(threshold, round(within_6, 3), round(within_24, 3)),
            assess=partial(self._assess, draft, rounded[:HORIZONS], memory.risk.as_it_stands(), evidence),
            skill=memory.scorecard.skill,
            weights=self._weights(memory.frozen),
            members=None if prediction is None else prediction.served.members,
            weather=view and _used(view, memory.frozen),
            neighbours=near.heard() if (near := self._trainer.neighbours(origin)) else (),
            weather_view=view,
            unaided=view and unaided[1],
            measured=partial(ring.latest_pm25, WINDOW),
            factors=memory.record.factors,
            announcement=announced,
            indoor=bool(self._settings.place.completed(self._state.place).indoor),
            live=self._timeline.live,
            heard=monitor.measured if self._timeline.live and not monitor.on_change else None,
        )

    def _present_values(self, draft: _Draft) -> dict[str, float]:
        """Live, the hour that has just closed is no guide to the present: the air may have turned in it."""
        timeline, origin, pm25 = self._timeline, draft.ring.last, draft.current
        if timeline.live and draft.prediction and (minutes := recent_minutes(timeline)):
            now = (origin + 1) * STEP_SECONDS
            pm25 = provisional.read_open_step(minutes, present_minutes(timeline, now), None).current
        last = origin + 1 if timeline.live else origin
        return self._present.values(last) | {"pm25": round(pm25, 2)}

    def _assess(self, draft: _Draft, points: Array, risk: RiskNetwork, evidence: Floats) -> Aqi:
        """`current` stands for the last hour: the origin, or the hour now running."""
        measured = draft.ring.latest_pm25(24)
        before = measured[:-1] if draft.prediction else measured[1:]
        past = np.concatenate((before, [draft.current]), dtype=np.float32)
        start = (draft.ring.last + 1) * STEP_SECONDS
        return assess(self._settings.aqi_scale, past, points[:, 1], start, risk.chances(evidence))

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


def _rounded(points: Floats) -> Array:
    return np.rint(np.multiply(points.T, 100, dtype=np.float64)) / 100
