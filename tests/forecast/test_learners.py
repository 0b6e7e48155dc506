import numpy as np
import pytest

from edgeagent.forecast import learners
from edgeagent.forecast.learners import OnlineLearners
from edgeagent.forecast.samples import DELAY, samples, usable_origins
from edgeagent.forecast.settings import ModelSettings
from edgeagent.series.ring import Ring
from tests.feeds import air

SETTINGS = ModelSettings(name="obls", window_steps=100, half_life_steps=50, ridge=3)


@pytest.mark.parametrize("resum_steps", [8760, 90])
@pytest.mark.parametrize("block", [1, 7, 24])
def test_each_learner_equals_batch_ridge_on_its_own_samples(block, resum_steps, monkeypatch):
    monkeypatch.setattr(learners, "_RESUM_STEPS", resum_steps)
    rows = [values for _, values in air(337)]
    for values in rows[:150]:
        del values["humidity"]
    ring, online = Ring.starting(0, rows[0], 2000), OnlineLearners.untrained(SETTINGS, 0)
    for index, values in enumerate(rows[1:], start=1):
        ring = ring.put(index, {} if index % 17 == 0 else values)
        if index % block == 0:
            online.learn(ring, SETTINGS)

    end = ring.last - DELAY + 1
    origins = usable_origins(ring, 0, end)
    inputs, targets, weights = samples(ring, origins)
    memories = {
        "obls": 1,
        "ff-obls": 0.5 ** (np.arange(len(origins))[::-1] / 50),
        "sw-obls": origins >= end - 100,
    }
    for name, network in online.networks(SETTINGS.ridge).items():
        nodes = np.tanh(inputs @ network.hidden + network.bias)
        columns = np.hstack([np.full((len(inputs), 1), 0.3), 0.5 * nodes, inputs])
        root = np.sqrt(weights * memories[name])[:, None]
        stacked = np.vstack([columns * root, np.sqrt(3) * np.eye(columns.shape[1])])
        padded = np.vstack([targets * root, np.zeros((columns.shape[1], 24))])
        batch = columns @ np.linalg.lstsq(stacked, padded)[0]
        assert np.abs(batch).max() > 0.05
        np.testing.assert_allclose(network.predict(inputs), batch, atol=1e-4)
