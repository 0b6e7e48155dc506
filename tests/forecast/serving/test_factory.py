"""The factory model and its training. The descent needs PyTorch, which only `make factory` installs."""

from functools import partial

import numpy as np
import pytest

from benchmarks.factory import lives
from benchmarks.factory.places import place
from benchmarks.factory.variants import variant
from benchmarks.scoring import Hourly
from benchmarks.simulated_weather import simulate, spoiled_weather
from edgeagent.forecast.serving import graphs
from edgeagent.forecast.serving.factory import PATH, shipped_layers
from edgeagent.forecast.serving.factory_weather import REGRESSIONS, solve
from edgeagent.sources.weather.issue import BEHIND
from edgeagent.sources.weather.view import Weather


@pytest.fixture(scope="module")
def site():
    """Air that the wind clears."""
    rng = np.random.default_rng(0)
    gusts, noise = (np.convolve(each, np.ones(16) / 4, "same") for each in rng.normal(size=(2, 9000)))
    return {"pm25": 20 * np.exp(0.2 * noise - 0.5 * gusts), "wind_speed": 3 * np.exp(0.5 * gusts)}


def test_the_weights_are_small_in_each_place_that_holds_them():
    assert PATH.stat().st_size < 300_000
    assert max(path.stat().st_size for path in graphs.path("any").parent.glob("*.pb")) < 400_000


def test_the_regressions_start_from_their_prior_and_end_at_least_squares():
    layers, rng = shipped_layers(), np.random.default_rng(0)
    size = layers["prior"].shape[1]
    new = solve(layers, np.zeros((REGRESSIONS, size + 1, size + 1)), np.zeros((REGRESSIONS, 1)))
    np.testing.assert_allclose(new.coefficients, layers["prior"].T, atol=1e-5)
    inputs, truth = rng.normal(size=(500, size)), rng.normal(size=size)
    rows = np.column_stack((inputs, inputs @ truth))
    old = solve(layers, np.tile(1e6 * rows.T @ rows, (REGRESSIONS, 1, 1)), np.full((REGRESSIONS, 1), 5e8))
    np.testing.assert_allclose(old.coefficients.T, np.tile(truth, (REGRESSIONS, 1)), atol=0.01)


def test_training_sees_the_weather_that_a_station_would(site):
    short = {name: values[:400] for name, values in site.items()}
    weather, origins = Weather(simulate(Hourly(1000, short))), np.array([0, 4, 5, 6, 100, 203])
    seen = lives.views(spoiled_weather(short, 1, np.random.default_rng(0)), origins)
    np.testing.assert_allclose(seen, [weather.at(1000 + origin).values for origin in origins], atol=1e-4)
    assert np.isfinite(seen[:, :, BEHIND:]).any()


def test_no_input_of_a_life_has_seen_later_air(site):
    def lived(factor):
        def given(hours):
            pm25 = site["pm25"][:hours] * np.where(np.arange(hours) >= 500, factor, 1)
            return pm25, spoiled_weather(site, 1, np.random.default_rng(0))

        return lives.life(given, shipped_layers(), np.random.default_rng(0))

    one, other = lived(1), lived(3)
    ends = one.row_hours[0].sum(axis=1).cumsum()
    before = ends < 470
    assert 0 < before.sum() < len(before)
    assert not np.triu(one.memories[0], 1).any()
    for name in ("row_features", "row_levels", "features", "context", "levels", "given"):
        np.testing.assert_allclose(getattr(one, name)[0, before], getattr(other, name)[0, before], atol=1e-5)
    assert not np.allclose(one.levels, other.levels)


@pytest.mark.parametrize("half", ["air", "weather"])
def test_training_is_seeded_and_makes_the_shipped_layers(site, half, monkeypatch):
    module = pytest.importorskip(f"benchmarks.factory.{half}", reason="it needs the extra `factory`")
    monkeypatch.setattr(module, "_POOL_SERIES" if half == "air" else "_POOL_LIVES", 12)

    def trained(steps):
        rng = np.random.default_rng(1)
        if half == "air":
            draw, layers = partial(variant, [site["pm25"]], rng), module.untrained(rng)
        else:
            draw = partial(lives.life, lambda hours: place([site], hours, rng), shipped_layers(), rng)
            layers = module.untrained(draw(), rng)
        assert len(list(module.train(layers, draw, steps, rng))) == steps
        return {name: array.detach().numpy() for name, array in layers.items()}

    first, again, longer = trained(2), trained(2), trained(4)
    for name, array in first.items():
        assert array.shape == shipped_layers()[name].shape
        assert np.array_equal(array, again[name])
        assert not np.array_equal(array, longer[name])
