"""The constrained prior: the mean of tables drawn uniformly from all that meet the constraints.

Rows that no constraint links are independent, so each linked group is drawn alone. A group is drawn
by rejection from flat Dirichlet rows while that is cheap, and otherwise by hit-and-run.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.models.checks import check_count
from edgeagent.models.constraints import Constraint, ContradictionError, Inequalities
from edgeagent.models.gram import Array
from edgeagent.models.simplex import TOLERANCE, deepest_point

BATCH = 2000
LEAST_ACCEPTED = 20
"""Of each batch, on average. Below this share, hit-and-run is the cheaper way."""
CHAINS = 50
BURN_IN_SWEEPS = 10
SWEEPS_PER_DRAW = 3


def constrained_prior(
    shape: tuple[int, int], constraints: Iterable[Constraint], *, draws: int = 500, seed: int = 0
) -> Array:
    """Return a [rows, states] table that meets every constraint. An unconstrained row is uniform.

    Raises `ContradictionError`, which names the constraints at fault, if no table meets them all.
    """
    rows, states = shape
    check_count("the number of rows", rows)
    check_count("the number of states", states)
    check_count("draws", draws)
    check_count("seed", seed, least=0)
    rng = np.random.default_rng(seed)
    prior = np.full(shape, 1 / states)
    inequalities = Inequalities.of(shape, constraints)
    for group, linked in _groups(inequalities):
        mean = _mean_by_rejection(linked, draws, rng)
        if mean is None:
            mean = _mean_by_hit_and_run(_Region.of(linked), draws, rng).reshape(-1, states).clip(0, 1)
        prior[group] = mean
    return prior


def _groups(inequalities: Inequalities) -> Iterator[tuple[NDArray[np.bool_], Inequalities]]:
    """Yield each set of rows that constraints link, with the inequalities on those rows."""
    touches = np.any(inequalities.normals, axis=2)
    touches[~touches.any(axis=1), 0] = True  # One without coefficients can still be false.
    labels = np.arange(touches.shape[1])
    for touched in touches:
        labels[(labels[:, None] == labels[touched]).any(axis=1)] = labels[touched].min()
    for label in sorted(set(labels[touches.any(axis=0)])):
        group = labels == label
        own = np.flatnonzero(touches[:, group].any(axis=1))
        names = [inequalities.names[index] for index in own]
        yield group, Inequalities(inequalities.normals[own][:, group], inequalities.limits[own], names)


def _mean_by_rejection(inequalities: Inequalities, draws: int, rng: np.random.Generator) -> Array | None:
    _, rows, states = inequalities.normals.shape
    total, accepted, batches = np.zeros((rows, states)), 0, 0
    while accepted < draws:
        if accepted < batches * LEAST_ACCEPTED:
            return None
        tables = rng.dirichlet(np.ones(states), (BATCH, rows))
        admissible = tables[(inequalities.slack(tables) >= 0).all(axis=1)][: draws - accepted]
        total += admissible.sum(axis=0)
        accepted += len(admissible)
        batches += 1
    return total / draws


class _Region(NamedTuple):
    """The flattened tables `origin + axes @ z` with `normals @ z <= slack`; z = 0 is strictly inside."""

    origin: Array
    axes: Array
    normals: Array
    slack: Array

    @classmethod
    def of(cls, inequalities: Inequalities) -> "_Region":
        count, rows, states = inequalities.normals.shape
        normals = np.vstack([inequalities.normals.reshape(count, -1), -np.eye(rows * states)])
        limits = np.concatenate([inequalities.limits, np.zeros(rows * states)])
        origin = np.full(rows * states, 1 / states)
        axes = _null_space(np.eye(rows).repeat(states, axis=1))
        while True:
            along, slack = normals @ axes, limits - normals @ origin
            constant = np.linalg.norm(along, axis=1) <= TOLERANCE
            if (false := np.flatnonzero(constant[:count] & (slack[:count] < -10 * TOLERANCE))).size:
                raise ContradictionError([inequalities.names[false[0]]])
            if constant.all():
                return cls(origin, axes, along[:0], slack[:0])
            live = np.flatnonzero(~constant)
            point, depth, multipliers = deepest_point(along[live], slack[live])
            binding = live[multipliers > TOLERANCE]
            if depth < -TOLERANCE:
                raise ContradictionError(inequalities.names[index] for index in binding if index < count)
            origin = origin + axes @ point
            if depth > TOLERANCE:
                return cls(origin, axes, along[live], slack[live] - along[live] @ point)
            # The region is flat: these inequalities can hold only as equalities. Look within them.
            axes = axes @ _null_space(along[binding])

    def rounded(self) -> "_Region":
        """Move to the analytic centre and take its ellipsoid's axes, so that a thin region mixes well."""
        region = self
        for _ in range(100):
            left, lengths, right = np.linalg.svd(region.normals / region.slack[:, None], full_matrices=False)
            axes, normals = region.axes @ right.T / lengths, region.normals @ right.T / lengths
            gradient = left.sum(axis=0)
            step = -gradient / (1 + np.linalg.norm(gradient))  # Damped Newton never leaves the region.
            region = _Region(region.origin + axes @ step, axes, normals, region.slack - normals @ step)
            if np.linalg.norm(gradient) < 0.5:
                break
        return region


def _null_space(matrix: Array) -> Array:
    _, lengths, right = np.linalg.svd(matrix)
    return np.asarray(right[(lengths > TOLERANCE).sum() :].T)


def _mean_by_hit_and_run(region: _Region, draws: int, rng: np.random.Generator) -> Array:
    """Walk many chains at once. A sweep moves each to a uniform point of its chord along every axis."""
    if not region.axes.size:
        return region.origin
    region = region.rounded()
    slack = np.tile(region.slack[:, None], CHAINS)
    points = np.zeros((region.axes.shape[1], CHAINS))
    sweeps = SWEEPS_PER_DRAW * -(-draws // CHAINS)
    total = np.zeros(len(points))
    for sweep in range(-BURN_IN_SWEEPS, sweeps):
        # Short of the chord's ends, so that no slack is rounded to zero.
        shares = rng.uniform(1e-6, 1 - 1e-6, points.shape)
        for normal, point, share in zip(region.normals.T[:, :, None], points, shares, strict=True):
            closeness = normal / slack
            step = share / closeness.max(axis=0) + (1 - share) / closeness.min(axis=0)
            slack -= normal * step
            point += step
        if sweep >= 0:
            total += points.mean(axis=1)
    return region.origin + region.axes @ total / sweeps
