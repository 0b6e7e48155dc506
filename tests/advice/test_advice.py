import json
import random

import pytest
from msgspec.structs import replace

from edgeagent.advice.switches import Switches
from edgeagent.outlets.mqtt.adviser import AdviceTopics
from edgeagent.station.sensed import Sensed
from edgeagent.words.sentences import summary
from tests.homes import config, forecast


def alert(adviser, **fields):
    adviser.update(forecast(**fields))
    return dict(adviser.retained("porch"))["edgeagent/porch/alert"].decode()


def pair(switches=None):
    """Its `values` are what the room senses."""
    values = {}

    def sense(station):
        return Sensed(values=values if station == "room" else {})

    adviser = AdviceTopics(
        config(outdoors={"room": "porch"}), switches or Switches(None), lambda *_: [], sense
    )
    adviser.values = values
    return adviser


def hear_co2(adviser, co2):
    adviser.values.clear()
    adviser.values.update({} if co2 is None else {"co2": co2})
    return adviser.update_sensor("room", None)


def ventilation(adviser, *forecasts):
    for issued in forecasts:
        adviser.update(issued)
    return json.loads(dict(adviser.retained("room"))["edgeagent/room/ventilation"])


def air_now(adviser, indoor, outdoor):
    now = [forecast(s, current=c, provisional=True) for s, c in (("porch", outdoor), ("room", indoor))]
    return ventilation(adviser, *now)["air_now"]


def test_the_alert_goes_on_at_six_tenths_and_off_below_four():
    adviser = pair()
    risks = [0.59, 0.6, 0.4, None, 0.59, 0.39, 0.5, None]
    shown = [alert(adviser, risk=risk, hour=hour) for hour, risk in enumerate(risks)]
    assert shown == ["OFF", "ON", "ON", "ON", "ON", "OFF", "OFF", "OFF"]


def test_restarts_never_change_the_alert():
    """A restarted station issues its last closed step's forecast again, and then carries on."""
    rng = random.Random(1)
    switches, memory = Switches(None), None
    unbroken, restarted = pair(), pair(switches)
    for hour in range(300):
        closed = {"risk": rng.random(), "hour": hour}
        for fields in [
            closed,
            *({"risk": rng.random(), "hour": hour, "provisional": True} for _ in range(3)),
        ]:
            expected = alert(unbroken, **fields)
            assert alert(restarted, **fields) == expected
            memory = switches.take_memory() or memory
            if rng.random() < 0.5:
                switches = Switches(memory)
                restarted = pair(switches)
                assert alert(restarted, **closed) == expected


def test_a_damaged_memory_starts_afresh():
    assert alert(pair(Switches(b'{"alert": 7')), risk=0.5) == "OFF"


@pytest.mark.parametrize(
    ("indoor", "outdoor", "expected"),
    [
        (50, 5, True),
        (60, 30, True),
        (200, 100, False),
        (2, 8, True),
        (5, 80, False),
        (20, 19, False),
        (0, 0, True),
    ],
)
def test_air_when_outside_is_clean_or_clearly_cleaner(indoor, outdoor, expected):
    assert air_now(pair(), indoor, outdoor) is expected


def test_airing_ends_as_the_room_nears_the_outdoor_level():
    adviser = pair()
    assert [air_now(adviser, indoor, 20) for indoor in (25, 40, 25, 21.5, 25)] == [
        False,
        True,
        True,
        False,
        False,
    ]


def test_airing_advice_holds_through_a_restart():
    switches = Switches(None)
    assert air_now(pair(switches), 3, 9)
    assert air_now(pair(Switches(switches.take_memory())), 3, 13)
    assert not air_now(pair(), 3, 13)


def test_the_cleanest_window_is_two_hours_not_one():
    medians = [40, 1, 40, 40, 9, 7, *[40] * 18]
    assert ventilation(pair(), forecast("room"), forecast(medians=medians)) == {
        "outdoor": "porch",
        "air_now": False,
        "indoor_pm25": 10.0,
        "outdoor_pm25": 40.0,
        "cleanest": {"start": "2026-03-04T15:00:00Z", "end": "2026-03-04T17:00:00Z", "pm25": 8.0},
        "advice": "keep_closed",
        "reason": "Keep the windows closed: the air outside is bad (PM2.5 40 µg/m³).",
        "protection": None,
    }


def test_hours_that_are_over_are_never_advised():
    advice = ventilation(pair(), forecast(), forecast("room", hour=3))
    assert (advice["outdoor_pm25"], advice["cleanest"]["start"]) == (13.0, "2026-03-04T14:00:00Z")
    advice = ventilation(pair(), forecast(), forecast("room", hour=30))
    assert (advice["air_now"], advice["cleanest"]) == (None, None)


def test_no_advice_without_both_sensors():
    adviser = pair()
    assert ventilation(adviser, forecast("room"))["air_now"] is None
    assert ventilation(adviser, forecast())["air_now"] is True
    advice = ventilation(adviser, forecast(current=None))
    assert (advice["air_now"], advice["cleanest"]) == (None, None)
    advice = ventilation(adviser, forecast(), forecast("room", current=None))
    assert advice["air_now"] is None
    assert advice["cleanest"]["pm25"] == 10.5


def advice(adviser, indoor, outdoor, co2=None, threshold=35.0):
    hear_co2(adviser, co2)
    now = {"porch": outdoor, "room": indoor}.items()
    return ventilation(
        adviser, *(forecast(s, current=c, provisional=True, threshold=threshold) for s, c in now)
    )


@pytest.mark.parametrize(
    ("indoor", "outdoor", "co2", "expected", "because"),
    [
        (30, 5, None, "open", "is clean ("),
        (60, 25, 2000, "open", "is cleaner"),
        (183, 114, None, "open_briefly", "outside is bad, but inside it is worse"),
        (5, 120, 600, "keep_closed", "outside is bad"),
        (5, 25, 600, "keep_closed", "not clearly cleaner"),
        (5, 25, 1300, "open_briefly", "CO₂ is at 1300 ppm"),
        (5, 120, 1300, "keep_closed", "outside is bad"),
        (5, 120, 2000, "open_briefly", "CO₂ is at 2000 ppm, but the air outside is bad"),
        (5, 600, 2000, "keep_closed", "outside is bad"),
        (None, 120, None, "keep_closed", "outside is bad"),
        (None, 5, None, "unknown", "inside is not known"),
        (5, None, 2000, "unknown", "outside is not known"),
    ],
)
def test_the_advice_and_its_reason(indoor, outdoor, co2, expected, because):
    given = advice(pair(), indoor, outdoor, co2)
    assert given["advice"] == expected
    assert because in given["reason"]


def test_a_closed_hour_of_bad_air_outside_bars_open_whatever_is_forecast():
    room, porch = forecast("room", medians=[200] * 24), forecast(current=50, medians=[20] * 24)
    assert ventilation(pair(), room, porch)["advice"] == "open_briefly"


def test_co2_speaks_up_between_forecasts_only_when_it_turns_the_advice():
    adviser = pair()
    advice(adviser, 5, 20, 700)
    said = [hear_co2(adviser, co2) for co2 in (900, 1200, 1000, 800)]
    assert [[json.loads(payload)["advice"] for _, payload in each] for each in said] == [
        [],
        ["open_briefly"],
        [],
        ["keep_closed"],
    ]


def test_nothing_but_the_alert_rests_on_a_sensor_that_disagrees():
    adviser = pair()
    assert air_now(adviser, 40, 3)
    assert set(dict(adviser.update_sensor("porch", "doubted"))) == {
        "edgeagent/porch/outlook",
        "edgeagent/room/ventilation",
    }
    assert (air_now(adviser, 40, 2), ventilation(adviser)["advice"]) == (None, "unknown")
    assert adviser.outlooks["porch"].level == "unknown"
    assert "disagrees" in summary(adviser.outlooks["porch"].summary)
    adviser.update_sensor("porch", None)
    assert (ventilation(adviser)["advice"], adviser.outlooks["porch"].level) == ("open", "clear")


def test_a_sensor_near_zero_gives_no_all_clear_outdoors_but_does_in_a_room():
    adviser = pair()
    adviser.update(forecast(current=0.5))
    adviser.update(replace(forecast("room", current=0.5), indoor=True))
    assert ventilation(adviser)["advice"] == "open"
    adviser.update_sensor("room", "doubtful")
    assert (adviser.outlooks["room"].caution, ventilation(adviser)["advice"]) == (0, "open")
    adviser.update_sensor("porch", "doubtful")
    outlook = adviser.outlooks["porch"]
    assert (outlook.level, outlook.caution, ventilation(adviser)["advice"]) == ("unknown", None, "unknown")
    assert "may be faulty" in summary(outlook.summary)


def test_a_room_follows_an_outdoor_station_that_the_config_is_matched_to_later():
    settings = config(outdoors={"room": "front-porch"})
    adviser = AdviceTopics(settings, Switches(None), lambda *_: [])
    assert ventilation(adviser, forecast("room"))["advice"] == "unknown"
    settings.links.outdoors["room"] = "porch"
    assert ventilation(adviser, forecast())["advice"] == "open"
    assert ventilation(adviser, forecast(current=90, medians=[90] * 24))["advice"] == "keep_closed"
