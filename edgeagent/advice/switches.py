"""Yes-or-no answers with hysteresis, and the memory that carries them over a restart.

The daemon stores the memory before it publishes, and hands it back at the next start.
"""

from collections.abc import KeysView
from typing import Literal, get_args

import msgspec

from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS

FACT = "advice"
"""The memory's name in the store."""

RoomName = Literal["ventilation", "stuffy", "harmful", "very_harmful", "damp", "frost", "fog", "weaker"]
Name = Literal["alert", "watch", "warning", "bad", RoomName]


class _Switch(msgspec.Struct, frozen=True, array_like=True):
    on: bool = False
    revised: int | None = None
    """The origin of the provisional forecast that last flipped it."""


class _Memory(msgspec.Struct, omit_defaults=True):
    """A stored format: add to its fields, never change them."""

    alert: dict[str, _Switch] = {}
    ventilation: dict[str, _Switch] = {}
    watch: dict[str, _Switch] = {}
    warning: dict[str, _Switch] = {}
    bad: dict[str, _Switch] = {}
    stuffy: dict[str, _Switch] = {}
    harmful: dict[str, _Switch] = {}
    very_harmful: dict[str, _Switch] = {}
    damp: dict[str, _Switch] = {}
    frost: dict[str, _Switch] = {}
    fog: dict[str, _Switch] = {}
    weaker: dict[str, _Switch] = {}
    windows: list[str] = []


_OFF = _Switch()


class Switches:
    """Each station's switches, by name. All start off."""

    def __init__(self, memory: str | None) -> None:
        """A memory that cannot be read starts afresh."""
        try:
            self._memory = msgspec.json.decode(memory or "{}", type=_Memory)
        except msgspec.DecodeError:
            self._memory = _Memory()
        self.changed = False

    def replace_windows(self, names: list[str]) -> list[str]:
        """Remember the config's windows, and return those that it had at the last start and has no more."""
        before, self._memory.windows = self._memory.windows, names
        self.changed |= before != names
        return [name for name in before if name not in names]

    def settle(self, name: Name, forecast: Forecast, verdict: bool | None) -> bool:
        """Give a station's switch a verdict, or None to leave it, and return its state."""
        switches = self.all(name)
        switch = switches.get(forecast.station, _OFF)
        # A restart issues the closed step's forecast again, which is older than the revision of it. And
        # the mean of an hour in which the air turned does not say whether it is bad now.
        lag = STEP_SECONDS if name == "bad" else 0
        recent = switch.revised is not None and 0 <= forecast.origin - switch.revised <= lag
        if verdict is not None and verdict != switch.on and (forecast.provisional or not recent):
            switch = _Switch(verdict, forecast.origin if forecast.provisional else None)
        if switches.get(forecast.station) != switch:
            switches[forecast.station], self.changed = switch, True
        return switch.on

    def is_on(self, name: RoomName, room: str) -> bool:
        return self.all(name).get(room, _OFF).on

    def turn(self, name: RoomName, room: str, on: bool) -> bool:
        """Set a room's switch, which goes by the present air and not by a forecast, and return its state."""
        if on != self.is_on(name, room):
            self.all(name)[room], self.changed = _Switch(on), True
        return on

    @property
    def rooms(self) -> KeysView[str]:
        """The stations that have been given advice on airing."""
        return self._memory.ventilation.keys()

    def add_room(self, room: str) -> None:
        if room not in self.rooms:
            self._memory.ventilation[room], self.changed = _OFF, True

    def all(self, name: Name) -> dict[str, _Switch]:
        """The switches of one name, by station."""
        return getattr(self._memory, name)  # type: ignore[no-any-return]

    def forget(self, station: str, *names: Name) -> None:
        """Drop a station's switches: those named, or all."""
        for name in names or get_args(Name):
            self.all(name).pop(station, None)
        self.changed = True

    def take_memory(self) -> str | None:
        """The memory, if it has changed since the last call."""
        changed, self.changed = self.changed, False
        return msgspec.json.encode(self._memory).decode() if changed else None
