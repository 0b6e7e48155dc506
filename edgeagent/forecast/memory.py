"""All that a station has learned: a cache of its history."""

from dataclasses import dataclass, field, is_dataclass
from typing import Any, Self

import numpy as np

from edgeagent.forecast.blend import Blend
from edgeagent.forecast.learners import OnlineLearners
from edgeagent.forecast.neighbours import NeighbourLearner
from edgeagent.forecast.regional import RegionalPast
from edgeagent.forecast.ring import Ring
from edgeagent.forecast.risk import RiskNetwork
from edgeagent.forecast.samples import Samples
from edgeagent.forecast.scorecard import Scorecard
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.serving.predictor import Frozen
from edgeagent.forecast.track_record import TrackRecord
from edgeagent.forecast.weather import WeatherLearner
from edgeagent.models import Network
from edgeagent.models.gram import Gram


@dataclass
class Memory:
    """`Trainer` changes it, and `checkpoint` stores it."""

    ring: Ring
    learners: OnlineLearners
    blend: Blend
    scorecard: Scorecard
    risk: RiskNetwork
    frozen: Frozen
    phase: int
    """Taken from the data, so that stations which start together do not freeze together."""
    next_freeze: int
    next_update: int
    next_sample: int
    next_refit: int
    unfinished: dict[int, Floats] = field(default_factory=dict)
    """By origin, for the samples whose targets have not all settled: `Served.seen`."""
    refitted: dict[str, Network] = field(default_factory=dict)
    refitting: Samples | None = None
    """What a requested refit works on. It takes effect at the next freeze."""
    record: TrackRecord = field(default_factory=TrackRecord)
    weather: WeatherLearner | None = None
    regional: RegionalPast | None = None
    neighbours: NeighbourLearner | None = None
    steps: int = 0
    freezes: int = 1
    freezes_failed: int = 0
    failing: bool = False

    def copy(self) -> Self:
        """A copy that can go on learning without changing this one. It is much cheaper than a deep copy."""
        twin: Self = _copied(self)
        return twin


def _copied(part: Any) -> Any:
    """Tuples, and the arrays inside lists and dicts, are never changed in place, so they are shared."""
    if isinstance(part, np.ndarray | list):
        return part.copy()
    if isinstance(part, dict):
        return {key: _copied(value) if type(value) is Gram else value for key, value in part.items()}
    if isinstance(part, Gram) or is_dataclass(part):
        twin = object.__new__(type(part))
        vars(twin).update({name: _copied(value) for name, value in vars(part).items()})
        return twin
    return part
