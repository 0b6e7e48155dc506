"""Who is near whom, without measuring every pair."""

from collections.abc import Mapping

import numpy as np

from edgeagent.places import Position, point

FARTHEST_KM = 100.0


def nearest(positions: Mapping[str, Position], count: int) -> dict[str, list[str]]:
    """Up to `count` others within `FARTHEST_KM` of each, the nearest first. Ties go by id.

    The stations are lined up along the network's longest side. Those next in line give a distance within
    which enough others lie, and only the stretch of the line within that distance is searched.
    """
    if not positions:
        return {}
    ids = sorted(positions)
    points = np.array([point(positions[id]) for id in ids])
    line = points[:, points.var(axis=0).argmax()]
    order = line.argsort()
    points, line = points[order], line[order]
    span = count * int(len(ids) ** 0.5) // 4 + count

    def distances(at: int, first: int, end: int) -> np.typing.NDArray[np.float64]:
        return np.asarray(np.linalg.norm(points[first:end] - points[at], axis=1))

    found = {}
    for at, own in enumerate(order.tolist()):
        sample = distances(at, max(0, at - span), at + span + 1)
        enough = np.partition(sample, count)[count] if len(sample) > count else np.inf
        radius = min(enough, FARTHEST_KM) + 1e-6
        first, end = np.searchsorted(line, (line[at] - radius, line[at] + radius)).tolist()
        away = distances(at, first, end)
        others = order[first:end][away <= radius]
        ranked = others[np.lexsort((others, away[away <= radius]))]
        found[ids[own]] = [ids[other] for other in ranked[ranked != own][:count].tolist()]
    return found
