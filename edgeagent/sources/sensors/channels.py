"""Which of a sensor's two laser channels to believe when they disagree."""

from typing import Literal

_STUCK_REPEATS = 3
_DARK = 1.0  # µg/m³: what a failed laser or fan reads at most
_BLOCKED = 500.0  # µg/m³: beside a clean channel, this is an insect and not smoke


class Channels:
    """Follows one device's PM2.5 channels, to tell a stuck one from one that still varies."""

    __slots__ = ("_last", "_repeats")

    def __init__(self) -> None:
        self._last = (-1.0, -1.0)
        self._repeats = (0, 0)

    def dead(self, a: float, b: float) -> Literal["A", "B"] | None:
        """Take the next pair of values, and name the channel to leave out, if any."""
        repeats_a = self._repeats[0] + 1 if a == self._last[0] else 0
        repeats_b = self._repeats[1] + 1 if b == self._last[1] else 0
        self._last, self._repeats = (a, b), (repeats_a, repeats_b)
        if abs(a - b) < max(5, 0.7 * (a + b) / 2):  # the EPA's test of agreement
            return None
        if (repeats_a >= _STUCK_REPEATS) != (repeats_b >= _STUCK_REPEATS):
            return "A" if repeats_a > repeats_b else "B"
        lower_is_dead = min(a, b) < _DARK and max(a, b) < _BLOCKED
        return "A" if (a < b) == lower_is_dead else "B"
