"""What the estimators accept. Every refusal is a `ValueError` that names the argument."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from edgeagent.models.gram import Array

LARGEST = 1e75
"""Weighted sums of squares of such values are still far from overflow."""


def as_numbers(name: str, values: ArrayLike) -> Array:
    """Return `values` as float64, all finite."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from error
    if array.size and not -LARGEST <= array.min() <= array.max() <= LARGEST:
        place = np.argwhere(~(np.abs(np.atleast_1d(array)) <= LARGEST))[0].tolist()
        value = np.atleast_1d(array)[tuple(place)]
        raise ValueError(f"{name}{place} is {value}; values must be finite and within {LARGEST:g} of zero")
    return array


def as_matrix(name: str, values: ArrayLike, columns: int | None = None) -> Array:
    """Return a finite [rows, columns] array. It may have no rows."""
    array = as_numbers(name, values)
    if array.ndim != 2:
        raise ValueError(f"{name} must have the shape [rows, columns], not {list(array.shape)}")
    if columns is None and not array.shape[1]:
        raise ValueError(f"{name} has no columns")
    if columns is not None and array.shape[1] != columns:
        raise ValueError(f"{name} has {array.shape[1]} columns, but the model takes {columns}")
    return array


def as_weights(sample_weight: ArrayLike | None, rows: int) -> Array:
    """Return one weight of zero or more for each row."""
    if sample_weight is None:
        return np.ones(rows)
    weights = as_numbers("sample_weight", sample_weight)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have the shape [{rows}], not {list(weights.shape)}")
    if (weights < 0).any():
        raise ValueError("sample_weight must not be negative")
    return weights


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_number(
    name: str,
    value: object,
    *,
    above: float | None = None,
    least: float | None = None,
    below: float | None = None,
    most: float | None = None,
) -> None:
    """Refuse anything but a finite number within the given limits."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (
        math.isfinite(number)
        and (above is None or number > above)
        and (least is None or number >= least)
        and (below is None or number < below)
        and (most is None or number <= most)
    ):
        limits = {"above": above, "at least": least, "below": below, "at most": most}
        wanted = "".join(f", {words} {limit:g}" for words, limit in limits.items() if limit is not None)
        raise ValueError(f"{name} must be a finite number{wanted}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
