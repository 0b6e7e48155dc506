"""Markdown tables, and plots that come out byte for byte the same from the same numbers."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from benchmarks.suite import table
from edgeagent.models.gram import Array

STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "edgeagent",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    # Okabe and Ito's colours, which colour-blind readers can tell apart.
    "axes.prop_cycle": "cycler(color=['#0072B2','#D55E00','#009E73','#CC79A7','#E69F00','#56B4E9','k'])",
}


def rmse(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def significant(value: float) -> str:
    """Three significant digits, or all that stand before the point."""
    return f"{value:#.3g}" if value < 99.95 else f"{value:.0f}"


def markdown(header: Iterable[str], rows: Mapping[str, Iterable[str]]) -> str:
    """Return a table whose first column holds the keys of `rows`."""
    return table(list(header), [[name, *row] for name, row in rows.items()])


@contextmanager
def panels(path: Path, count: int) -> Iterator[Any]:
    """Yield `count` axes side by side, then save them with the first one's legend below."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8.5, 3.3), layout="constrained")
        axes = figure.subplots(1, count, squeeze=False)[0]
        yield axes
        handles, labels = axes[0].get_legend_handles_labels()
        if labels:
            figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), columnspacing=1.2)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
