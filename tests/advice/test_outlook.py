import json
import random
from itertools import groupby

import pytest

from edgeagent.advice.levels import POSSIBLE
from edgeagent.advice.windows import Window
from edgeagent.config.schema import StationConfig
from edgeagent.config.timezone import use_timezone
from tests.homes import forecast, home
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
    assert outlook(assistant, medians=medians, risk=0.45) == {
        "level": "watch",
        "summary": "Good now. Bad air is possible from Wed 21:00 to Thu 01:00.",
        "episode": {
            "start": "2026-03-04T20:00:00Z",
            "end": "2026-03-05T00:00:00Z",
            "peak": pytest.approx(39, abs=1),
            "probability": 0.45,
        },
        "best": {"start": "2026-03-04T13:00:00Z", "end": "2026-03-04T15:00:00Z", "pm25": 6.0},
        "windows": {
            "school-run": {
                "start": "2026-03-05T06:00:00Z",
                "end": "2026-03-05T08:00:00Z",
                "pm25": 21.0,
                "risk": pytest.approx(0.01, abs=0.01),
            }
        },
    }


@pytest.mark.parametrize(
    ("fields", "level", "summary"),
    [
        ({"current": 20}, "clear", "Moderate now. No bad air is in sight."),
        ({"medians": [5] * 20 + [60] * 4}, "warning", "Good now. Bad air is likely from Thu 08:00 on."),
        (
            {"medians": [5, 50, 5, 5, 50, 5, 5, 5, 300, *[5] * 15]},
            "warning",
            "Good now. Bad air is likely from Wed 13:00 to Wed 17:00.",
        ),
        (
            {"medians": [5] * 30 + [60] * 4 + [5] * 14},
            "warning",
            "Good now. Bad air is likely from Thu 18:00 to Thu 22:00.",
        ),
        ({"current": 80, "medians": [80] * 24}, "bad", "Bad air now, with no end in sight."),
        ({"current": 80, "medians": [20, 60, *[5] * 22]}, "bad", "Bad air now. It should ease by Wed 14:00."),
        ({"current": 36}, "bad", "Bad air now. It should ease by Wed 13:00."),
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
    outlook(assistant, current=36)
    use_timezone("Asia/Kolkata")
    [(_, payload)] = assistant.reword()
    assert json.loads(payload)["summary"].endswith("Wed 17:30.")
