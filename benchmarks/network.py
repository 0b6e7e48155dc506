"""`python -m benchmarks.network [forecasts] [health] [cost]`: what stations gain from each other."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product
from typing import NamedTuple
from unittest import mock

import numpy as np
from msgspec.structs import replace

from benchmarks import DATA
from benchmarks.suite import both_cores, readings_of, table
from edgeagent.config.places_file import read_places
from edgeagent.forecast.settings import Settings
from edgeagent.forecast.trainer import Prediction, Trainer
from edgeagent.models.gram import Array
from edgeagent.places import Place
from edgeagent.readings import HORIZONS, STEP_SECONDS, Reading
from edgeagent.reports.backtest import collect
from edgeagent.station.gauge import Gauge
from edgeagent.station.playback import Playback, Spell
from edgeagent.station.replay import ReplayStation
from edgeagent.steps import Step

_NETWORKS = ("beijing", "krakow", "mexico-city", "seattle")
_DAY = 24 * STEP_SECONDS
_LEARNING_DAYS, _SCORED_DAYS, _FIVE_SCORED_DAYS = 30, 365, 184
_SOUND_DAYS, _FAULTY_DAYS, _TRIALS = 40, 40, 4

_Fault = Callable[[Array, Array, np.random.Generator], Array]
"""From the true PM2.5, and how far a 30-day drift has come."""
_FAULTS: dict[str, tuple[_Fault, int]] = {
    "stuck at 1 to 3": (lambda pm25, _, rng: rng.uniform(1, 3, len(pm25)), 6),
    "random, 0 to 100": (lambda pm25, _, rng: rng.uniform(0, 100, len(pm25)), 6),
    "its own values, shuffled": (lambda pm25, _, rng: rng.permutation(pm25), 6),
    "60 too high": (lambda pm25, _, rng: pm25 + 60, 6),
    "drift to 4 times": (lambda pm25, part, _: pm25 * (1 + 3 * part), 30),
    "drift to a tenth": (lambda pm25, part, _: pm25 * (1 - 0.9 * part), 30),
}

_Stations = dict[str, list[Reading]]


class Trial(NamedTuple):
    days: float
    """Until the fault was flagged."""
    held: bool
    others: float
    """The share of the other stations' days that were flagged meanwhile."""


@contextmanager
def _before_the_neighbours() -> Iterator[dict[tuple[Trainer, int], Array]]:
    """Keeps each forecast as it was then, by its origin. Nothing else learns from their correction."""
    alone: dict[tuple[Trainer, int], Array] = {}
    close = Trainer.close

    def keeping(trainer: Trainer, step: Step) -> Prediction | None:
        if prediction := close(trainer, step):
            alone[trainer, step.index * STEP_SECONDS] = prediction.served.alone[1, :HORIZONS].astype(float)
        return prediction

    with mock.patch.object(Trainer, "close", keeping):
        yield alone


@cache
def _load(network: str) -> tuple[_Stations, dict[str, Settings]]:
    folder = DATA / "networks" / network
    settings = {id: Settings(place=own.place()) for id, own in read_places(folder / "stations.csv").items()}
    stations = {id: [r for r in readings_of(folder / f"{id}.csv") if "pm25" in r.values] for id in settings}
    return stations, settings


def _part(network: str, five: int | None, first: float = 0, days: float = np.inf) -> _Stations:
    """Some days of all stations, or of the five that this seed draws."""
    stations, _ = _load(network)
    ids = (
        list(stations)
        if five is None
        else np.random.default_rng(five).permutation(list(stations))[:5].tolist()
    )
    start = min(_times(own[:1])[0] for own in stations.values()) + first * _DAY
    return {id: [r for r in stations[id] if start <= (r.time or 0) < start + days * _DAY] for id in ids}


def _times(readings: list[Reading]) -> Array:
    return np.array([reading.time for reading in readings], float)


def _spells(stations: _Stations, settings: dict[str, Settings]) -> dict[str, list[Spell]]:
    playback = Playback({Gauge(id, settings[id]): readings for id, readings in stations.items()})
    for _ in playback.forecasts():
        pass
    return playback.spells


def _errors(network: str, five: int | None) -> Array:
    """[(alone, with neighbours), horizon]: the stations' mean error over persistence's."""
    stations, ratios = _part(network, five, days=_SCORED_DAYS if five is None else _FIVE_SCORED_DAYS), []
    town = {ReplayStation(id, _load(network)[1][id]): readings for id, readings in stations.items()}
    with _before_the_neighbours() as before:
        kept = collect(Playback(dict(town.items())))
    for station in town:
        backtest = kept[station.id].backtest(station.id)
        rows = np.isfinite(backtest.current) & (
            backtest.origins >= backtest.origins[0] + _LEARNING_DAYS * _DAY
        )
        alone = np.array([before[station.trainer, origin] for origin in backtest.origins[rows].tolist()])
        forecasts = alone, backtest.points[rows, :, 1], backtest.current[rows, None]
        errors = np.array([np.nanmean(abs(each - backtest.outcomes[rows]), axis=0) for each in forecasts])
        ratios.append(errors[:2] / errors[2])
    return np.asarray(np.mean(ratios, axis=0))


def forecasts() -> Iterator[str]:
    header = "network", "next hour, alone", "with neighbours", "ratio", "24 hours, alone", "with neighbours"
    with both_cores() as pool:
        for title, five in (("All stations", None), ("Five stations", 0)):
            errors = list(pool.map(_errors, _NETWORKS, [five] * len(_NETWORKS)))
            rows = [
                (name, alone[0], aided[0], aided[0] / alone[0], alone.mean(), aided.mean())
                for name, (alone, aided) in zip(_NETWORKS, errors, strict=True)
            ]
            gain = 1 - np.mean([row[3] for row in rows])
            worse = [row[0] for row in rows if row[5] > row[4]]
            yield f"{title}: error over persistence's\n\n{table(header, rows)}"
            yield (
                f"The next hour's error falls by {gain:.1%}" + " (missed)" * bool(gain < 0.04) + ": target 4%"
            )
            yield f"Worse over 24 hours: {', '.join(worse) + ' (missed)' if worse else 'none'}\n"


def _flagged(stations: _Stations, spells: dict[str, list[Spell]]) -> float:
    """The share of the days with readings that a warning touched."""
    flagged = total = 0
    for id, readings in stations.items():
        days = np.unique(_times(readings) // _DAY)
        spans = [(spell.start // _DAY, (spell.end or np.inf) / _DAY) for spell in spells[id]]
        flagged += sum(any(first <= day < end for first, end in spans) for day in days)
        total += len(days)
    return flagged / max(total, 1)


def _sound(network: str, five: int | None) -> float:
    stations = _part(network, five)
    return _flagged(stations, _spells(stations, _load(network)[1]))


def _trials(network: str, five: bool, seed: int) -> list[Trial]:
    """Each fault in turn, planted in one station that goes on reporting for nine hours in ten."""
    rng, days = np.random.default_rng(seed), _SOUND_DAYS + _FAULTY_DAYS
    span = np.ptp(_times(next(iter(_load(network)[0].values())))) / _DAY
    while True:
        stations = _part(network, seed if five else None, rng.uniform(0, span - days), days)
        id = str(rng.choice(list(stations)))
        if len(stations[id]) > 0.9 * 24 * days:
            break
    sound, later = stations[id][: -24 * _FAULTY_DAYS], stations[id][-24 * _FAULTY_DAYS :]
    times, trials = _times(later), []
    true, part = np.array([r.values["pm25"] for r in later]), np.minimum((times - times[0]) / (30 * _DAY), 1)
    for fault, _ in _FAULTS.values():
        wrong = zip(later, fault(true, part, rng).round(1).tolist(), strict=True)
        planted = sound + [replace(r, values={"pm25": v}) for r, v in wrong]
        spells = _spells(stations | {id: planted}, _load(network)[1])
        spell = next((each for each in spells[id] if (each.end or np.inf) > times[0]), None)
        others = _flagged({other: own for other, own in stations.items() if other != id}, spells)
        waited = max(0, spell.start - times[0]) / _DAY if spell else np.inf
        trials.append(Trial(waited, spell is not None and spell.end is None, others))
    return trials


def health() -> Iterator[str]:
    with both_cores() as pool:
        fives = None, 0, 1
        shares = np.reshape(
            list(pool.map(_sound, *zip(*product(_NETWORKS, fives), strict=True))), (-1, len(fives))
        )
        rows = zip((*_NETWORKS, "mean"), (*shares, shares.mean(axis=0)), strict=True)
        cells = [
            (name, *(f"{share:.2%}" + " (missed)" * bool(share >= 0.01) for share in own))
            for name, own in rows
        ]
        yield "Days flagged, with nothing planted: target under 1%\n"
        yield table(("network", "all stations", "five", "another five"), cells)
        for five in (False, True):
            cases = zip(*product(_NETWORKS, [five], range(_TRIALS)), strict=True)
            lines = []
            for (name, (_, limit)), own in zip(
                _FAULTS.items(), zip(*pool.map(_trials, *cases), strict=True), strict=True
            ):
                days, held, others = np.array(own).T
                counts = (f"{int(passed.sum())} of {len(own)}" for passed in (days <= limit, held))
                lines.append(
                    (
                        name,
                        limit,
                        f"{np.median(days):.1f}",
                        f"{days.max():.1f}",
                        *counts,
                        f"{others.mean():.2%}",
                    )
                )
            yield f"Planted faults, {'five' if five else 'all'} stations\n"
            yield table(
                ("fault", "target, days", "median", "longest", "in time", "held", "others flagged"), lines
            )


def _seconds_each(count: int) -> float:
    """Two days of the network alone, with made-up stations in one city."""
    rng = np.random.default_rng(0)
    settings = {
        f"s{at}": Settings(place=Place((rng.normal(50, 0.1), rng.normal(20, 0.1)))) for at in range(count)
    }
    stations = {
        id: [
            Reading(id, 20_000 * _DAY + hour * STEP_SECONDS, {"pm25": rng.uniform(5, 50)})
            for hour in range(48)
        ]
        for id in settings
    }
    started = time.process_time()
    _spells(stations, settings)
    return (time.process_time() - started) / count / 48


def cost() -> Iterator[str]:
    few, many = _seconds_each(100), _seconds_each(2000)
    yield f"A station's hour costs {1e6 * few:.0f} µs among 100, and {1e6 * many:.0f} µs among 2,000"
    yield (
        f"Ratio {many / few:.2f}"
        + " (missed)" * (many > 2 * few)
        + ": target under 2; every pair would give 20\n"
    )


def main() -> None:
    if not (DATA / "networks").is_dir():
        sys.exit(f"skipped: there is no data in {DATA / 'networks'}")
    parts = {part.__name__: part for part in (forecasts, health, cost)}
    for name in sys.argv[1:] or parts:
        for text in parts[name]():
            print(text, flush=True)


if __name__ == "__main__":
    main()
