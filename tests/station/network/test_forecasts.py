"""What neighbours do for a station's forecasts."""

from functools import cache

import numpy as np

from edgeagent.forecast.serving.export import Form, to_onnx
from edgeagent.forecast.serving.session import open_session
from edgeagent.forecast.settings import Settings
from edgeagent.places import Place
from edgeagent.readings import Reading
from edgeagent.station.live import LiveStation
from edgeagent.station.network.network import Links
from tests.feeds import HOUR, START
from tests.station.stations import backtest_of, with_model
from tests.towns import playback, town

DAYS = 20


def run(stations, settings=None, links=None, **places):
    played = playback(stations, links, {"s4": settings or Settings()}, **places)
    stations, forecasts = zip(*played.forecasts(), strict=True)
    return stations[0], forecasts


def error(forecasts):
    """Of the next hour, over the second half."""
    backtest = backtest_of(forecasts[len(forecasts) // 2 :])
    return np.nanmean(abs(backtest.points[:, 0, 1] - backtest.outcomes[:, 0]))


@cache
def alone():
    return error(run({"s4": town(DAYS)["s4"]})[1])


@cache
def helped():
    stations = town(DAYS)
    return run(stations)


def test_neighbours_upwind_foretell_the_next_hour():
    assert error(helped()[1]) < 0.7 * alone()
    assert helped()[1][-1].message()["neighbours"] == ["s3", "s2", "s1", "s0"]


def test_neighbours_that_know_nothing_do_little_harm():
    stations = town(DAYS, seed=5) | {"s4": town(DAYS)["s4"]}
    assert error(run(stations)[1]) < 1.04 * alone()


def test_neighbours_that_fail_join_and_leave_reset_nothing():
    stations = town(DAYS, 6)
    stations |= town(DAYS)
    stations["s5"][: 12 * 24] = stations["s0"][11 * 24 :] = stations["s3"][300:310] = np.nan
    _, forecasts = run(stations)
    assert forecasts[305].neighbours == ("s2", "s1", "s5")
    assert error(forecasts) < 0.8 * alone()


def test_a_room_learns_to_follow_its_outdoor_station():
    outside = town(DAYS)["s0"]
    room = np.convolve(outside, [0, 0.3, 0.15, 0.05])[: len(outside)].round(1)
    places = {"s0": Place(), "s4": Place(indoor=True)}
    _, forecasts = run({"s0": outside, "s4": room}, links=Links({"s4": "s0"}), **places)
    assert error(forecasts) < 0.7 * error(run({"s4": room})[1])


def test_a_baseline_takes_no_neighbours():
    stations = town(1)
    _, forecasts = run(stations, with_model(name="persistence"))
    assert forecasts[-1].neighbours == ()


def test_a_provisional_forecast_keeps_its_neighbours():
    station = LiveStation("s4", Settings())
    station.add(Reading("s4", None, {"pm25": 10.0}), START + 60)
    station.timeline.surround(START // HOUR, {"s3": 12.0}, None)
    station.add(Reading("s4", None, {"pm25": 11.0}), START + HOUR + 60)
    [revision] = station.tick(START + HOUR + 61)
    assert (revision.provisional, revision.neighbours) == (True, ("s3",))


def test_an_export_takes_neighbours_only_on_request_and_then_gives_the_agents_forecast():
    (station, forecasts), stations = helped(), town(DAYS)
    history = np.pad(stations["s4"], (672 - 24 * DAYS, 0), "edge").astype(np.float32)[None, :, None]
    feed = {"history": history, "origin": np.array([forecasts[-1].origin])}
    [plain] = open_session(to_onnx(station.frozen(), "s4")).run(["pm25"], feed)

    form = Form(neighbours=station.trainer.memory.neighbours.view())
    session = open_session(to_onnx(station.frozen(), "s4", form))
    ids = session.get_modelmeta().custom_metadata_map["neighbours"].split(",")
    hours = np.array([stations[id][-4:] if id else [np.nan] * 4 for id in ids], np.float32).T[None]
    [aided] = session.run(["pm25"], feed | {"neighbours": hours})
    assert abs(aided[0] - forecasts[-1].points[:, 1]).max() < 0.1 < abs(aided - plain).max()
    assert np.allclose(session.run(["pm25"], feed | {"neighbours": hours * np.nan})[0], plain, atol=0.01)
