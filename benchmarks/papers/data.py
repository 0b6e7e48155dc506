"""The experiments' data sets, as plain arrays."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.models import BayesianNetwork
from edgeagent.models.gram import Array
from edgeagent.models.nodes import sigmoid

REGRESSION_FILES = {
    "Abalone": "abalone.csv",
    "Basketball": "baskball.arff",
    "Bodyfat": "bodyfat.arff",
    "Cleveland": "cleveland.arff",
    "Housing": "housing.data",
    "Mortgage": "mortgage.dat",
    "Pyrim": "pyrim.arff",
    "Quake": "quake.arff",
    "Strike": "strike.arff",
    "Izmir": "wizmir.dat",
}
CITIES = ("Jinan", "Qingdao", "Yantai")


class Samples(NamedTuple):
    x: Array
    y: Array

    def take(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Samples":
        return Samples(self.x[rows], self.y[rows])


def drifting_system(seed: int) -> Samples:
    """3,000 rows of a linear system whose four coefficients creep upwards."""
    rng = np.random.default_rng(seed)
    coefficients = [np.array([0.5, 0.2, 0.7, 0.8])]
    for _ in range(3000):
        coefficients.append(coefficients[-1] + np.arange(1, 5) * 1e-4 * sigmoid(coefficients[-1]))
    x = rng.normal(0, 0.1, (3000, 4))
    return Samples(x, (x * coefficients[1:]).sum(axis=1) + rng.normal(0, 1e-5, 3000))


def air_quality(folder: Path) -> Samples:
    """The NOx sensor's response from the same hour's other channels: the first 6,900 complete rows."""
    names, *rows = _cells(folder / "AirQualityUCI.csv", ";")
    values = np.array([[cell.replace(",", ".") for cell in row[2:15]] for row in rows if row[0]], dtype=float)
    columns = dict(zip(names[2:15], values.T, strict=True))
    del columns["NMHC(GT)"]
    complete = np.flatnonzero((np.array(list(columns.values())) != -200).all(axis=0))[:6900]
    inputs = ["PT08.S1(CO)", "C6H6(GT)", "PT08.S2(NMHC)", "PT08.S4(NO2)", "PT08.S5(O3)", "T", "RH", "AH"]
    samples = Samples(np.column_stack([columns[name] for name in inputs]), columns["PT08.S3(NOx)"])
    return samples.take(complete)


def beijing(folder: Path) -> tuple[Samples, NDArray[np.datetime64]]:
    """Next-hour PM2.5 from two hours of six pollutants, and each target's hour. Column 0 is PM2.5 now."""
    _, *rows = _cells(folder / "PRSA_Data_Aotizhongxin_20130301-20170228.csv")
    hours = np.array([f"{r[1]}-{r[2]:0>2}-{r[3]:0>2}T{r[4]:0>2}" for r in rows], dtype="datetime64[h]")
    values = np.array([[cell.replace("NA", "nan") for cell in row[5:11]] for row in rows], dtype=float)
    # The file has a row for every hour. Lagging before dropping gaps pairs only adjacent hours.
    samples = Samples(np.hstack([values[1:-1], values[:-2]]), values[2:, 0])
    complete = np.isfinite(samples.x).all(axis=1) & np.isfinite(samples.y)
    return samples.take(complete), hours[2:][complete]


def regression_set(folder: Path, name: str) -> Samples:
    """The last column from the others, without the rows that have a gap."""
    text = (folder / "regression" / REGRESSION_FILES[name]).read_text(encoding="latin-1")
    rows = [line.replace(",", " ").split() for line in text.splitlines()]
    rows = [row for row in rows if row and row[0][0] not in "%@" and "?" not in row]
    if name == "Abalone":
        rows = [[*(str(int(row[0] == sex)) for sex in "MFI"), *row[1:]] for row in rows]
    values = np.array(rows, dtype=float)
    return Samples(values[:, :-1], values[:, -1])


def city(folder: Path, name: str) -> Samples:
    """Daily PM2.5 from the same day's AQI, PM10, SO2, CO, NO2 and O3, oldest first."""
    rows = _cells(folder / f"aqistudy_{name}.csv")
    values = np.array([[row[2], *row[6:11], row[5]] for row in rows], dtype=float)
    return Samples(values[:, :-1], values[:, -1])


def bearing_features(folder: Path) -> tuple[dict[str, Array], list[str]]:
    """Each vibration feature by name, and each row's fault: Normal, Ball, IR or OR."""
    names, *rows = _cells(folder / "cwru_bearing_features.csv")
    values = np.array([row[:-1] for row in rows], dtype=float)
    return dict(zip(names[:-1], values.T, strict=True)), [row[-1].split("_")[0] for row in rows]


def asia_network(folder: Path) -> BayesianNetwork:
    """The Asia network, with state 0 for no and 1 for yes."""
    text = (folder / "asia.bif").read_text(encoding="utf-8")
    tables, parents = {}, {}
    for family, body in re.findall(r"probability \((.*?)\) \{(.*?)\}", text, re.DOTALL):
        node, *given = re.findall(r"\w+", family)
        table = np.zeros((2,) * (len(given) + 1))
        for states, yes, no in re.findall(r"(\(.*\)|table) (\S+), (\S+);", body):
            table[tuple(int(state == "yes") for state in re.findall("yes|no", states))] = no, yes
        tables[node], parents[node] = table.reshape(-1, 2), given
    return BayesianNetwork.from_tables(tables, parents)


def _cells(path: Path, delimiter: str = ",") -> list[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.reader(file, delimiter=delimiter) if row]
