import numpy as np
import pytest

from edgeagent.forecast.ring import Ring
from edgeagent.forecast.risk import RiskNetwork, evidence, prior
from edgeagent.models import BayesianNetwork


def flat(median, width=1.5):
    return np.repeat(np.array([[median / width], [median], [median * width]], np.float32), 24, axis=1)


def test_before_any_data_the_risk_rises_with_the_forecast():
    network = RiskNetwork(0, 35)
    early, whole = np.array([network.risk(evidence(flat(level), 35).rows) for level in range(0, 120, 4)]).T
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
    ours = RiskNetwork(0, 35, tables=np.array([early, late]))
    for near, far in rng.integers(rows, size=(10, 2)).tolist():
        exact = [network.query(node, {"near": near, "far": far})[1] for node in ("6", "24")]
        assert ours.risk([near, far]) == pytest.approx(exact)


def test_data_takes_over_from_the_constraints():
    network, ring = RiskNetwork(0, 35), Ring.starting(0, {"pm25": 20}, 800)
    alarming = evidence(flat(36), 35).rows
    risks = []
    for index in range(1, 1500):
        ring = ring.put(index, {"pm25": 20})
        if index % 24 == 0:
            network.learn(ring)
            risks.append(network.risk(alarming)[0])
        network.waiting[index] = alarming
    assert risks[0] > 0.5 > 0.05 > risks[-1]
    assert network.counts[0].sum() == pytest.approx(1488 - 6)
    assert len(network.waiting) <= 48
