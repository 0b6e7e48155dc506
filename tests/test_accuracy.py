"""One quick check on real data. `make benchmark` has the whole suite."""

import json

from benchmarks.suite import backtest, scored


def test_real_air_indoors_and_in_wildfire_smoke(shared):
    paths = [shared / "data" / "suite" / f"seattle-{place}.csv" for place in ("indoor", "outdoor")]
    scores = json.loads(scored(paths, backtest, ["--json"]))
    assert scores["seattle-indoor"]["steady"] < 0.71
    assert scores["seattle-outdoor"]["steady"] < 0.93
    assert all(0.77 < scores[path.stem]["coverage"] < 0.83 for path in paths)
    assert scores["MEAN"]["quantile"] < scores["peer chronos-2-covariates"]["quantile"]
