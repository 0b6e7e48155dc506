import numpy as np
import pyagrum
import pytest

from benchmarks.papers.dyspnoea import CONSTRAINTS, EXACT_PRIOR
from edgeagent.models import BayesianNetwork, Constraint, ContradictionError, fwpl, mle, qmap, repair, vwpl

DYSPNOEA = {
    "states": {"either": 2, "bronchitis": 2, "dyspnoea": 2},
    "parents": {"dyspnoea": ["either", "bronchitis"]},
    "constraints": {"dyspnoea": CONSTRAINTS},
}
COUNTS = np.array([[17, 3], [3, 15], [0, 2], [0, 0]])
SAMPLES = np.array(list(np.ndindex(2, 2, 2))).repeat(COUNTS.ravel(), axis=0)


def random_network(seed, target=None):
    rng = np.random.default_rng(seed)
    states, parents, tables = {}, {}, {}
    for node in map(str, rng.permutation(list("abcdefgh"))):
        parents[node] = [str(name) for name in rng.permutation(list(states))[: rng.integers(4)]]
        states[node] = int(rng.integers(2, 5))
        tables[node] = rng.dirichlet(np.ones(states[node]), int(np.prod([states[p] for p in parents[node]])))
    return BayesianNetwork.from_tables(dict(sorted(tables.items())), parents, target=target)


def in_pyagrum(network):
    theirs = pyagrum.BayesNet()
    for node, states in network.states.items():
        theirs.add(node, states)
    for node, parents in network.parents.items():
        for parent in reversed(parents):
            theirs.addArc(parent, node)
        theirs.cpt(node).fillWith(network.tables_[node].ravel().tolist())
    return theirs


@pytest.mark.parametrize("seed", range(15))
def test_inference_agrees_with_pyagrum(seed):
    network = random_network(seed)
    observed = list(zip(network.states, network.sample(1, seed=seed)[0].tolist(), strict=True))
    evidence = dict(observed[: seed % 6])
    engine = pyagrum.LazyPropagation(in_pyagrum(network))
    engine.setEvidence(evidence)
    for node in network.states:
        np.testing.assert_allclose(network.query(node, evidence), engine.posterior(node).tolist(), atol=1e-10)


def test_prediction_is_a_query_on_every_other_node():
    network = random_network(0, target="a")
    x = network.sample(10)[:, 1:]
    expected = [network.query("a", dict(zip("bcdefgh", row, strict=True))) for row in x]
    np.testing.assert_allclose(network.predict_proba(x), expected, atol=1e-12)


def test_samples_follow_the_network_and_teach_it_back():
    true = random_network(1)
    learned = BayesianNetwork(states=true.states, parents=true.parents).fit(true.sample(50_000))
    for node in "bcdefgh":
        np.testing.assert_allclose(learned.query(node, {"a": 1}), true.query(node, {"a": 1}), atol=0.03)


def test_much_evidence_does_not_underflow():
    leaves = {f"leaf {n}": [[1e-3, 1 - 1e-3], [1.001e-3, 1 - 1.001e-3]] for n in range(300)}
    network = BayesianNetwork.from_tables({"root": [[0.5, 0.5]], **leaves}, dict.fromkeys(leaves, ("root",)))
    assert network.query("root", dict.fromkeys(leaves, 0))[0] == pytest.approx(1 / (1 + 1.001**300))


@pytest.mark.parametrize(
    ("settings", "estimate"),
    [
        ({}, lambda prior: vwpl(COUNTS, prior, threshold=49)),
        ({"method": "vwpl", "threshold": 9}, lambda prior: vwpl(COUNTS, prior, threshold=9, row_wise=False)),
        ({"method": "qmap", "strength": 7}, lambda prior: qmap(COUNTS, prior, strength=7)),
        ({"method": "fwpl", "weight": 0.7}, lambda prior: fwpl(COUNTS, prior, weight=0.7)),
        ({"method": "mle"}, lambda prior: mle(COUNTS)),
        ({"method": "mle", "repair": True}, lambda prior: repair(mle(COUNTS), prior, CONSTRAINTS)),
    ],
)
def test_each_method_learns_from_the_counts_of_all_blocks(settings, estimate):
    network = BayesianNetwork(**DYSPNOEA, **settings).partial_fit(SAMPLES[:9]).partial_fit(SAMPLES[9:])
    np.testing.assert_array_equal(network.counts_["dyspnoea"], COUNTS)
    np.testing.assert_allclose(network.tables_["dyspnoea"], estimate(network.priors_["dyspnoea"]))


def test_constraints_carry_a_network_without_data():
    network = BayesianNetwork(**DYSPNOEA).fit(np.empty((0, 3)))
    np.testing.assert_allclose(network.tables_["dyspnoea"], EXACT_PRIOR, atol=0.03)


def test_a_contradiction_is_refused_and_the_last_fit_stays():
    network = BayesianNetwork(**DYSPNOEA).fit(SAMPLES)
    before = network.query("dyspnoea")
    network.set_params(constraints={"dyspnoea": [*CONSTRAINTS, Constraint.between("usual", (0, 1), low=0.6)]})
    with pytest.raises(ContradictionError, match="'unlikely without a cause', 'usual'"):
        network.fit(SAMPLES[:3])
    np.testing.assert_array_equal(network.query("dyspnoea"), before)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"parents": {"either": ["dyspnoea"], "dyspnoea": ["either"]}}, "cycle"),
        ({"parents": {"dyspnoea": ["smoke"]}}, "not 'smoke'"),
        ({"parents": {"dyspnoea": "either"}}, "list of distinct nodes"),
        ({"constraints": {"smoke": []}}, "not 'smoke'"),
        ({"target": "smoke"}, "not 'smoke'"),
        ({"method": "em"}, "method must be"),
        ({"states": {"either": 1, "bronchitis": 2, "dyspnoea": 2}, "constraints": {}}, "0 to 0, not 1"),
    ],
)
def test_a_bad_structure_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        BayesianNetwork(**DYSPNOEA | settings).fit(SAMPLES)


def test_bad_evidence_is_named():
    network = BayesianNetwork.from_tables({"a": [[1, 0]], "b": np.eye(2)}, {"b": ["a"]}, target="a")
    for evidence, message in [({"b": 1}, "probability zero"), ({"b": 0.5}, "not 0.5"), ({"c": 0}, "not 'c'")]:
        with pytest.raises(ValueError, match=message):
            network.query("a", evidence)
    with pytest.raises(ValueError, match="row 1 of X has probability zero"):
        network.predict([[0], [1]])
