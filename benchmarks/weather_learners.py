"""What each of the papers' learners adds to the factory model's revision by the weather.

They get the rows that a station's read-out learned from, which hold the factory model's feature nodes.
Every eight weeks each is fitted afresh on the rows so far, and then corrects the next eight weeks.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

from edgeagent.forecast.corrector import Corrector, Lesson
from edgeagent.forecast.ring import Ring
from edgeagent.models import FFOBLS, SCN, SWOBLS, DropoutBABLS
from edgeagent.models.gram import Array

_BAND = 2
"""Horizons 11 to 24."""
_ROWS_PER_DAY = 48
_TURN = 56 * _ROWS_PER_DAY
_RIDGE = 500.0
_NODES = 24

_LAYER: dict[str, Any] = {"feature_groups": None, "enhancement_scale": 3, "ridge": _RIDGE, "normalize": False}
_FADING = partial(FFOBLS, forgetting=0.5 ** (1 / (365 * _ROWS_PER_DAY)), **_LAYER)
LEARNERS: dict[str, Callable[[], Any]] = {
    "FF-OBLS": partial(_FADING, enhancement_nodes=0),
    "FF-OBLS with random nodes": partial(_FADING, enhancement_nodes=_NODES),
    "SW-OBLS, 6 weeks": partial(SWOBLS, window=42 * _ROWS_PER_DAY, enhancement_nodes=0, **_LAYER),
    "SCN": partial(
        SCN,
        max_nodes=_NODES,
        candidates=24,
        patience=4,
        scales=(0.3, 1),
        direct_link=True,
        ridge=_RIDGE,
        normalize=False,
    ),
    "Dropout-BABLS": partial(
        DropoutBABLS, enhancement_nodes=4 * _NODES, max_iterations=30, tolerance=1e-3, **_LAYER
    ),
}


@contextmanager
def recorded_lessons() -> Iterator[list[Lesson]]:
    """Collect what the correctors of this process learn from."""
    lessons: list[Lesson] = []
    take = Corrector.take_lesson

    def recording(corrector: Corrector, ring: Ring) -> Lesson:
        lesson = take(corrector, ring)
        parts: list[Any] = [part[lesson.bands == _BAND] for part in lesson]
        lessons.append(Lesson(*parts))
        return lesson

    with mock.patch.object(Corrector, "take_lesson", recording):
        yield lessons


def compare(lessons: Sequence[Lesson]) -> list[tuple[float, float]]:
    """Errors over that without weather, alone and averaged with FF-OBLS: of none, and then of `LEARNERS`."""
    parts: list[Any] = [
        np.concatenate([lesson[at] for lesson in lessons]) for at in range(len(Lesson._fields))
    ]
    rows = Lesson(*parts)
    inputs, targets = rows.columns[:, rows.columns.any(axis=0)], rows.targets()[:, 0]
    shifts = np.tile(rows.proposal, (1 + len(LEARNERS), 1))
    for start in range(_TURN, len(inputs), _TURN):
        known = slice(start - 2 * _ROWS_PER_DAY)  # the last days' outcomes would not have settled
        for shift, learner in zip(shifts[1:], LEARNERS.values(), strict=True):
            fitted = learner().fit(inputs[known], targets[known], sample_weight=rows.weights[known])
            shift[start : start + _TURN] += fitted.predict(inputs[start : start + _TURN])

    def error(shift: Array | float) -> float:
        return float((rows.weights * np.abs(rows.residual - shift))[_TURN:].sum())

    return [(error(shift) / error(0), error((shift + shifts[1]) / 2) / error(0)) for shift in shifts]
