"""What a calibration would have made of a sensor's history beside its reference, and how well."""

import csv
from collections.abc import Iterable, Sequence
from typing import IO, NamedTuple

import msgspec
import numpy as np

from edgeagent.errors import EdgeagentError
from edgeagent.forecast.settings import Settings
from edgeagent.models.gram import Array
from edgeagent.readings import STEP_SECONDS, Reading, format_time
from edgeagent.station.playback import steps_of
from edgeagent.station.series.calibration import LEAST_PAIRS, is_plausible, recalibrate
from edgeagent.steps import SETTLING_STEPS, Step, step_of
from edgeagent.store.hours import hour_of
from edgeagent.words.wording import MISSING

_LEAST_GAIN = 0.05
_LEAST_R2 = 0.3
_MOST_IMPLAUSIBLE = 0.5


class Row(NamedTuple):
    """One step of the sensor."""

    time: int
    raw: float
    pm25: float
    reference: float | None
    scored: bool
    """It has a reference, a sensor that works, and a curve from earlier hours."""


class Agreement(msgspec.Struct, frozen=True):
    """The line is the sensor's value on the reference's. None where one of them never moves."""

    slope: float | None
    intercept: float | None
    r2: float | None
    rmse: float
    mae: float


class Outcome(msgspec.Struct, frozen=True):
    hours: int
    before: Agreement
    after: Agreement
    helps: bool
    verdict: str


def replay_calibration(
    sensor: Sequence[Reading], reference: Sequence[Reading], settings: Settings
) -> list[Row]:
    """Each of the sensor's steps with PM2.5, as a daemon with these settings and a reference reads it."""
    steps = steps_of(sensor, msgspec.structs.replace(settings, reference=None))
    monitor = (hour_of(step, None) for step in steps_of(reference, Settings()))
    references = {step_of(hour.time): hour.values["pm25"] for hour in monitor if "pm25" in hour.values}
    list(recalibrate(steps, references))  # it changes them in place
    settings = msgspec.structs.replace(settings, reference="reference", scale=1, offset=0)
    return [_row(step, settings) for step in steps if "pm25" in step.counts]


def judge(rows: Sequence[Row]) -> Outcome:
    """Raises EdgeagentError where too few hours can be scored."""
    shared = [(row.raw, row.reference) for row in rows if row.reference is not None]
    apart = sum(not is_plausible(*pair) for pair in shared)
    if len(shared) >= LEAST_PAIRS and apart > _MOST_IMPLAUSIBLE * len(shared):
        as_measured = _agreement(*np.array(shared).T)
        verdict = (
            f"Calibration does not help: in {apart:,} of {len(shared):,} hours the reference is at zero, "
            "or implausibly far from the sensor. One of them has failed, or is in another unit."
        )
        return Outcome(len(shared), as_measured, as_measured, False, verdict)
    scored = [(row.raw, row.pm25, row.reference) for row in rows if row.scored]
    if len(scored) < LEAST_PAIRS:
        raise EdgeagentError(
            f"only {len(scored)} hours can be scored: the sensor and its reference must share at least "
            f"{2 * LEAST_PAIRS + SETTLING_STEPS}, and two weeks are better"
        )
    raw, pm25, reference = np.array(scored).T
    before, after = _agreement(raw, reference), _agreement(pm25, reference)
    follows = max(before.r2 or 0, after.r2 or 0) >= _LEAST_R2
    lower = after.mae < (1 - _LEAST_GAIN) * before.mae and after.rmse < before.rmse
    change = f"{before.mae:.1f} to {after.mae:.1f} µg/m³"
    if not follows:
        verdict = (
            "Calibration does not help: the sensor hardly follows the reference, and no curve can mend that. "
            "Check that both stand in the same air, and that their times are in the same zone."
        )
    elif lower:
        verdict = (
            f"Calibration helps: the mean error falls by {1 - after.mae / before.mae:.0%}, from {change}."
        )
    else:
        verdict = (
            f"Calibration does not help: the mean error goes from {change}, and the RMSE from "
            f"{before.rmse:.1f} to {after.rmse:.1f}. Leave this sensor as it is."
        )
    return Outcome(len(scored), before, after, follows and lower, verdict)


def as_table(outcome: Outcome) -> str:
    lines = [
        f"The sensor against its reference, over {outcome.hours:,} hours, each before it was learned from:",
        "",
        " " * 6 + "".join(f"{title:>11}" for title in ("slope", "intercept", "R²", "RMSE", "mean error")),
    ]
    for label, figures in (("before", outcome.before), ("after", outcome.after)):
        cells = (MISSING if value is None else f"{value:z.2f}" for value in msgspec.structs.astuple(figures))
        lines.append(f"{label:<6}" + "".join(f"{cell:>11}" for cell in cells))
    return "\n".join([*lines, "", outcome.verdict])


def write_rows(rows: Iterable[Row], out: IO[str]) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["time", "raw", "pm25", "reference"])
    for time, *values, _ in rows:
        writer.writerow([format_time(time), *("" if value is None else f"{value:.7g}" for value in values)])


def _row(step: Step, settings: Settings) -> Row:
    raw = step.means()["pm25"]
    scored = step.curve is not None and step.reference is not None and step.raw and not step.faulty
    return Row(step.index * STEP_SECONDS, raw, step.corrected(raw, settings.correct), step.reference, scored)


def _agreement(sensor: Array, reference: Array) -> Agreement:
    misses = sensor - reference
    errors = round(float(np.sqrt(np.mean(misses**2))), 4), round(float(np.mean(abs(misses))), 4)
    if not (np.ptp(sensor) and np.ptp(reference)):
        return Agreement(None, None, None, *errors)
    slope, intercept = np.polyfit(reference, sensor, 1).round(4).tolist()
    return Agreement(slope, intercept, round(float(np.corrcoef(sensor, reference)[0, 1]) ** 2, 4), *errors)
