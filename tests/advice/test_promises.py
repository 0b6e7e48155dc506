"""The outlook's claims, through a real station on simulated air."""

from datetime import datetime
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from edgeagent.advice.outlook import Wishes
from edgeagent.forecast.bands import BANDS, band_named, band_of
from edgeagent.forecast.settings import Settings
from edgeagent.reports.claims import AIMS, Referee
from tests.feeds import HOUR, START
from tests.station.stations import Driven, outlooks_of
from tests.zones import local_zone


def smoggy(hours, level=50, seed=0):
    """A town with dirty nights, in spells of better and worse weather."""
    rng, spell, rows = np.random.default_rng(seed), 0.0, []
    for hour in range(hours):
        spell = 0.96 * spell + 0.15 * rng.normal()
        pm25 = level * np.exp(0.7 * np.cos(hour * np.pi / 12) + spell + 0.08 * rng.normal())
        rows.append((START + hour * HOUR, {"pm25": round(pm25, 1)}))
    return rows


@cache
def forecasts(scale="us-epa", threshold=35, hours=500):
    return Driven(settings=Settings(aqi_scale=scale, threshold=threshold)).feed(smoggy(hours)).forecasts


def local(text):
    return datetime.fromisoformat(text).astimezone()


@pytest.mark.parametrize(
    ("scale", "threshold", "zone"),
    [
        ("us-epa", 35, "UTC"),
        ("eu-eaqi", 20, "America/Havana"),  # its clocks skip a midnight in these weeks
        ("cn-hj633", 35, "Asia/Kathmandu"),
        ("in-naqi", 120, "Asia/Kolkata"),
    ],
)
def test_every_outlook_keeps_to_what_its_keys_mean(scale, threshold, zone):
    with local_zone(zone):
        made = forecasts(scale, threshold)
        outlooks = outlooks_of(made)
        for forecast, said in zip(made, outlooks, strict=True):
            present, chances = band_of(forecast.current, scale), forecast.aqi.chances
            assert list(chances) == [band.name for band in BANDS[scale][1:]]
            assert list(chances.values()) == sorted(chances.values(), reverse=True)
            assert said["category"] == present.name
            if scale == "us-epa":
                assert chances["unhealthy_for_sensitive_groups"] == pytest.approx(
                    forecast.risk.within_24, abs=0.05
                )
            assert len(said["summary"]) <= 200
            if worse := said["worse"]:
                band, hours = (
                    band_named(worse["category"], scale),
                    forecast.hours_of(worse["start"], worse["end"]),
                )
                peaks = [band_named(said[day]["category"], scale) for day in ("today", "tomorrow")]
                assert present < band <= max(*peaks, band_of(forecast.hours[hours, 1].max(), scale))
                assert 0.5 < worse["probability"] <= chances[band.name]
            if better := said["better"]:
                assert (
                    forecast.hours[forecast.hour_of(better["time"]), 1]
                    < better["below"]
                    <= 0.8 * forecast.current
                )
            if (episode := said["episode"]) and said["level"] != "bad" and episode["likely"]:
                risks = forecast.hourly_risk[forecast.hours_of(episode["start"], episode["end"])]
                assert risks.min() >= 0.3
            start, end = local(said["best_daytime"]["start"]), local(said["best_daytime"]["end"])
            assert (7, 0) <= (start.hour, start.minute) < (end.hour, end.minute) <= (21, 0)
            today = local(forecast.time_of(0)).date()
            days = [(local(said[day]["time"]).date() - today).days for day in ("today", "tomorrow")]
            assert days == [0, 1]
            assert said["today"]["peak"] >= forecast.current
            peak = said["tomorrow"]
            if (hour := forecast.hour_of(peak["time"])) < 24 and peak["peak"] > forecast.hours[hour, 1] + 0.1:
                assert chances.get(peak["category"], 1) >= 0.4
            assert all(
                band_of(said[day]["peak"], scale).name == said[day]["category"]
                for day in ("today", "tomorrow")
            )
    assert any(said["worse"] for said in outlooks)
    assert any(said["better"] for said in outlooks)


def test_the_claims_come_true_as_often_as_they_should():
    referee = Referee(Wishes())
    for forecast in forecasts(hours=2500):
        referee.see(forecast)
    record = referee.finish()
    assert {name: record.tallies[name].rate >= aim for name, aim in AIMS.items()} == dict.fromkeys(AIMS, True)
    assert record.with_better >= 0.15
    assert record.commonest_wording <= 0.5
    assert all(abs(fifth.said - fifth.true) <= 0.08 * fifth.made for fifth in record.chances)


def test_an_outlook_keeps_to_the_one_before():
    def changes(outlooks, key, part):
        pairs = [(one[key], other[key]) for one, other in pairwise(outlooks) if one[key] and other[key]]
        return sum(one[part] != other[part] for one, other in pairs)

    steady, afresh = outlooks_of(forecasts()), [outlooks_of([each])[0] for each in forecasts()]
    for claim in (("tomorrow", "peak"), ("best_daytime", "start"), ("worse", "end")):
        assert changes(steady, *claim) < 0.6 * changes(afresh, *claim)


def test_no_relief_is_promised_in_smoke():
    smoke = [(START + hour * HOUR, {"pm25": 140 + 30 * np.sin(hour / 5)}) for hour in range(300, 400)]
    outlooks = outlooks_of(Driven().feed(smoggy(300, level=3) + smoke).forecasts)[300:]
    assert {(said["better"], said["episode"]["end"]) for said in outlooks} == {(None, None)}
    assert {said["category"] for said in outlooks} == {"unhealthy", "very_unhealthy"}
