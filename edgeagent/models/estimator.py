"""The interface that all estimators share: scikit-learn's conventions, without depending on it.

Settings are dataclass fields, stored untouched and checked by `fit`. What is learned ends in an
underscore. Learning replaces attributes and never edits an array in place, so a call that fails
is undone by putting the old attributes back.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from edgeagent.models.checks import as_matrix, as_numbers, as_weights, check_count
from edgeagent.models.gram import Array
from edgeagent.models.network import Network
from edgeagent.models.scaling import Scaler, unscaled


class NotFittedError(ValueError, AttributeError):
    """The estimator was asked for something that only `fit` provides."""


@dataclass(kw_only=True, eq=False)
class Estimator:
    """Settings, and learning that either succeeds or changes nothing."""

    seed: int = 0

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name. None is an estimator, so `deep` changes nothing."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change settings, for the next `fit`."""
        known = self.get_params()
        if unknown := sorted(settings.keys() - known.keys()):
            raise ValueError(f"{type(self).__name__} has no setting {unknown[0]!r}, only {', '.join(known)}")
        vars(self).update(settings)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def _check_settings(self) -> None:
        check_count("seed", self.seed, least=0)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")

    @contextmanager
    def _learning(self) -> Iterator[None]:
        self._check_settings()
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise


class Block(NamedTuple):
    """Checked training rows: inputs [rows, inputs], targets [rows, targets] and weights [rows]."""

    x: Array
    y: Array
    weights: Array

    def weigh(self, rows: Array) -> Array:
        """Scale rows so that plain least squares on them is weighted least squares."""
        return rows * np.sqrt(self.weights)[:, None]


@dataclass(kw_only=True, eq=False)
class Regressor(Estimator, ABC):
    """A model of one or many targets. Once fitted, `network_` is the whole of it."""

    normalize: bool = True

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn afresh from X [rows, inputs] and y [rows] or [rows, targets].

        Raises `ValueError`, and changes nothing, if a setting, a shape or a value is unusable.
        """
        with self._learning():
            block = _as_block(X, y, sample_weight)
            counted = block.weights > 0
            if not counted.any():
                raise ValueError("sample_weight is zero for every row")
            self.n_features_in_ = block.x.shape[1]
            self._target_shape = np.shape(y)[1:]
            self._scalers = (
                (Scaler.of(block.x[counted]), Scaler.of(block.y[counted])) if self.normalize else None
            )
            with self._solving():
                self._adopt(self._fit(self._scale(block), np.random.default_rng(self.seed)))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return [rows] or [rows, targets], as `y` was in `fit`."""
        self._check_fitted()
        x = as_matrix("X", X, self.n_features_in_)
        return self.network_.predict(x).reshape(len(x), *self._target_shape)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², averaged over the targets. A constant target scores 1 if it is met, else 0."""
        x, targets, weights = self._as_later_block(X, y, sample_weight)
        missed = weights @ (targets - self.network_.predict(x)) ** 2
        spread = weights @ (targets - weights @ targets / weights.sum()) ** 2
        return float(1 - np.divide(missed, spread, out=np.sign(missed), where=spread > 0).mean())

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed whenever this runs.
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True, multi_output=True), regressor_tags=RegressorTags())

    @abstractmethod
    def _fit(self, block: Block, rng: np.random.Generator) -> Network:
        """Learn from scaled rows, and return the network between scaled values."""

    def _as_later_block(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Block:
        self._check_fitted()
        return _as_block(X, y, sample_weight, *self.network_.direct.shape)

    def _scale(self, block: Block) -> Block:
        if self._scalers is None:
            return block
        inputs, targets = self._scalers
        x = as_numbers("the scaled X", inputs.apply(block.x))
        return Block(x, as_numbers("the scaled y", targets.apply(block.y)), block.weights)

    def _adopt(self, network: Network) -> None:
        self.network_: Network = network if self._scalers is None else unscaled(network, *self._scalers)
        if not all(np.isfinite(array).all() for array in self.network_):
            raise np.linalg.LinAlgError("the weights are not finite")

    @contextmanager
    def _solving(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except np.linalg.LinAlgError as error:
            raise ValueError(
                f"{type(self).__name__} cannot learn these rows ({error}); scale them or raise the ridge"
            ) from error


def _as_block(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    inputs: int | None = None,
    targets: int | None = None,
) -> Block:
    x = as_matrix("X", X, inputs)
    if not len(x):
        raise ValueError("X has no rows")
    values = as_numbers("y", y)
    values = as_matrix("y", values[:, None] if values.ndim == 1 else values, targets)
    if len(values) != len(x):
        raise ValueError(f"X has {len(x)} rows, but y has {len(values)}")
    return Block(x, values, as_weights(sample_weight, len(x)))
