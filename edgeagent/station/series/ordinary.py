"""A short cut for files, which have many readings to the hour and seldom anything odd among them."""

from collections import deque
from functools import partial
from itertools import repeat
from operator import eq, lt

from edgeagent.readings import STEP_SECONDS, Reading
from edgeagent.station.series.health import LOWEST_CEILING
from edgeagent.station.series.timeline import Timeline
from edgeagent.steps import step_of


def add_ordinary(timeline: Timeline, hour: list[Reading]) -> bool:
    """Count an hour's inner readings as `Timeline.add` does, if none of its rules can apply to any.

    Otherwise it does nothing, and returns False. Add the first reading before, and the last one after.
    The inner ones leave no fingerprint, so no copy of them may come later.
    """
    state, monitor, first = timeline.state, timeline.state.monitor, hour[0]
    times, rows = [reading.time or 0 for reading in hour], [reading.values for reading in hour]
    step, quantities = timeline.steps.get(index := step_of(times[0])), first.values.keys()
    if not (
        step is not None
        and (index, first.time) == (state.open, state.last_time)
        and step.raw
        and not (step.faulty or state.held or state.leap or state.devices.shares)
        and monitor.far_from_stuck()
        and "pm25" in quantities
        and ("humidity" in quantities or not monitor.humidity.count)
        and all(map(lt, times, times[1:]))
        and all(map(eq, map(dict.keys, rows), repeat(quantities)))
        and hour == list(map(partial(Reading, first.station, marks=step.marks), times, rows))
    ):
        return False
    times, rows = times[1:-1], rows[1:-1]
    columns = {quantity: [row[quantity] for row in rows] for quantity in quantities}
    if max(columns["pm25"]) >= LOWEST_CEILING:
        return False
    deque(map(monitor.hear_humidity, columns.get("humidity", ()), times), 0)
    deque(map(monitor.hear, columns["pm25"], times, times), 0)
    step.add_all(columns, [int(time % STEP_SECONDS) // 60 for time in times])
    return True
