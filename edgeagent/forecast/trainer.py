"""Closed steps in, forecasts out: the schedule of learning, refitting and freezing.

The schedule follows from the steps alone. So equal readings give equal forecasts, and a checkpoint with
the steps after it gives what an unbroken run gives.
"""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edgeagent.forecast.blend import Blend
from edgeagent.forecast.learners import OnlineLearners, online_names
from edgeagent.forecast.memory import Memory
from edgeagent.forecast.neighbours import NeighbourLearner, untrained_correction
from edgeagent.forecast.refit import FIRST_REFIT_STEPS, REFIT_STEPS, refit, refit_names, refit_samples
from edgeagent.forecast.regional import remembered
from edgeagent.forecast.ring import WINDOW, Ring, row_of
from edgeagent.forecast.risk import RiskNetwork, held_within, hourly_risk
from edgeagent.forecast.samples import DELAY, Samples
from edgeagent.forecast.scorecard import Scorecard
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.serving.neighbours import NeighbourView
from edgeagent.forecast.serving.predictor import BASELINES, Frozen, Weights, input_count, side_by_side
from edgeagent.forecast.serving.runtime import Query, Served, serve, serve_checked
from edgeagent.forecast.settings import ModelSettings, Settings
from edgeagent.forecast.track_record import NOTED_EVERY
from edgeagent.forecast.weather import WeatherLearner, untrained_weights
from edgeagent.models import Network
from edgeagent.readings import HORIZONS
from edgeagent.sources.weather.view import WeatherView
from edgeagent.steps import SETTLING_STEPS, Step

log = logging.getLogger(__name__)

_UPDATE_STEPS = 24
_YOUNGEST_FREEZE_STEPS = 6
_BAD_ANYWHERE = 35.0
"""Above this PM2.5 relief may be promised, however high the threshold."""
_WORTH_A_WATCH = 0.25
"""From this risk within 24 steps, a forecast counts as claiming that bad air will come."""
_RING_STEPS = WINDOW + DELAY + _UPDATE_STEPS + SETTLING_STEPS


WeatherAt = Callable[[int], WeatherView | None]
"""What was known of the weather when the step with this index closed."""


class Prediction(NamedTuple):
    """One forecast."""

    served: Served
    evidence: Floats
    """For the risks."""
    weather: WeatherView | None


class Trainer:
    """The models of one station. `memory` is None until a step with PM2.5 has closed."""

    def __init__(self, name: str, settings: Settings, weather: WeatherAt | None = None) -> None:
        self.memory: Memory | None = None
        self.weather = weather
        self._name, self._settings = name, settings

    def newborn(self, index: int, row: dict[str, float]) -> Memory:
        """The memory of a station whose only step is `row`."""
        model = self._settings.model
        ring = Ring.starting(index, row, _RING_STEPS)
        learners = OnlineLearners.untrained(model)
        members = member_names(model)
        blend = Blend.untrained(members)
        phase = round(100 * row["pm25"])
        return Memory(
            ring,
            learners,
            blend,
            Scorecard(index),
            RiskNetwork.untrained(index, self._settings.limits),
            self._assemble(ring, {}, blend, 0),
            phase,
            next_freeze=index + min(model.freeze_steps, _YOUNGEST_FREEZE_STEPS),
            next_update=index + 1,
            next_sample=index,
            next_refit=index + FIRST_REFIT_STEPS,
        )

    @property
    def refit_waits(self) -> bool:
        return self.memory is not None and self.memory.refitting is not None

    def start_untrained(self, steps: Sequence[Step]) -> None:
        """Serve the factory model from these closed steps, at once and without learning from them."""
        ring = None
        for step in steps:
            row = row_of(step, self._settings.correct)
            if ring is not None:
                ring = ring.put(step.index, row)
            elif "pm25" in row:
                ring = Ring.starting(step.index, row, _RING_STEPS)
        if ring is not None:
            memory = self.memory = self.newborn(ring.last, {"pm25": ring.values.item(0, -1)})
            memory.ring, memory.steps = ring, int(ring.known.sum())
            memory.frozen = self._assemble(ring, {}, memory.blend, 0)

    def revise(self, steps: Sequence[Step]) -> None:
        """Take late changes: the closed steps from the first that changed, in order."""
        for step in steps:
            memory = self.memory
            if memory is None or step.index > (last := memory.ring.last):
                self.close(step)
            elif step.faulty and step.index == memory.ring.first:
                self.memory = None  # its whole past is padded with that step's value
            elif step.index > last - SETTLING_STEPS:
                ring = memory.ring.put(step.index, row_of(step, self._settings.correct))
                if not ring.same_at(memory.ring, step.index):
                    before, memory.ring = memory.ring, ring.until(last)
                    memory.steps += int(memory.ring.known.sum() - before.known.sum())
                    memory.unfinished = {o: seen for o, seen in memory.unfinished.items() if o < step.index}

    def close(self, step: Step) -> Prediction | None:
        """Learn from the next closed step, and forecast from it if it had usable PM2.5."""
        index, row = step.index, row_of(step, self._settings.correct)
        pm25 = row.get("pm25")
        memory = self.memory
        if memory is not None:
            self.skip_to(index - 1)
            memory.ring = memory.ring.put(index, row)
        elif pm25 is not None:
            memory = self.memory = self.newborn(index, row)
        else:
            return None
        memory.steps += pm25 is not None
        if step.neighbours and self._settings.model.name not in BASELINES:
            memory.neighbours = memory.neighbours or NeighbourLearner.untrained(index)
            memory.neighbours.see(index, pm25, step.neighbours)
        freeze, view = _freeze_is_due(memory), self.view(index)
        if freeze or index >= memory.next_update:
            self.learn(memory)
        checked = self.freeze(memory, view) if freeze else None
        if pm25 is None:
            return None
        served = checked or self.serve(memory.ring, memory.frozen, view)
        prediction = Prediction(served, memory.risk.evidence(served.points), view)
        _keep_for_learning(memory, prediction)
        if index % NOTED_EVERY == 0:
            _keep_claims(memory, prediction, pm25, self._settings.threshold)
        return prediction

    def skip_to(self, index: int) -> None:
        """Close the steps up to `index` as gaps. The work is bounded, however long the gap."""
        memory = self.memory
        if memory is None or index <= memory.ring.last:
            return
        while memory.next_update <= index:
            if not (memory.ring.known.any() or memory.scorecard.issued):  # nothing is left to learn
                memory.next_update += (index - memory.next_update) // _UPDATE_STEPS * _UPDATE_STEPS
            memory.ring = memory.ring.until(memory.next_update)
            self.learn(memory)
        memory.ring = memory.ring.until(index)

    def view(self, origin: int) -> WeatherView | None:
        """The weather for a forecast from this step, if there is any and the model takes it."""
        wanted = self._settings.model.name != "persistence"
        return self.weather(origin) if self.weather and wanted else None

    def neighbours(self, origin: int) -> NeighbourView | None:
        """Those that a forecast from this step draws on. They are known for the latest step only."""
        learner = self.memory and self.memory.neighbours
        return learner.view() if learner and learner.last == origin else None

    def serve(self, ring: Ring, frozen: Frozen, view: WeatherView | None) -> Served:
        """A forecast from the end of a ring. It changes nothing."""
        return serve(self._query(ring, frozen, view))

    def learn(self, memory: Memory) -> None:
        """Take in all that has finished since the last update."""
        # On the first day it learns hourly, so that a new owner sees a skill at once.
        first_day = memory.ring.last - memory.ring.first < _UPDATE_STEPS
        memory.next_update = memory.ring.last + (1 if first_day else _UPDATE_STEPS)
        new = self._finished_samples(memory)
        memory.learners.learn(new, memory.next_sample, self._settings.model)
        if due := memory.scorecard.score(memory.ring):
            memory.blend.learn(due)
        memory.risk.learn(memory.ring)
        memory.record.learn(memory.ring)
        if memory.weather:
            memory.weather.learn(memory.ring)
        if memory.neighbours:
            memory.neighbours.corrector.learn(memory.ring)

    def freeze(self, memory: Memory, view: WeatherView | None) -> Served | None:
        """Solve, check and swap in, and return what the check served. If that fails, the last model stays."""
        ring, model = memory.ring, self._settings.model
        age = ring.last - ring.first
        interval = min(model.freeze_steps, max(_YOUNGEST_FREEZE_STEPS, age // 16))
        memory.next_freeze = ring.last + interval - (age + memory.phase) % interval
        self.finish_refit()
        checked: Served | None
        try:
            networks = memory.learners.networks(model.ridge) | memory.refitted
            frozen = self._assemble(ring, networks, memory.blend, memory.steps)
            if memory.weather:
                frozen = frozen._replace(weather=memory.weather.solve())
            if memory.neighbours:
                frozen = frozen._replace(neighbours=memory.neighbours.solve())
            checked = serve_checked(self._query(ring, frozen, view))
        except Exception as error:
            memory.freezes_failed += 1
            if not memory.failing:
                log.warning("%s: a freeze failed, and the last good model serves: %s", self._name, error)
            memory.failing, checked = True, None
        else:
            if memory.failing:
                log.info("%s: freezes work again", self._name)
            memory.frozen, memory.failing = frozen, False
            memory.freezes += 1
        if ring.last >= memory.next_refit:
            memory.next_refit = ring.last + min(age, REFIT_STEPS)
            memory.refitting = refit_samples(memory.learners.window)
        return checked

    def finish_refit(self) -> None:
        """Do the refit that the last freeze asked for. Whenever that is done, it counts from the next."""
        memory = self.memory
        if memory is None or memory.refitting is None:
            return
        samples, memory.refitting = memory.refitting, None
        try:
            memory.refitted |= refit(samples, self._settings.model)
        except Exception as error:
            memory.freezes_failed += 1
            memory.next_refit = min(memory.next_refit, memory.frozen.origin + FIRST_REFIT_STEPS)
            log.warning("%s: a refit failed, and the last good one serves: %s", self._name, error)

    def _query(self, ring: Ring, frozen: Frozen, view: WeatherView | None) -> Query:
        return Query(ring, frozen, view, self.neighbours(ring.last))

    def _finished_samples(self, memory: Memory) -> Samples:
        """Where late readings changed what an origin saw, it is served again from the settled steps."""
        ring, end = memory.ring, max(memory.next_sample, memory.ring.last - DELAY + 1)
        seen = {}
        for origin in ring.measured(memory.next_sample, end):
            if origin not in memory.unfinished:
                noted = memory.weather is not None and memory.weather.corrector.awaits(origin)
                view = None if noted else self.view(origin)
                served = self.serve(ring.until(origin), memory.frozen, view)
                memory.unfinished[origin] = served.seen
                _note_weather(memory, origin, served)
            seen[origin] = memory.unfinished.pop(origin)
        memory.next_sample = end
        return Samples.finish(ring, seen) if seen else Samples.none()

    def _assemble(self, ring: Ring, networks: dict[str, Network], blend: Blend, steps: int) -> Frozen:
        members = member_names(self._settings.model)
        weights = Weights(
            *side_by_side([networks.get(member) for member in members], input_count(ring.columns)),
            np.array([[member != "persistence"] for member in members], np.float32),
            blend.shares(steps),
            blend.widths(),
        )
        frozen = Frozen(
            "blend", ring.columns, members, weights, ring.last, untrained_weights(), untrained_correction()
        )
        name = self._settings.model.name
        return frozen if name == "blend" else frozen.only(name)


def _keep_for_learning(memory: Memory, prediction: Prediction) -> None:
    """Keep the forecast from the latest step until its outcomes are known."""
    served, origin = prediction.served, memory.ring.last
    rows = served.points[:, :HORIZONS], served.alone[:, :HORIZONS], served.members
    memory.scorecard.issued[origin] = np.concatenate(rows)
    memory.risk.waiting[origin] = prediction.evidence
    memory.regional = remembered(memory.regional, prediction.weather, origin)
    memory.unfinished[origin] = served.seen
    _note_weather(memory, origin, served)
    if memory.neighbours and served.neighbours is not None:
        corrector = memory.neighbours.corrector
        corrector.note(origin, served.offset, served.alone, served.unaided, served.neighbours)


def _keep_claims(memory: Memory, prediction: Prediction, pm25: float, threshold: float) -> None:
    """Keep what an outlook could claim of this forecast, to learn how often such claims come true."""
    points, origin = prediction.served.points, memory.ring.last
    if pm25 > min(threshold, _BAD_ANYWHERE):
        memory.record.note_relief(origin, threshold, pm25, points)
    if pm25 <= threshold and (risks := memory.risk.risks(prediction.evidence))[1] >= _WORTH_A_WATCH:
        hourly = held_within(hourly_risk(points, threshold), *risks).tolist()
        memory.record.note_onset(origin, threshold, hourly, risks[1])


def _note_weather(memory: Memory, origin: int, served: Served) -> None:
    if served.weather:
        memory.weather = memory.weather or WeatherLearner.untrained(origin)
        memory.weather.note(origin, served)


def _freeze_is_due(memory: Memory) -> bool:
    """A freeze waits for a step with PM2.5, unless PM2.5 only ever comes after its step has closed."""
    ring = memory.ring
    if not ring.known[-1]:
        return ring.last >= memory.next_freeze + SETTLING_STEPS and bool(ring.known[-SETTLING_STEPS:].any())
    return ring.last >= memory.next_freeze or (ring.columns != memory.frozen.columns and not memory.failing)


def member_names(settings: ModelSettings) -> tuple[str, ...]:
    """The predictors that are blended. Persistence comes last."""
    return (*online_names(settings), *refit_names(settings), "factory", "persistence")
