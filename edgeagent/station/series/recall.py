"""Fills a timeline again after a restart, also where the wall clock is now behind the stored history."""

from collections.abc import Iterable

from edgeagent.readings import STEP_SECONDS
from edgeagent.station.series.timeline import CLOCK_SLACK_SECONDS, Timeline
from edgeagent.steps import Step, step_of

_LONGEST_HELD_DOWNTIME_SECONDS = 900


def meet_clock(timeline: Timeline, now: float) -> None:
    """Move the saved state back to a wall clock that is behind it, and hold no value over a long stop."""
    timeline.started, state = now, timeline.state
    if state.open is not None and step_of(now) < state.open:
        state.open, state.held = step_of(now), None
    state.monitor.heard = state.monitor.heard and min(state.monitor.heard, now)
    state.last_time = state.last_time and min(state.last_time, now)
    if state.held is not None and now - 60 * state.held.counted > _LONGEST_HELD_DOWNTIME_SECONDS:
        state.held = None


def recall(timeline: Timeline, stored: Iterable[Step]) -> list[Step]:
    """Take back the latest stored steps, in order, and return those that are closed."""
    state, started, past = timeline.state, timeline.started, []
    for step in stored:
        if _reaches_past(step, started) and "pm25" in step.counts:
            timeline.protected.add(step.index)
            timeline.protected_until = _end_of(step)
        if step.index * STEP_SECONDS <= started:
            state.open = max(timeline.begin(step.index), step.index)
            timeline.keep(step)
            timeline.settle()
            past.append(step)
        elif step.index not in timeline.protected:
            timeline.ahead[step.index] = step
    shown = timeline.steps.get(step_of(started)) if timeline.behind else None
    if shown and "pm25" in shown.counts:  # the hour that the clock shows is over too
        timeline.protected.add(shown.index)
    _take_latest_values(timeline)
    return [step for step in past if step.index != state.open]


def _take_latest_values(timeline: Timeline) -> None:
    """The saved state may know nothing of the last stored readings, as after an import."""
    state = timeline.state
    for index, step in timeline.steps.items():
        start = index * STEP_SECONDS
        if "pm25" in step.counts and (state.last_time is None or state.last_time < start):
            minute = max(step.detail.minutes, default=0) if step.detail else 0
            state.last_time = state.monitor.heard = start + 60 * minute
            state.last_values.update(step.means())


def _reaches_past(step: Step, now: float) -> bool:
    """Whether a stored step holds readings from after `now`, so that the clock must have gone back."""
    start = step.index * STEP_SECONDS
    if not start <= now < start + STEP_SECONDS:
        return start > now
    return step.detail is None or _end_of(step) > now + CLOCK_SLACK_SECONDS


def _end_of(step: Step) -> int:
    """The time of a stored step's last PM2.5, as far as that is known."""
    return step.index * STEP_SECONDS + 60 * (max(step.detail.minutes, default=0) if step.detail else 60)
