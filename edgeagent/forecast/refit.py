"""The members that are fitted afresh from recent history: SCN and Dropout-BABLS, and BLS on request."""

import numpy as np

from edgeagent.forecast.samples import Samples
from edgeagent.forecast.settings import ModelSettings
from edgeagent.models import BLS, SCN, DropoutBABLS, Network

FIRST_REFIT_STEPS = 84
REFIT_STEPS = 672
"""The wait between refits doubles from the first to this."""

_FEWEST_SAMPLES = 10
_MOST_SAMPLES = 1008


def refit_names(settings: ModelSettings) -> tuple[str, ...]:
    """The members that `refit` fits."""
    return ("scn", "dropout-babls", *(["bls"] if settings.name == "bls" else []))


def refit_samples(window: Samples) -> Samples:
    """What a refit works on: the learners' window, or the newest part of a very long one."""
    return window.pick(slice(-_MOST_SAMPLES, None))


def refit(samples: Samples, settings: ModelSettings) -> dict[str, Network]:
    """Fit each member. The work is bounded by rows, nodes and iterations."""
    if len(samples.origins) < _FEWEST_SAMPLES:
        return {}
    inputs, targets, weights = samples.arrays()
    ridge, seed = settings.ridge, int(samples.origins[-1])
    estimators = {
        "scn": SCN(
            max_nodes=12,
            candidates=24,
            patience=3,
            scales=(0.3, 1),
            direct_link=True,
            ridge=ridge,
            normalize=False,
            seed=seed,
        ),
        "dropout-babls": DropoutBABLS(
            feature_groups=None,
            enhancement_nodes=48,
            enhancement_scale=3,
            max_iterations=30,
            tolerance=1e-3,
            ridge=2 * ridge,
            normalize=False,
            seed=seed,
        ),
        "bls": BLS(
            feature_groups=None,
            enhancement_nodes=48,
            enhancement_scale=3,
            ridge=ridge,
            normalize=False,
            seed=seed,
        ),
    }
    return {
        name: _as_served(estimators[name].fit(inputs, targets, sample_weight=weights).network_)
        for name in refit_names(settings)
    }


def _as_served(network: Network) -> Network:
    return Network._make(array.astype(np.float32) for array in network)
