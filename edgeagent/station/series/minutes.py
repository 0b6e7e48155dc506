"""A timeline's latest corrected PM2.5 by minute, from which a provisional forecast is made.

Minutes count from the start of the open step, so those of earlier steps are negative.
"""

from edgeagent.station.series.timeline import Timeline
from edgeagent.steps import Minutes, Step


def recent_minutes(timeline: Timeline) -> Minutes:
    """Those of the last two steps with PM2.5, without wild readings. A faulty step hides all before it."""
    minutes: Minutes = {}
    for step in _steps_with_pm25(timeline)[-2:]:
        if step.faulty:
            minutes = {}
        else:
            minutes |= _corrected(timeline, step, step.calm_minutes(), start=60 * step.index)
    return minutes


def present_minutes(timeline: Timeline, now: float) -> Minutes:
    """After a jump or a spike, the readings that show the present air. Otherwise empty."""
    steps = _steps_with_pm25(timeline)
    return _corrected(timeline, steps[-1], timeline.state.jumps.present(now), start=0) if steps else {}


def _steps_with_pm25(timeline: Timeline) -> list[Step]:
    return [step for _, step in sorted(timeline.steps.items()) if "pm25" in step.counts]


def _corrected(timeline: Timeline, step: Step, minutes: Minutes, start: int) -> Minutes:
    """Correct them as `step` is corrected. They count from `start`, which is in minutes since 1970."""
    assert timeline.open is not None
    shift = start - 60 * timeline.open
    return {
        minute + shift: (count * step.corrected(total / count, timeline.correct), count)
        for minute, (total, count) in minutes.items()
    }
