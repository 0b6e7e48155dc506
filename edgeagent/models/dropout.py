"""Dropout-BABLS (Chen et al., doi:10.7641/CTA.2023.30087): a thinned BLS under a Bayesian objective.

For each target, with t = 1 / precision, the read-out W minimises

    ln(|AW|² + t) + |Y|² / (|AW|² + t) + ridge |W|² + |Y - AW|².

The paper's solver puts D in place of AW in the first two terms, and ties the two by an augmented
Lagrangian with multiplier C. From the first step on, D and C are combinations of A's columns. So
the same iterates are computed here on their coefficients, in the eigenbasis of A'A, where a step
costs nothing that grows with the rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeagent.models.bls import BroadRegressor
from edgeagent.models.checks import check_choice, check_count, check_number
from edgeagent.models.estimator import Block
from edgeagent.models.gram import Array, Gram
from edgeagent.models.network import Network
from edgeagent.models.nodes import Nodes


@dataclass(kw_only=True, eq=False)
class DropoutBABLS(BroadRegressor):
    """A `BLS` that loses each feature group and each enhancement node with probability `drop`.

    One mask is drawn before training and also serves for prediction. At least one unit of each kind
    stays, and with `feature_groups=None` so do all the inputs. `solver="ridge"` is the fast path: one
    ridge solve on the kept nodes. A target on which the "lagrangian" solver has not met `tolerance`
    after `max_iterations` gets that ridge solution too, and `converged_` is then False.
    """

    feature_groups: int | None = 10
    group_size: int = 10
    enhancement_nodes: int = 200
    ridge: float = 0.5
    drop: float = 0.5
    solver: str = "lagrangian"
    precision: float = 0.9
    penalty: float = 1.0
    tolerance: float = 1e-8
    max_iterations: int = 200

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("drop", self.drop, least=0, below=1)
        check_choice("solver", self.solver, ("lagrangian", "ridge"))
        check_number("precision", self.precision, above=0)
        check_number("penalty", self.penalty, above=0)
        check_number("tolerance", self.tolerance, above=0)
        check_count("max_iterations", self.max_iterations)

    def _fit(self, block: Block, rng: np.random.Generator) -> Network:
        nodes = self._thin(self._draw(block.x.shape[1], rng), rng)
        targets = block.weigh(block.y)
        sums = Gram.of(block.weigh(nodes.columns(block.x)), targets)
        if self.solver == "ridge":
            self.n_iter_, self.converged_ = 0, True
            return self._read_out(nodes, sums.solve(self.ridge))
        return self._read_out(nodes, self._iterate(sums, (targets**2).sum(0)))

    def _thin(self, nodes: Nodes, rng: np.random.Generator) -> Nodes:
        """Delete columns. The enhancement nodes that stay are still fed by every feature node."""
        kept = _survivors(self.enhancement_nodes, self.drop, rng)
        nodes = nodes._replace(hidden=nodes.hidden[:, kept], bias=nodes.bias[kept])
        if self.feature_groups is None or nodes.linear is None:
            return nodes
        kept = np.repeat(_survivors(self.feature_groups, self.drop, rng), self.group_size)
        return nodes._replace(linear=nodes.linear[:, kept], linear_bias=nodes.linear_bias[kept])

    def _iterate(self, sums: Gram, energy: Array) -> Array:
        """Solve for all targets side by side; `energy` is each one's |Y|²."""
        eigenvalues, basis = np.linalg.eigh(sums.gram)
        gram = np.maximum(eigenvalues, 0)[:, None]
        cross = basis.T @ sums.cross
        mu = self.penalty
        system = 2 * self.ridge + (2 + mu) * gram

        def fitted_length(coefficients: Array) -> Array:
            return np.asarray(np.sqrt((gram * coefficients**2).sum(0)))

        weights = multiplier = np.zeros_like(cross)
        pull = mu * cross  # A'(mu D + C), starting from D = Y and C = 0
        self.n_iter_ = 0
        done = np.zeros(len(energy), dtype=bool)
        while not done.all() and self.n_iter_ < self.max_iterations:
            self.n_iter_ += 1
            previous, weights = weights, (2 * cross + pull) / system
            aim = weights - multiplier / mu
            length = fitted_length(aim)
            best = d_step_length(length, energy, 1 / self.precision, mu)
            copy = aim * np.divide(best, length, out=np.zeros_like(best), where=length > 0)
            multiplier = multiplier + mu * (copy - weights)
            pull = gram * (mu * copy + multiplier)
            done = (fitted_length(copy - weights) <= self.tolerance * np.sqrt(energy)) & (
                np.linalg.norm(weights - previous, axis=0) <= self.tolerance * np.linalg.norm(weights, axis=0)
            )
        self.converged_ = bool(done.all())
        return np.asarray(basis @ np.where(done, weights, cross / (gram + self.ridge)))


def d_step_length(length: Array, energy: Array, t: float, mu: float) -> Array:
    """Return, per target, the rho >= 0 that minimises the D-step's objective

        ln(rho² + t) + energy / (rho² + t) + mu / 2 (rho - length)².

    Its stationary points are the roots of a quintic. The closed form that the paper prints in their
    place holds only at mu = 2.
    """
    companion = np.tile(np.eye(5, k=-1), (len(length), 1, 1))
    companion[:, 0, 0] = length
    companion[:, 0, 1] = -2 * t - 2 / mu
    companion[:, 0, 2] = 2 * t * length
    companion[:, 0, 3] = 2 * (energy - t) / mu - t**2
    companion[:, 0, 4] = t**2 * length
    # A complex or negative root turns into a harmless candidate: none can beat the true minimum.
    rho = np.maximum(np.linalg.eigvals(companion).real, 0)
    objective = np.log(rho**2 + t) + energy[:, None] / (rho**2 + t) + mu / 2 * (rho - length[:, None]) ** 2
    return np.asarray(rho[np.arange(len(rho)), objective.argmin(axis=1)])


def _survivors(units: int, drop: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Draw a Bernoulli mask given that a unit survives, by drawing the first survivor directly."""
    kept = rng.random(units) >= drop
    if units:
        odds = float(drop) ** np.arange(units)
        first = rng.choice(units, p=odds / odds.sum())
        kept[:first] = False
        kept[first] = True
    return kept
