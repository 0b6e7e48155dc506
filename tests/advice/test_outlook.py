import json
import random
from itertools import groupby
from unittest.mock import ANY

import numpy as np
import pytest
from msgspec.structs import replace

from edgeagent.advice.levels import POSSIBLE
from edgeagent.advice.windows import Window
from edgeagent.config.schema import StationConfig
from edgeagent.config.timezone import use_timezone
from edgeagent.forecast.regional import Announcement
from tests.homes import ORIGIN, forecast, home
from tests.station.stations import outlooks_of
from tests.zones import local_zone

CLEAN = [5] * 24


@pytest.fixture(autouse=True)
def berlin():
    with local_zone("Europe/Berlin"):
        yield


def outlook(assistant=None, **fields):
    assistant = assistant or home()
    assistant.update(forecast(**{"medians": CLEAN, "current": 5} | fields))
    return json.loads(dict(assistant.retained("porch"))["edgeagent/porch/outlook"])


def test_a_watch_with_its_episode_best_hours_and_window():
    assistant = home(windows={"school-run": Window(start="07:30", end="08:30")})
    medians = [9, 9, 6, 6, *[9] * 5, *[32] * 4, *[9] * 6, 20, 22, 9, 9, 9]
    best = {"start": "2026-03-04T13:00:00Z", "end": "2026-03-04T15:00:00Z", "pm25": 6.0}
    assert outlook(assistant, medians=medians, risk=0.45) == {
        "level": "watch",
        "category": "good",
        "pollutant": "pm25",
        "caution": 0,
        "summary": "Good now. Bad air is possible between Wed 21:00 and Thu 01:00.",
        "advice": "It is fine to be outdoors for now.",
        "advice_for": "everyone",
        "episode": {
            "start": "2026-03-04T20:00:00Z",
            "end": "2026-03-05T00:00:00Z",
            "peak": pytest.approx(39, abs=1),
            "probability": pytest.approx(0.4, abs=0.05),
            "likely": False,
            "returns": False,
        },
        "worse": {"category": "moderate", "start": ANY, "end": ANY, "probability": ANY},
        "better": None,
        "far_above_usual": False,
        "regional": None,
        "best": best,
        "best_daytime": best | {"stands_out": True},
        "today": {"peak": pytest.approx(34, abs=1), "category": "moderate", "time": "2026-03-04T20:00:00Z"},
        "tomorrow": {
            "peak": pytest.approx(32, abs=1),
            "category": "moderate",
            "time": "2026-03-04T23:00:00Z",
        },
        "windows": {
            "school-run": {
                "start": "2026-03-05T06:00:00Z",
                "end": "2026-03-05T08:00:00Z",
                "pm25": 21.0,
                "risk": pytest.approx(0.01, abs=0.01),
            }
        },
    }


# The forecast's first hour is Wednesday's from 12:00.
@pytest.mark.parametrize(
    ("fields", "level", "summary"),
    [
        ({"current": 20}, "clear", "Moderate now. No bad air is in sight."),
        (
            {"medians": [5] * 20 + [45] * 4, "risk": 0.9},
            "warning",
            "Good now. Bad air is likely from Thu 08:00 on.",
        ),
        (
            {"medians": [5] * 30 + [60] * 4 + [5] * 14},
            "warning",
            "Good now. Bad air is likely between Thu 18:00 and Thu 22:00.",
        ),
        (
            {"medians": [5, 45, 45, *[5] * 30, 60, *[5] * 14], "risk": 0.9},
            "warning",
            "Good now. Bad air is likely between Wed 13:00 and Wed 15:00. More may follow.",
        ),
        (
            {"medians": [5, 50, 5, 5, 5, 5, 5, 5, 300, *[5] * 15], "risk": 0.99},
            "warning",
            "Good now. Bad air is likely between Wed 13:00 and Wed 14:00. "
            "It is likely to worsen to hazardous between Wed 20:00 and Wed 21:00.",
        ),
        ({"current": 80, "medians": [80] * 24}, "bad", "Unhealthy now. No clear relief is in sight."),
        ({"current": 787, "medians": [787] * 24}, "bad", "Hazardous now. No clear relief is in sight."),
        (
            {"current": 80, "medians": [80] * 3 + [68] * 2 + [100] * 19},
            "bad",
            "Unhealthy now. By day it should be least bad from Wed 15:00 to Wed 17:00.",
        ),
        (
            {"current": 80, "medians": [70, 60, *[20] * 22], "past": [20] * 48},
            "bad",
            "Unhealthy now. The bad air should be over by Wed 14:00.",
        ),
        (
            {"current": 50, "medians": [45, 40, *[20] * 20, 45, 45], "past": [20] * 48},
            "bad",
            "Unhealthy for sensitive groups now. The bad air should be over by Wed 14:00, but may return.",
        ),
        (
            {"current": 100, "medians": [90, 80, *[50] * 6, *[180] * 16]},
            "bad",
            "Unhealthy now. It should fall below 65 µg/m³ by Wed 14:00. "
            "It is likely to worsen to very unhealthy between Wed 20:00 and Thu 00:00.",
        ),
        (
            {"current": 139, "medians": [70, 60, *[10] * 22], "past": [4] * 48},
            "bad",
            "Very unhealthy now. That is far above the usual here, so its end cannot be foreseen.",
        ),
        (
            {"current": 170, "medians": [170, 160, *[60] * 46], "threshold": 150, "past": [60] * 48},
            "bad",
            "Very unhealthy now. It should fall below 150 µg/m³ by Wed 14:00.",
        ),
        ({"medians": [5] * 40 + [100] * 8, "threshold": 150}, "clear", "Good now. It may get worse."),
        ({"pm10": 400}, "clear", "Very unhealthy now, because of dust (PM10)."),
        (
            {"pm10": 400, "humidity": 97},
            "clear",
            "Good now. No bad air is in sight. PM10 reads high, which is probably fog.",
        ),
        (
            {"pm10": 400, "dry_pm10": 380, "humidity": 92},
            "clear",
            "Very unhealthy now, because of dust (PM10).",
        ),
        ({"o3": 195, "scale": "cn-hj633"}, "clear", "Good now. No bad air is in sight."),
        (
            {"current": 110, "medians": [110] * 24, "past": ([12] * 18 + [115] * 6) * 5},
            "bad",
            "Unhealthy now. No clear relief is in sight.",
        ),
        ({"o3": 260, "humidity": 97}, "clear", "Very unhealthy now, because of ozone."),
        ({"no2": 250}, "clear", "Unhealthy for sensitive groups now, because of nitrogen dioxide."),
        (
            {"current": 60, "medians": [60, *[10] * 23], "past": [20] * 48, "pm10": 600},
            "bad",
            "Hazardous now, because of dust (PM10).",
        ),
        (
            {"current": 120, "medians": [120] * 24, "threshold": 150},
            "clear",
            "Unhealthy now. No clear relief is in sight.",
        ),
        (
            {"current": 50, "medians": [50] * 24, "scale": "in-naqi"},
            "bad",
            "Bad air now: over the limit of 35 µg/m³. No clear relief is in sight.",
        ),
        (
            {"current": None, "risk": None, "medians": [90]},
            "unknown",
            "No outlook: the sensor is not working.",
        ),
    ],
)
def test_levels_and_their_sentences(fields, level, summary):
    given = outlook(**fields)
    assert (given["level"], given["summary"]) == (level, summary)
    assert (given["episode"] is None) == (level in ("clear", "unknown"))


def test_sensitivity_moves_the_watch_alone_and_a_station_may_have_its_own():
    def levels(**settings):
        return [outlook(home(**settings), risk=risk)["level"] for risk in (0.3, 0.45, 0.55, 0.6)]

    assert levels(sensitivity="low") == ["clear", "clear", "watch", "warning"]
    assert levels() == ["clear", "watch", "watch", "warning"]
    own = {"porch": StationConfig(sensitivity="high")}
    assert levels(sensitivity="low", stations=own) == ["watch", "watch", "watch", "warning"]


@pytest.mark.parametrize(
    ("key", "middle", "swing"), [("risk", 0.4, 0.08), ("risk", 0.6, 0.08), ("current", 35, 3)]
)
def test_wavering_around_a_bound_changes_the_level_once_also_across_restarts(key, middle, swing):
    rng, memory, levels = random.Random(4), None, []
    for _ in range(50):
        assistant = home(memory=memory)
        levels.append(
            outlook(assistant, provisional=True, **{key: middle + rng.uniform(-swing, swing)})["level"]
        )
        memory = assistant.switches.take_memory() or memory
    assert len(list(groupby(levels))) == 2


def test_live_readings_that_waver_around_a_bands_end_change_the_words_once():
    rng, assistant = random.Random(4), home()
    readings = [54, *(55.4 + rng.uniform(-3, 3) for _ in range(50))]
    said = [outlook(assistant, provisional=True, current=pm25, medians=[55] * 24) for pm25 in readings]
    assert [key for key, _ in groupby(each["category"] for each in said)] == [
        "unhealthy_for_sensitive_groups",
        "unhealthy",
    ]
    assert outlook(assistant, provisional=True, current=45)["category"] == "unhealthy_for_sensitive_groups"


@pytest.mark.parametrize("settings", [{}, {"advice_for": "sensitive"}])
def test_each_band_has_its_own_advice_and_only_clean_air_is_fine(settings):
    said = [outlook(home(**settings), current=pm25) for pm25 in (5, 20, 45, 100, 200, 400)]
    assert [each["caution"] for each in said] == list(range(6))
    assert len({each["advice"] for each in said}) == 6
    assert ["fine" in each["advice"] for each in said] == [True, True, False, False, False, False]


@pytest.mark.parametrize("scale", ["us-epa", "eu-eaqi", "cn-hj633", "in-naqi"])
def test_on_every_scale_bad_air_calls_for_caution_and_a_raised_threshold_hides_none(scale):
    assert outlook(current=40, scale=scale)["caution"] == 2
    raised = outlook(current=160, medians=[160] * 24, threshold=500, scale=scale)
    assert (raised["level"], raised["caution"]) == ("clear", 4)
    assert "No bad air" not in raised["summary"]


def test_the_longest_summary_fits_a_state_in_home_assistant():
    smoke = Announcement(np.array([0] * 5 + [1500] * 19, np.float32), "a source with a long name")
    made = forecast(current=40, medians=[40] * 3 + [20] * 3 + [200] * 18, no2=250, past=[20] * 48)
    assistant = home()
    assistant.update(replace(made, announcement=smoke, heard=ORIGIN - 7200.0))
    summary = json.loads(dict(assistant.retained("porch"))["edgeagent/porch/outlook"])["summary"]
    assert ("worsen" in summary, "1500" in summary, "should" in summary) == (True, True, False)
    assert len(summary) <= 255


def test_announced_smoke_is_kept_out_of_the_best_hours_and_told_of_also_in_worse_air():
    smoke = Announcement(np.array([0] * 3 + [65] * 6 + [0] * 15, np.float32), "mqtt")
    made = forecast(current=70, medians=[60, 20, 20, *[5] * 6, *[15] * 15], past=[20] * 48)
    (said,) = outlooks_of([replace(made, announcement=smoke)])
    assert said["summary"].endswith("expects smoke or haze of up to 65 µg/m³ from Wed 15:00.")
    assert (said["best"]["pm25"], said["best_daytime"]["pm25"], said["episode"]["returns"]) == (15, 15, True)


def test_a_possible_episode_keeps_its_hours_until_they_are_far_too_many():
    def hours(*stretches):
        made = [
            forecast(medians=[*[9] * 4, *[32] * length, *[9] * (44 - length)], risk=0.45)
            for length in stretches
        ]
        episode = outlooks_of(made)[-1]["episode"]
        return len(made[-1].hours_of(episode["start"], episode["end"]))

    assert (hours(8, 4), hours(20, 4)) == (8, 4)


def test_nobody_is_told_to_stay_in_a_smoky_room():
    assistant = home()
    assistant.update(replace(forecast(current=300), indoor=True))
    assert "Leave this room" in dict(assistant.retained("porch"))["edgeagent/porch/outlook"].decode()


def test_the_backtest_follows_the_daemons_rule():
    rng, assistant = random.Random(5), home()
    risks = [round(rng.random() ** 2, 3) for _ in range(200)]
    said = [outlook(assistant, risk=risk, hour=hour)["level"] != "clear" for hour, risk in enumerate(risks)]
    assert said == POSSIBLE["normal"].follow(risks).tolist()


def test_the_mean_of_an_hour_does_not_undo_a_jump_at_its_end():
    assistant = home()
    assert outlook(assistant, current=120, provisional=True)["level"] == "bad"
    assert outlook(assistant, current=14, hour=1)["level"] == "bad"
    assert outlook(assistant, current=14, hour=2)["level"] == "clear"


def test_a_zone_that_comes_late_rewords_the_outlook():
    assistant = home()
    outlook(assistant, current=36, past=[20] * 48)
    use_timezone("Asia/Kolkata")
    [(_, payload)] = assistant.reword()
    assert json.loads(payload)["summary"].endswith("Wed 17:30.")
