"""Whether a file's hours are stored already, under other times."""

from collections.abc import Sequence
from itertools import islice

from edgeagent.steps import Step
from edgeagent.store.reader import Reader

_WIDEST_HOURS = 14
_SAMPLE, _LEAST_VALUES, _ALIKE = 500, 4, 0.9


def shift_of(store: Reader, station: str, steps: Sequence[Step]) -> int:
    """The hours by which the same PM2.5 is stored later, as after an import in another zone. Else 0."""
    if not steps:
        return 0
    nearby = store.steps(station, steps[0].index - _WIDEST_HOURS, steps[-1].index + _WIDEST_HOURS + 1)
    stored = _pm25(list(islice(nearby, _SAMPLE)))
    new = _pm25(steps) if stored else {}
    for shift in sorted(range(-_WIDEST_HOURS, _WIDEST_HOURS + 1), key=abs):
        pairs = [(pm25, new[index - shift]) for index, pm25 in stored.items() if index - shift in new]
        equal = [own for own, other in pairs if own == other]
        if len(set(equal)) >= _LEAST_VALUES and len(equal) >= _ALIKE * len(pairs):
            return shift
    return 0


def _pm25(steps: Sequence[Step]) -> dict[int, float]:
    return {step.index: round(step.means()["pm25"], 3) for step in steps if "pm25" in step.counts}
