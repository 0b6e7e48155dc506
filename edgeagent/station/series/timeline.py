"""Which step a reading belongs to, whether it counts, and when steps close and settle."""

import math
import struct
from collections.abc import Iterable

from msgspec.structs import replace

from edgeagent.correction import Correction
from edgeagent.places import Place, kilometres
from edgeagent.readings import QUANTITIES, STEP_SECONDS, Marks, Reading
from edgeagent.station.series.calibration import Calibrator
from edgeagent.station.series.monitor import HOLD_SECONDS
from edgeagent.station.series.state import Held, TimelineState
from edgeagent.steps import SETTLING_STEPS, Detail, Step, step_of

OLDEST_SECONDS = 7 * 3600
"""On the live clock, the greatest age at which a reading still counts."""

CLOCK_SLACK_SECONDS = 600
"""How far the wall clock may step back before that counts as having been set."""

_JITTER_KM = 0.1
_FINGERPRINT = struct.Struct("q")
# Fingerprints are stored, so a quantity keeps its number: its name's length, and its rank among such names.
_NUMBERS = {
    name: len(name) + 100 * [other for other in QUANTITIES if len(other) == len(name)].index(name)
    for name in QUANTITIES
}


class Timeline:
    """The open step and the closed ones that have not settled."""

    def __init__(self, state: TimelineState, correct: Correction, *, calibrated: bool = False) -> None:
        self.state, self.correct = state, correct
        self.calibrator = Calibrator() if calibrated else None
        self.steps: dict[int, Step] = {}
        self.started = math.inf
        """The wall clock's time at the station's start. Infinite on the replay clock."""
        self.protected: set[int] = set()
        """The stored steps with PM2.5 that lie ahead of a clock that went back. They are never saved over."""
        self.protected_until = 0.0
        """When the readings in those steps end."""
        self.ahead: dict[int, Step] = {}
        """The other stored steps ahead of the clock. Readings are added to each when its hour comes."""
        self.revisions = 0
        """Goes up when a closed step changes. History does not say when, so a restore cannot repeat that."""
        self._changed: dict[int, Step] = {}
        self._revised_from: int | None = None

    @property
    def open(self) -> int | None:
        """The index of the step now running. None before the first PM2.5."""
        return self.state.open

    @property
    def live(self) -> bool:
        """Whether it runs on the wall clock."""
        return self.started < math.inf

    @property
    def behind(self) -> bool:
        """Whether the wall clock was well behind the stored history at the start."""
        return self.protected_until > self.started + CLOCK_SLACK_SECONDS

    def begin(self, index: int) -> int:
        """The open step, which is `index` if there was none."""
        if self.state.open is None:
            self.state.open = index
        return self.state.open

    def keep(self, step: Step) -> None:
        """Take back one stored step that has not settled."""
        self.steps[step.index] = step
        if self.calibrator:
            self.calibrator.notice(step)

    def unsettled(self) -> list[Step]:
        """The closed steps that can still change, in order."""
        return [self.steps[index] for index in sorted(self.steps) if index != self.open]

    def drop(self, cause: str, count: int = 1) -> None:
        """Count a value, a reading or a message that is left out."""
        self.state.dropped[cause] = self.state.dropped.get(cause, 0) + count

    def refuse(self, cause: str, now: float) -> None:
        """Count a message or a reading that is of no use as a whole."""
        self.drop(cause)
        self.state.monitor.refuse(cause, now)

    def note_flaws(self, reading: Reading, now: float) -> None:
        """Count what a reading lacks, whether or not the rest is added."""
        for cause in reading.dropped:
            self.drop(cause)
        if reading.bad_pm25:
            state, monitor = self.state, self.state.monitor
            monitor.refuse(reading.bad_pm25, now, reading.fault)
            if state.held and monitor.sends_errors():
                state.held.expiry = min(state.held.expiry, int(now // 60))
            if monitor.at_limit(now):
                state.last_good = None
        elif "pm25" not in reading.values:
            self.state.monitor.heard_other = now

    def add(self, reading: Reading, time: float, now: float) -> bool:
        """Count a reading whose time is not past the open step. True where it brought new PM2.5.

        `Gauge.count_ordinary` bypasses this for files, so it must decline wherever a rule here can apply.
        """
        state, values = self.state, reading.values
        assert state.open is not None
        index = min(step_of(time), state.open)
        if index < state.open - SETTLING_STEPS:
            self.drop("too_late")
            return False
        if reading.place is not None:
            self._locate(reading.place)
        if not values:
            return False
        if index in self.protected:
            self.drop("hour_taken")  # forecasts use it, but it is not saved
        step = self._step(index)
        if reading.time is not None and not step.first_sight(_fingerprint(reading)):
            self.drop("duplicate")
            return False
        if state.last_time is None or not 0 < state.last_time - time <= OLDEST_SECONDS:
            state.last_time = time
            state.last_values.update(values)
        if "humidity" in values:
            state.monitor.hear_humidity(values["humidity"], time)
            if state.monitor.humidity_stuck():
                self.drop("stuck_humidity")
                values = {quantity: value for quantity, value in values.items() if quantity != "humidity"}
        minute = min(int(time // 60) - index * 60, 59)
        if "pm25" not in step.counts:
            step.marks = reading.marks
        if "pm25" not in values:
            step.add(values, minute)
            return False
        moving = self._watch(reading, time, now)
        if moving and step.faulty:
            step.recover(minute)
        if "pm25" not in step.counts:
            self._join(step, values["pm25"])
        raw = not reading.corrected
        self._count(step, values, minute, reading.marks, raw=raw)
        step.faulty |= reading.marks.fault
        if state.held is None or state.held.counted <= time // 60:
            state.held = None
            if reading.on_change and moving:
                expiry = int((time + HOLD_SECONDS) // 60)
                state.held = Held(values["pm25"], int(time // 60), expiry, raw, reading.marks)
        return True

    def hold(self, now: float) -> None:
        """Count a held value once for each whole minute of silence before `now`, inside the open step."""
        held, index = self.state.held, self.state.open
        if held is None or index is None:
            return
        end = min(int(now // 60), (index + 1) * 60, held.expiry)
        for minute in range(max(held.counted + 1, index * 60), end):
            self._count(self._step(index), {"pm25": held.pm25}, minute % 60, held.marks, raw=held.raw)
        held.counted = max(held.counted, end - 1)
        if end == held.expiry:
            self.state.held = None

    def release(self, now: float, device: tuple[str, str]) -> None:
        """A device has no value any more. If the PM2.5 came from it, that is held no longer."""
        if self.state.device not in (None, device):
            return
        if held := self.state.held:
            held.expiry = min(held.expiry, int(now // 60))
        self.state.monitor.offline = True

    def holder_on(self, networks: Iterable[str]) -> tuple[str, str] | None:
        """The device whose value is held here, if it is on one of these networks or on a part of one."""
        network, name = self.state.device or ("", None)
        is_on = any(f"{network}:".startswith(f"{each}:") for each in networks)
        return (network, name) if is_on and name and self.state.monitor.on_change else None

    def close(self, towards: int) -> Step | None:
        """Close the open step on the way to a later one, and skip the empty steps that follow it."""
        state = self.state
        index = state.open
        assert index is not None
        self.hold((index + 1) * STEP_SECONDS)
        state.open = towards if state.held is None else index + 1
        return self.steps.get(index)

    def settle(self) -> None:
        """Let go of the steps that accept no more readings."""
        assert self.state.open is not None
        for index in sorted(index for index in self.steps if index < self.state.open - SETTLING_STEPS):
            step = self.steps.pop(index)
            if step.wild():
                self.drop("wild")
            if step.detail is not None:
                step.settle()
                self._changed[index] = step
            if self.calibrator:
                self.calibrator.learn(step)

    def dropped(self) -> dict[str, int]:
        """The counts by cause, with the wild readings of unsettled steps."""
        dropped = dict(self.state.dropped)
        if wild := sum(step.wild() for step in self.steps.values()):
            dropped["wild"] = dropped.get("wild", 0) + wild
        return dropped

    def latest_pm25(self) -> float | None:
        """The latest reading, corrected. It changes nothing, so another thread may ask."""
        monitor, pm25 = self.state.monitor, self.state.last_values.get("pm25")
        step = self.steps.get(step_of(monitor.pm25.last))
        if pm25 is None or step is None or monitor.topped_out():
            return None
        return step.corrected(pm25, self.correct)

    def mean(self, index: int, *, even_faulty: bool = False) -> float | None:
        """The corrected PM2.5 of an unsettled step that has ended, though it may not be closed yet."""
        state = self.state
        if index == state.open:
            self.hold((index + 1) * STEP_SECONDS)
        if (step := self.steps.get(index)) and "pm25" in step.counts:
            usable = even_faulty or not step.faulty
            return step.corrected(step.means()["pm25"], self.correct) if usable else None
        return None

    def surround(self, index: int, neighbours: dict[str, float], reference: float | None) -> None:
        """Give a step what other stations measured in it. A closed one takes only a missing reference."""
        step = self.steps.get(index)
        if step is not None and neighbours and index == self.state.open:
            self._step(index).neighbours = neighbours
        if step is not None and reference is not None and step.reference is None:
            step.reference, self._changed[index] = reference, step

    def take_revised(self) -> list[Step]:
        """The closed steps from the first that changed after closing, in order."""
        first, self._revised_from = self._revised_from, None
        return [] if first is None else [step for step in self.unsettled() if step.index >= first]

    def only_change(self) -> Step | None:
        """The open step, if no other needs saving."""
        if self.open in self.protected or list(self._changed) != [self.open]:
            return None
        return next(iter(self._changed.values()))

    def take_changed(self) -> list[Step]:
        """The steps that need saving."""
        changed, self._changed = self._changed, {}
        return [changed[index] for index in sorted(changed) if index not in self.protected]

    def forget_absent(self) -> None:
        """A quantity that no unsettled step has, such as an imported one, is no longer a latest value."""
        present = {quantity for step in self.steps.values() for quantity in step.counts}
        self.state.last_values = {name: v for name, v in self.state.last_values.items() if name in present}

    def _locate(self, place: Place) -> None:
        """Take the place that a reading reports, but ignore the small wandering of a satellite receiver."""
        known = self.state.place
        before = known.position if known else None
        if before and kilometres(before, place.position or before) < _JITTER_KM:
            place = replace(place, position=before)
        self.state.place = place.completed(known)

    def _count(self, step: Step, values: dict[str, float], minute: int, marks: Marks, *, raw: bool) -> None:
        """Add values that include PM2.5. A step's first PM2.5 decides whether the step is raw."""
        monitor = self.state.monitor
        age = step.index * STEP_SECONDS + 60 * minute - monitor.humidity.last
        if "humidity" not in values and abs(age) <= HOLD_SECONDS and not monitor.humidity_stuck():
            step.recent_humidity = monitor.humidity.value if monitor.humidity.count else None
        if "pm25" not in step.counts:
            step.raw, step.marks = raw, marks
            since = self.state.disputed_since
            step.doubted_since = None if since is None else min(step_of(since), step.index)
        elif raw and not step.raw:
            humidity = values.get("humidity", step.humidity())
            values = values | {"pm25": self.correct(values["pm25"], humidity, step.curve, marks)}
        step.add(values, minute)

    def _step(self, index: int) -> Step:
        """The step with this index, created if need be, and marked as changed."""
        step = self.steps.get(index)
        if step is None:
            step = self.steps[index] = self.ahead.pop(index, Step(index))
            if self.calibrator:
                self.calibrator.stamp(step)
        if step.detail is None:
            step.detail = Detail()
        self._changed[index] = step
        if index != self.state.open:
            self.revisions += 1
            if self._revised_from is None or index < self._revised_from:
                self._revised_from = index
        return step

    def _watch(self, reading: Reading, time: float, now: float) -> bool:
        """Show PM2.5 to the monitor. False, with the steps of the stretch marked, where it is stuck."""
        state, monitor = self.state, self.state.monitor
        if state.held is not None:
            self.hold(time)
        before, state.device = state.device, (reading.network, reading.station)
        turn = before not in (None, state.device)
        if turn or state.devices.shares:
            name = f"{reading.station}@{reading.network}" if reading.network else str(reading.station)
            state.devices.hear(name[:100], reading.values["pm25"], time, turn=turn)
        monitor.on_change = reading.on_change
        monitor.hear_complaint(reading.fault, time)
        if self.live:
            monitor.go_live()
        monitor.hear(reading.values["pm25"], time, now)
        if stuck := monitor.stuck():
            pinned = stuck[0] == "sensor_fault"
            self.drop("pinned" if pinned else "frozen")
            if pinned:
                state.last_good = None
            for index, step in self.steps.items():
                if not step.faulty and step_of(monitor.pm25.first) <= index <= step_of(time):
                    self._step(index).faulty = True
        return stuck is None

    def _join(self, step: Step, first: float) -> None:
        """Let the readings on both sides of a full hour confirm each other, so that neither is wild."""
        before = self.steps.get(step.index - 1)
        if before is None or before.detail is None or not before.detail.minutes:
            return
        assert step.detail is not None
        minute = max(before.detail.minutes)
        total, count = before.detail.minutes[minute]
        last = before.detail.peak if before.detail.peak_minute == minute else total / count
        step.detail.runner_up = shared = min(first, last)
        if before.wild() and shared > before.detail.runner_up:
            self._step(before.index)
            before.detail.runner_up = shared


def _fingerprint(reading: Reading) -> bytes:
    """It hashes only numbers, since the hash of a string differs from process to process."""
    values = reading.values
    return _FINGERPRINT.pack(hash((reading.time, *values.values(), *map(_NUMBERS.get, values))))
