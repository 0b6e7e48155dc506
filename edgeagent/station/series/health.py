"""A station's health as it is stored and published: its state, its warnings and what it has dropped."""

from typing import Literal, Self

import msgspec

from edgeagent.readings import format_time
from edgeagent.remarks import Remark

State = Literal["ok", "stale", "sensor_fault"]

Problem = Remark | str
"""Text is shown as it is: it was stored by an earlier release."""

Condition = Literal["smoke", "at_limit", "no_broker", "doubted", "doubtful"]
"""Why advice cannot rely on a forecast alone. Others contradict a doubted sensor. A doubtful one reads 0."""
DISAGREES, SMOKE, NO_BROKER, CLOCK_BEHIND = "disagrees", "smoke", "no_broker", "clock_behind"


class Notice(msgspec.Struct, frozen=True):
    """A warning: forecasts go on. Several problems may share its code, which is public."""

    code: str
    problem: Problem = msgspec.field(name="text")
    since: str | None = None

    @classmethod
    def of(cls, code: str, since: float | None, problem: Problem | None = None) -> Self:
        """By default the problem has the warning's own code, and no values."""
        return cls(code, Remark(code) if problem is None else problem, format_time(since) if since else None)


class Health(msgspec.Struct, frozen=True):
    """While the state is `ok`, the reason is the first warning's problem. A stored format."""

    state: State
    reason: Problem | None
    dropped: dict[str, int]
    since: str | None = None
    """When what the reason names began, or when PM2.5 last arrived."""
    warnings: tuple[Notice, ...] = ()

    @property
    def doubted(self) -> bool:
        """Whether other sensors contradict this one, so that its values cannot be trusted."""
        return self.has(DISAGREES)

    @property
    def sensor_state(self) -> State:
        """The state of the sensor alone. A wrong clock makes a station stale, but its sensor still works."""
        return "ok" if self.has(CLOCK_BEHIND) else self.state

    @property
    def condition(self) -> Condition | None:
        if self.state == "sensor_fault":
            return "smoke" if self.has(SMOKE) else "at_limit"
        if self.has(NO_BROKER):
            return "no_broker"
        if self.doubted:
            return "doubted"
        return "doubtful" if self.has("near_zero") else None

    def has(self, code: str) -> bool:
        return any(warning.code == code for warning in self.warnings)

    def warned(self, *notices: Notice) -> Self:
        """With further warnings."""
        health = msgspec.structs.replace(self, warnings=self.warnings + notices)
        if notices and self.reason is None:
            return msgspec.structs.replace(health, reason=notices[0].problem, since=notices[0].since)
        return health
