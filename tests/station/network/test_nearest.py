import numpy as np
import pytest

from edgeagent.places import kilometres
from edgeagent.station.network.nearest import FARTHEST_KM, nearest


@pytest.mark.parametrize(("count", "spread"), [(1, 0.1), (3, 0.1), (120, 0.1), (120, 5), (40, 0)])
def test_it_finds_what_measuring_every_pair_finds(count, spread):
    points = np.random.default_rng(count).normal((50, 179.95), spread, (count, 2))
    positions = {
        f"s{at}": (north, (east + 180) % 360 - 180) for at, (north, east) in enumerate(points.tolist())
    }
    for id, found in nearest(positions, 6).items():
        others = sorted(
            (kilometres(positions[id], at), other) for other, at in positions.items() if other != id
        )
        assert found == [other for away, other in others[:6] if away <= FARTHEST_KM]
