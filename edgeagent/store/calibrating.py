"""Brings stored calibrations up to date with a history or a config that has changed."""

import math
from collections.abc import Callable

from edgeagent.forecast.ring import row_of
from edgeagent.forecast.settings import Settings
from edgeagent.station.series.calibration import recalibrate
from edgeagent.store.writer import Writer

RULES_FACT, RULES = "calibration_rules", "1"
"""Raise it when the calibrator comes to refuse references that it once learned from. Each start checks it."""


def calibrate_stored(
    store: Writer,
    id: str,
    settings_of: Callable[[str], Settings],
    pulse: Callable[[], None],
    since: float = math.inf,
    wrong: range = range(0),
) -> bool:
    """Pair a station's stored hours with its reference's, and say whether that changed any.

    `since` is the first step with a reference whose own values are new. The `wrong` steps' references are
    dropped. `pulse` is called at each step.
    """
    if (reference := settings_of(id).reference) is None:
        return False
    correct = settings_of(reference).correct
    rows = ((step.index, row_of(step, correct)) for step in store.steps(reference))
    references = {index: row["pm25"] for index, row in rows if "pm25" in row}
    changed = False
    for step in recalibrate(store.steps(id), references, since, wrong):
        store.put_steps(id, [step])
        pulse()
        changed = True
    if changed:
        store.put_checkpoint(id, None)
    return changed
