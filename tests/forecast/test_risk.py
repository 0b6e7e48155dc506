import numpy as np
import pytest

from edgeagent.forecast.ring import Ring
from edgeagent.forecast.risk import RiskNetwork, prior
from edgeagent.forecast.settings import Settings
from edgeagent.models import BayesianNetwork

LIMITS = Settings().limits


def flat(median, width=1.5):
    return np.repeat(np.array([[median / width], [median], [median * width]], np.float32), 24, axis=1)


def test_before_any_data_the_risk_rises_with_the_forecast():
    network = RiskNetwork.untrained(0, LIMITS)
    early, whole = np.array([network.risks(network.evidence(flat(level))) for level in range(0, 120, 4)]).T
    assert (np.diff(early[2:]) >= 0).all()
    assert (whole >= early).all()
    assert early[0] < 0.01 < 0.99 < early[-1]


def test_the_risks_are_exact_inference_in_the_network():
    rng, rows = np.random.default_rng(0), len(prior())
    early, late = rng.dirichlet([1, 1], (2, rows))
    uniform = np.full((1, rows), 1 / rows)
    network = BayesianNetwork.from_tables(
        {"near": uniform, "far": uniform, "6": early, "24": np.vstack([late, [[0, 1]] * rows])},
        {"6": ["near"], "24": ["6", "far"]},
    )
    ours = RiskNetwork.untrained(0, LIMITS)
    ours.tables[0] = early, late
    for near, far in rng.integers(rows, size=(10, 2)).tolist():
        exact = [network.query(node, {"near": near, "far": far})[1] for node in ("6", "24")]
        assert ours.risks(np.array([[near, far]])) == pytest.approx(exact)


def test_data_takes_over_from_the_constraints_for_each_limit():
    network, ring = RiskNetwork.untrained(0, LIMITS), Ring.starting(0, {"pm25": 20}, 800)
    alarming = network.evidence(flat(56))
    first = network.chances(alarming)
    for index in range(1, 3000):
        ring = ring.put(index, {"pm25": 20})
        if index % 24 == 0:
            network.learn(ring)
        network.waiting[index] = alarming
    moderate, sensitive, unhealthy, *_ = network.chances(alarming)
    assert min(first[:3]) > 0.5
    assert moderate > 0.98
    assert max(sensitive, unhealthy, network.risks(alarming)[0]) < 0.1
    assert network.counts[0, 0].sum() == pytest.approx(2976 - 6)
    assert 0.4 * 2976 < network.counts[1, 0].sum() < 0.6 * 2976  # a band's counts fade
    assert len(network.waiting) <= 48


@pytest.mark.parametrize("threshold", [5, 35, 35.4, 100, 400])
def test_whatever_was_learned_no_chance_contradicts_another_or_the_thresholds(threshold):
    rng, limits = np.random.default_rng(1), Settings(threshold=threshold).limits
    network = RiskNetwork.untrained(0, limits)
    network.tables = rng.dirichlet([1, 1], network.tables.shape[:-1])
    for median in rng.lognormal(3, 1.5, 50):
        evidence = network.evidence(flat(median))
        chances = [network.risks(evidence)[1], *network.chances(evidence)]
        ordered = [chances[at] for at in np.argsort(limits, kind="stable")]
        assert ordered == sorted(ordered, reverse=True)
