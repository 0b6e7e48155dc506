"""Deletes a station or some of its hours, as its owner has asked."""

import sys
from collections.abc import Callable, Mapping

from edgeagent.forecast.settings import Settings
from edgeagent.steps import SETTLING_STEPS
from edgeagent.store.calibrating import calibrate_stored
from edgeagent.store.sqlite.erasing import Removal
from edgeagent.store.writer import Writer


def put_removal(
    store: Writer,
    removal: Removal,
    settings_of: Callable[[str], Settings],
    references: Mapping[str, str],
    pulse: Callable[[], None] = lambda: None,
) -> set[str]:
    """Delete it from the state, and return the stations that must learn again. Raises SaveError.

    A monitor that is removed whole leaves what it has taught. Hours that are deleted were wrong, and do not.
    """
    id, last = removal.station, store.last_step(removal.station)
    changed = store.erase(removal)
    if removal.span:
        if id in changed and removal.span[1] > (last or sys.maxsize) - SETTLING_STEPS:
            store.reset_state(id)
        wrong = range(max(removal.span[0], 0), removal.span[1])
        for other in [id, *(other for other, reference in references.items() if reference == id)]:
            if calibrate_stored(store, other, settings_of, pulse, wrong=wrong):
                changed.add(other)
    for other in changed:
        store.put_checkpoint(other, None)
        store.put_status(other, None)
    store.commit()
    return changed
