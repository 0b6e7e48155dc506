"""Online BLS beside its baselines on three streams. Every block is predicted before it is learned."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.papers.data import Samples, air_quality, beijing, drifting_system
from benchmarks.papers.report import markdown, panels, rmse, significant
from edgeagent.models import FFOBLS, OBLS, SWOBLS
from edgeagent.models.comparison import FOSELM, OSELM, GrevilleOBLS, InverseFFOBLS, InverseOBLS, InverseSWOBLS
from edgeagent.models.gram import Array
from edgeagent.models.online import OnlineRegressor

BLOCK = 5
SWEEP_SEEDS = 3
WINDOWS = (50, 100, 200, 400, 800, 1600)
FACTORS = (0.9, 0.94, 0.96, 0.98, 0.986, 0.995)
LEARNERS: dict[str, type[OnlineRegressor]] = {
    "OS-ELM": OSELM,
    "FOS-ELM": FOSELM,
    "OBLS, Greville": GrevilleOBLS,
    "OBLS, inverse": InverseOBLS,
    "OBLS, Gram": OBLS,
    "SW-OBLS, inverse": InverseSWOBLS,
    "SW-OBLS, Gram": SWOBLS,
    "FF-OBLS, inverse": InverseFFOBLS,
    "FF-OBLS, Gram": FFOBLS,
}


@dataclass(frozen=True, eq=False)
class Stream:
    name: str
    samples: Callable[[int], Samples]
    """By seed."""
    seeds: int
    first: int
    """The rows of the starting block."""
    settings: dict[str, Any]
    """Each learner takes those it has."""
    elm_window: int = 400
    unit: float = 1.0
    """Errors are divided by this."""


class Run(NamedTuple):
    errors: Array
    """Infinite from the block at which the learner broke down."""
    seconds: float
    """CPU time spent learning."""


@cache
def follow(stream: Stream, learner: str, seed: int, **changed: float) -> Run:
    model = LEARNERS[learner](seed=seed)
    own_window = {"window": stream.elm_window} if isinstance(model, FOSELM) else {}
    settings = stream.settings | own_window | changed
    model.set_params(**{name: settings[name] for name in settings.keys() & model.get_params()})
    x, y = stream.samples(seed)
    model.fit(x[: stream.first], y[: stream.first])
    errors, seconds = np.full(len(y), np.inf), 0.0
    for start in range(stream.first, len(y), BLOCK):
        block = slice(start, start + BLOCK)
        errors[block] = model.predict(x[block]) - y[block]
        started = time.process_time()
        try:
            model.partial_fit(x[block], y[block])
        except ValueError:
            break
        seconds += time.process_time() - started
    return Run(errors[stream.first :] / stream.unit, seconds)


def run(data: Path, plots: Path) -> Iterator[str]:
    shared = {"activation": "sigmoid", "per_block": True, "ridge": 2**-20}
    small = {"feature_groups": 8, "group_size": 4, "enhancement_nodes": 32, "normalize": False}
    large = {
        "feature_groups": 4,
        "group_size": 7,
        "enhancement_nodes": 61,
        "window": 400,
        "forgetting": 0.986,
    }
    sensors, (hourly, _) = air_quality(data), beijing(data)
    drifting = Stream(
        "Drifting system",
        cache(drifting_system),
        seeds=5,
        first=300,
        settings=shared | small | {"window": 330, "forgetting": 0.96},
        elm_window=300,
    )
    air = Stream("Air Quality", lambda _: sensors, 5, 500, shared | large, unit=np.ptp(sensors.y[:500]))
    city = Stream("Beijing, µg/m³", lambda _: hourly, 1, 500, shared | large | {"ridge": 0.01})
    papers = (drifting, air)

    # Greville's form has the weights of the other two, and a cost that grows with the stream.
    accuracy = {
        name: [_spread(stream, name) for stream in (*papers, city)]
        for name in LEARNERS
        if "Greville" not in name
    }
    accuracy["Persistence"] = [
        *(_show(_last_known(s)) for s in papers),
        _show(rmse((hourly.x[:, 0] - hourly.y)[500:])),
    ]
    yield markdown(["RMSE: median (worst seed)", drifting.name, air.name, city.name], accuracy)
    yield markdown(
        ["Learning time, s", drifting.name, air.name],
        {name: [f"{follow(stream, name, 0).seconds:.2f}" for stream in papers] for name in LEARNERS},
    )
    _plot_errors(plots / "online-errors.svg", papers)
    with panels(plots / "online-sweeps.svg", 2) as axes:
        yield _sweep(axes[0], papers, "SW-OBLS", "window", WINDOWS)
        yield _sweep(axes[1], papers, "FF-OBLS", "forgetting", FACTORS)
        axes[0].set_xscale("log")
        axes[0].set_xticks(WINDOWS, map(str, WINDOWS))
        axes[0].set_xticks([], minor=True)


def _show(error: float) -> str:
    return significant(error) if error < 1000 else "diverges"


def _spread(stream: Stream, learner: str) -> str:
    errors = [rmse(follow(stream, learner, seed).errors) for seed in range(stream.seeds)]
    return _show(float(np.median(errors))) + (f" ({_show(max(errors))})" if stream.seeds > 1 else "")


def _last_known(stream: Stream) -> float:
    """The RMSE of repeating the last target of the block before."""
    y = stream.samples(0).y
    return rmse(y[stream.first :] - y[stream.first - 1 : -1 : BLOCK].repeat(BLOCK)) / stream.unit


def _median_error(stream: Stream, learner: str, **changed: float) -> float:
    errors = [rmse(follow(stream, learner, seed, **changed).errors) for seed in range(SWEEP_SEEDS)]
    return float(np.median(errors))


def _sweep(
    axes: Any, streams: tuple[Stream, ...], family: str, setting: str, values: tuple[float, ...]
) -> str:
    rows = {}
    for colour, stream in enumerate(streams):
        for form, line in (("Gram", "o-"), ("inverse", "x:")):
            medians = [_median_error(stream, f"{family}, {form}", **{setting: value}) for value in values]
            rows[f"{stream.name}, {form}"] = [_show(median) for median in medians]
            axes.semilogy(values, medians, line, color=f"C{colour}", label=f"{stream.name}, {form}")
    axes.set(title=family, xlabel=setting, ylabel="RMSE")
    return markdown([f"{family} RMSE by {setting}", *map(str, values)], rows)


def _plot_errors(path: Path, streams: tuple[Stream, ...]) -> None:
    with panels(path, len(streams)) as axes:
        for panel, stream in zip(axes, streams, strict=True):
            for name in ("OBLS, Gram", "SW-OBLS, Gram", "FF-OBLS, Gram", "OS-ELM", "FOS-ELM"):
                errors = np.array([follow(stream, name, seed).errors for seed in range(stream.seeds)])
                span = errors.shape[1] // 20
                by_span = np.sqrt((errors.reshape(stream.seeds, 20, span) ** 2).mean(axis=2))
                ends = stream.first + span * np.arange(1, 21)
                line = "--" if "ELM" in name else "-"
                panel.plot(ends, np.median(by_span, axis=0), line, label=name.removesuffix(", Gram"))
            panel.set(title=stream.name, xlabel="row", ylabel="RMSE", ylim=0)
