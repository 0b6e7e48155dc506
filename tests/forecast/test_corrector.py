import numpy as np
import pytest

from edgeagent.forecast.corrector import Corrector
from edgeagent.forecast.ring import Ring

LEVEL, OFFSET, WIDTH, RIDGE = 20.0, 8.0, 0.5, 800
POINTS = np.repeat(np.array([[14], [LEVEL], [28]], np.float32), 48, axis=1)


class Site:
    """Air that one input moves by `effect` widths. The forecast that is corrected is always the same."""

    def __init__(self):
        self.rng, self.ring = np.random.default_rng(0), Ring.starting(0, {"pm25": LEVEL}, 800)
        self.inputs = self.rng.normal(size=(3, 5000)).astype(np.float32)
        self.corrector = Corrector.untrained(0, 3, share=0.3, firmness=1)
        self.frozen = self.corrector.solve(RIDGE)

    def run(self, steps, effect, noise=0.1, proposed=0):
        for index in range(self.ring.last + 1, self.ring.last + 1 + steps):
            moved = effect * self.inputs[0, index] + noise * self.rng.normal()
            self.ring = self.ring.put(index, {"pm25": (LEVEL + OFFSET) * np.exp(WIDTH * moved) - OFFSET})
            if index % 24 == 0:
                self.corrector.learn(self.ring)
                self.frozen = self.corrector.solve(RIDGE)
            columns = 3 * self.inputs[:, index + 1 : index + 49]
            proposal = proposed * columns[0] / 3
            shift = proposal + self.frozen.readouts[0] @ columns
            after = (POINTS + OFFSET) * np.exp(WIDTH * self.frozen.share * shift) - OFFSET
            self.corrector.note(
                index,
                OFFSET,
                POINTS,
                after,
                np.vstack(([[1], [WIDTH]] * np.ones(48), proposal, shift, columns)),
            )
        return self.frozen


def test_it_finds_the_input_that_matters_at_every_horizon():
    frozen = Site().run(1500, effect=0.3)
    assert 3 * frozen.readouts[:4] == pytest.approx(np.tile([0.3, 0, 0], (4, 1)), abs=0.03)
    assert frozen.share.min() > 0.95


def test_it_learns_only_what_a_proposal_lacks():
    frozen = Site().run(1500, effect=0.3, proposed=0.2)
    assert 3 * frozen.readouts[:4, 0] == pytest.approx([0.1] * 4, abs=0.02)


def test_an_input_that_turns_false_loses_its_share_within_two_weeks():
    site = Site()
    site.run(3000, effect=0.3)
    frozen = site.run(336, effect=-0.3)
    assert frozen.readouts[0, 0] > 0.05
    assert frozen.share.max() < 0.3


@pytest.mark.parametrize(("noise", "sign"), [(0.1, -1), (1.5, 1)])
def test_the_interval_follows_its_misses(noise, sign):
    assert (sign * Site().run(500, effect=0, noise=noise).stretch[[0, 2]] > 0.05).all()


def test_what_waits_is_bounded_and_a_long_gap_only_empties_it():
    site = Site()
    site.run(200, effect=0.3)
    corrector = site.corrector
    assert 100 < sum(len(rows.origins) for rows in corrector.waiting) < 8 * (48 + 7 + 24)
    before = corrector.solve(RIDGE).readouts
    corrector.learn(site.ring.until(100_000))
    assert not any(len(rows.origins) for rows in corrector.waiting)
    assert np.array_equal(corrector.solve(RIDGE).readouts, before)
