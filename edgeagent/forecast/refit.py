"""The members that are fitted afresh from recent history: SCN and Dropout-BABLS, and BLS on request."""

import numpy as np

from edgeagent.forecast.samples import DELAY, samples, usable_origins
from edgeagent.forecast.settings import ModelSettings
from edgeagent.models import BLS, SCN, DropoutBABLS, Network
from edgeagent.series.ring import Ring

REFIT_SAMPLES = 2016
FIRST_REFIT_STEPS = 84
REFIT_STEPS = 672
"""The wait between refits doubles from the first to this."""

_FEWEST_SAMPLES = 10
_MOST_SAMPLES = 700


def refit_names(settings: ModelSettings) -> tuple[str, ...]:
    """The members that `refit` fits."""
    return ("scn", "dropout-babls", *(["bls"] if settings.name == "bls" else []))


def refit(ring: Ring, settings: ModelSettings) -> dict[str, Network]:
    """Fit on the latest finished samples. The work is bounded by rows, nodes and iterations."""
    end = ring.last - DELAY + 1
    origins = usable_origins(ring, end - REFIT_SAMPLES, end)
    if len(origins) < _FEWEST_SAMPLES:
        return {}
    # Neighbouring hours say much the same, so some of them, weighted up, stand for all.
    ridge, seed = settings.ridge, ring.last - ring.first
    chosen = np.sort(np.random.default_rng(seed).permutation(origins)[:_MOST_SAMPLES])
    inputs, targets, weights = samples(ring, chosen)
    weights *= len(origins) / len(chosen)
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
        name: estimators[name].fit(inputs, targets, sample_weight=weights).network_
        for name in refit_names(settings)
    }
