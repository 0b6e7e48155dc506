import numpy as np
import pytest

from benchmarks.papers.dyspnoea import CONSTRAINTS, EXACT_PRIOR
from edgeagent.models import Constraint, ContradictionError, constrained_prior
from edgeagent.models.constraints import Inequalities
from edgeagent.models.simplex import deepest_point


def rising(rows):
    return [Constraint.ordered(f"rise {row}", (row, 1), (row + 1, 1)) for row in range(rows - 1)]


def test_one_table_in_48_meets_the_dyspnoea_constraints():
    tables = np.random.default_rng(0).dirichlet([1, 1], (200_000, 4))
    share = (Inequalities.of((4, 2), CONSTRAINTS).slack(tables) >= 0).all(axis=1).mean()
    assert share == pytest.approx(1 / 48, rel=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_the_dyspnoea_prior(seed):
    prior = constrained_prior((4, 2), CONSTRAINTS, seed=seed)
    np.testing.assert_allclose(prior, EXACT_PRIOR, atol=0.03)
    np.testing.assert_array_equal(prior, constrained_prior((4, 2), CONSTRAINTS, seed=seed))
    assert all(constraint.holds(prior) for constraint in CONSTRAINTS)


def test_a_chain_too_long_for_rejection_gives_the_order_statistics():
    prior = constrained_prior((24, 2), rising(24))
    np.testing.assert_allclose(prior[:, 1], np.arange(1, 25) / 25, atol=0.02)
    np.testing.assert_allclose(prior.sum(axis=1), 1)


def test_the_walk_finds_a_mean_far_from_where_it_starts():
    # Repeating a bound pushes the analytic centre away from it, and leaves the region as it is.
    floor = [Constraint.between("floor", (0, 1), low=0.99)] * 30
    prior = constrained_prior((3, 2), rising(3) + floor)
    np.testing.assert_allclose((prior[:, 1] - 0.99) * 100, [0.25, 0.5, 0.75], atol=0.03)


def test_ordered_states_give_the_expected_spacings():
    falling = [Constraint.ordered(f"fall {state}", (0, state + 1), (0, state)) for state in range(6)]
    expected = [sum(1 / k for k in range(rank, 8)) / 7 for rank in range(1, 8)]
    prior = constrained_prior((2, 7), falling)
    np.testing.assert_allclose(prior[0], expected, atol=0.015)
    np.testing.assert_array_equal(prior[1], np.full(7, 1 / 7))


@pytest.mark.parametrize("width", [0, 1e-7, 1e-3])
def test_flat_and_thin_regions_are_not_contradictions(width):
    tied = Constraint("tied", {(0, 1): 1, (1, 1): -1}, low=-width, high=0)
    pinned = Constraint.between("pinned", (2, 1), 0.4, 0.4 + width)
    prior = constrained_prior((3, 2), [tied, pinned, *rising(3)])
    np.testing.assert_allclose(prior[:, 1], [0.2, 0.2, 0.4], atol=0.02)


def test_a_region_of_one_point():
    prior = constrained_prior((2, 2), [Constraint.between("certain", (0, 1), low=1), *rising(2)])
    np.testing.assert_allclose(prior, [[0, 1], [0, 1]], atol=1e-12)


@pytest.mark.parametrize(
    ("extra", "names"),
    [
        (
            [Constraint.between("high", (1, 1), low=0.8), Constraint.between("low", (3, 1), high=0.2)],
            {"high", "rise 1", "rise 2", "low"},
        ),
        ([Constraint.between("backwards", (2, 1), 0.6, 0.4)], {"backwards"}),
        ([Constraint.between("above one", (5, 1), low=1.5)], {"above one"}),
        ([Constraint("row sum", {(2, 0): 1, (2, 1): 1}, high=0.9)], {"row sum"}),
        ([Constraint("empty", {(2, 0): 0}, low=1)], {"empty"}),
        ([Constraint.between(name, (2, state), low=0.6) for state, name in enumerate("ab")], {"a", "b"}),
    ],
)
def test_a_contradiction_names_its_constraints_and_no_others(extra, names):
    with pytest.raises(ContradictionError) as refusal:
        constrained_prior((6, 2), rising(6) + extra)
    assert set(refusal.value.names) == names
    assert all(repr(name) in str(refusal.value) for name in names)


@pytest.mark.parametrize("seed", range(20))
def test_constraints_that_one_table_meets_are_never_refused(seed):
    rng = np.random.default_rng(seed)
    witness, constraints = rng.dirichlet(np.ones(3), 5), []
    for number in range(40):
        terms = {(rng.integers(5), rng.integers(3)): rng.choice([-2, -1, 1]) for _ in range(3)}
        value = sum(coefficient * witness[entry] for entry, coefficient in terms.items())
        constraints.append(Constraint(str(number), terms, high=value + rng.choice([0, 0.1])))
    prior = constrained_prior((5, 3), constraints, draws=50)
    assert all(constraint.holds(prior) for constraint in constraints)
    np.testing.assert_allclose(prior.sum(axis=1), 1)


@pytest.mark.parametrize("seed", range(20))
def test_the_linear_program_proves_its_own_optimum(seed):
    rng = np.random.default_rng(seed)
    normals = np.vstack([rng.integers(-1, 2, (30, 6)), np.eye(6), -np.eye(6)])
    limits = rng.integers(-(seed % 2), 3, len(normals)).astype(float)
    _, depth, multipliers = deepest_point(normals, limits)
    assert multipliers.min() > -1e-9
    np.testing.assert_allclose(multipliers @ normals, 0, atol=1e-9)
    assert (multipliers.sum(), multipliers @ limits) == pytest.approx((1, depth))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Constraint("odd", {}),
        lambda: Constraint("odd", {1: 1.0}),
        lambda: Constraint("odd", {(0, 0): np.nan}),
        lambda: Constraint.between("odd", (-1, 0), 0, 1),
        lambda: Constraint.between("odd", (0, 0), low=np.nan),
        lambda: Constraint.ordered("odd", (0, 0), (0, 0)),
        lambda: constrained_prior((2, 2), [Constraint.between("odd", (2, 0), 0, 1)]),
    ],
)
def test_a_malformed_constraint_is_named(build):
    with pytest.raises(ValueError, match="constraint 'odd'"):
        build()
