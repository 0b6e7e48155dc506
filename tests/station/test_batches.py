"""Stations that close their hour together are served in batches, and forecast as each would alone."""

import numpy as np

from edgeagent.forecast.serving import runtime as runtime_module
from edgeagent.forecast.settings import Settings
from edgeagent.places import Place
from edgeagent.readings import Reading
from edgeagent.station.network.network import Links, Network
from edgeagent.station.station import Station
from tests.feeds import HOUR, START
from tests.station.stations import runtime, with_model
from tests.weather_feeds import forecast_table, town, weather

HOURS = 50


def forecasts(*, together):
    """Of twelve stations that differ in their columns, model, weather, neighbours and gaps."""
    at, network, stations, issued = weather(forecast_table(HOURS)), Network(Links()), [], []
    for n in range(12):
        place = Place((50, 8 + n / 100)) if n < 7 else Place()
        settings = with_model(name="bls") if n == 11 else Settings(place=place)
        stations.append(Station(str(n), settings, runtime(), "live", weather=None if n % 3 == 0 else at))
        network.join(stations[-1])
    for start, air in town(HOURS):
        hour = (start - START) // HOUR
        for n, station in enumerate(stations):
            values = {"pm25": air["pm25"] * (1 + n / 10) + (hour * n) % 5} | (
                {"no2": hour % 9} if n == 1 else {}
            )
            if (hour + n) % 17:
                station.add(Reading(station.id, None, values), start + HOUR - 60)
        if together:
            runtime().serve_together(filter(None, [station.prepare(start + HOUR) for station in stations]))
        issued += [forecast for station in stations for forecast in station.tick(start + HOUR)]
    return issued


def test_batches_change_no_forecast(monkeypatch):
    sizes, through_stages = [], runtime_module._through_stages

    def counting(batch, run):
        sizes.append(len(batch))
        return through_stages(batch, run)

    alone = forecasts(together=False)
    monkeypatch.setattr(runtime_module, "BATCH", 3)
    monkeypatch.setattr(runtime_module, "_through_stages", counting)
    batched = forecasts(together=True)
    assert max(sizes) == 3
    assert len(batched) > 11 * (HOURS - 5)
    assert {(bool(f.weather), bool(f.neighbours)) for f in batched} == {
        (a, b) for a in (0, 1) for b in (0, 1)
    }
    for one, other in zip(alone, batched, strict=True):
        assert (one.station, one.origin, one.neighbours) == (other.station, other.origin, other.neighbours)
        np.testing.assert_allclose(other.points, one.points, atol=0.011)
        np.testing.assert_allclose(other.extended, one.extended, atol=0.011)
