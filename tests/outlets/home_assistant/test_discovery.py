import json
import re
from unittest.mock import ANY

import pytest

from edgeagent.advice.windows import Window
from edgeagent.config.schema import StationConfig
from edgeagent.outlets.home_assistant.discovery import is_birth
from edgeagent.outlets.mqtt import topics as own_topics
from edgeagent.station.series.health import Health, Notice
from tests.homes import STATUS, broker_after, forecast, home, render, states
from tests.zones import local_zone


def device(assistant, station="porch"):
    topic, payload = assistant.update(forecast(station))[0]
    return topic, json.loads(payload)


@local_zone("UTC")
def test_entities_show_the_forecast():
    medians = [*range(10, 30), 80, 5, 80, 5]
    assert states(broker_after(home(), forecast(medians=medians, risk=0.29))) == {
        "binary_sensor.porch_disagrees": "OFF",
        "sensor.porch_pm25_1h": "11.0",
        "sensor.porch_pm25_6h": "16.0",
        "sensor.porch_pm25_12h": "22.0",
        "sensor.porch_pm25_peak": "80.0",
        "sensor.porch_pm25_peak_time": "2026-03-05T07:00:00Z",
        "sensor.porch_aqi": "56",
        "sensor.porch_risk_6h": "29",
        "sensor.porch_risk_24h": "29",
        "binary_sensor.porch_bad_air_expected": "OFF",
        "sensor.porch_skill": "0.82",
        "sensor.porch_sensor_health": "ok",
        "sensor.porch_outlook": "warning",
        "sensor.porch_summary": ANY,
        "sensor.porch_episode_start": "2026-03-05T07:00:00Z",
        "sensor.porch_episode_end": "2026-03-05T08:00:00Z",
        "sensor.porch_best_hours": "2026-03-04T11:00:00Z",
        "sensor.porch_caution": "1",
        "sensor.porch_advice": ANY,
        "sensor.porch_category": "moderate",
        "sensor.porch_worse": "2026-03-05T07:00:00Z",
        "sensor.porch_better": "unknown",
        "sensor.porch_best_daytime": "2026-03-04T11:00:00Z",
        "sensor.porch_peak_today": ANY,
        "sensor.porch_peak_tomorrow": ANY,
        "binary_sensor.porch_smoke_announced": "OFF",
    }


def test_dust_sets_the_caution_and_the_category_of_the_stations_own_scale():
    assistant = home(stations={"porch": StationConfig(aqi_scale="in-naqi")})
    retained = broker_after(assistant, forecast(medians=[5] * 24, current=5, pm10=400, scale="in-naqi"))
    shown = states(retained)
    assert (shown["sensor.porch_caution"], shown["sensor.porch_category"]) == ("4", "very_poor")
    category = json.loads(retained["homeassistant/device/edgeagent_porch/config"])["components"]["category"]
    assert "very_poor" in category["options"]
    attributes = render(category["json_attributes_template"], retained["edgeagent/porch/outlook"])
    assert json.loads(attributes) == {"pollutant": "pm10"}


def test_an_outlook_from_before_an_upgrade_is_read_and_a_long_summary_is_cut_to_a_state():
    earlier = {"level": "clear", "summary": "Long. " * 43, "episode": None, "best": None, "windows": {}}
    retained = broker_after(home(), forecast()) | {"edgeagent/porch/outlook": json.dumps(earlier).encode()}
    shown = states(retained)
    assert shown["sensor.porch_caution"] == shown["sensor.porch_peak_today"] == "unknown"
    assert 240 < len(shown["sensor.porch_summary"]) <= 255


def test_a_small_broker_loses_the_caution_last_of_the_outlook():
    components = device(home())[1]["components"]
    of_outlook = [key for key, own in components.items() if own.get("state_topic", "").endswith("/outlook")]
    assert of_outlook[:3] == ["caution", "outlook", "summary"]


def test_the_curve_is_an_attribute_small_enough_to_record():
    peak = device(home())[1]["components"]["pm25_peak"]
    attributes = render(peak["json_attributes_template"], forecast().encode())
    assert json.loads(attributes) == {"forecast": forecast().message()["forecast"]}
    assert len(attributes) < 16_384


@pytest.mark.parametrize(("code", "shown"), [("disagrees", "ON"), ("fog", "OFF")])
def test_a_sensor_that_disagrees_is_a_problem(code, shown):
    health = json.dumps({"state": "ok", "warnings": [{"code": code, "text": "it reads high"}]}).encode()
    retained = broker_after(home(), forecast()) | {"edgeagent/porch/health": health}
    assert states(retained)["binary_sensor.porch_disagrees"] == shown


def test_a_stale_sensor_hides_all_but_its_health():
    shown = states(broker_after(home(), forecast(), forecast(current=None, risk=None, medians=[9])))
    assert shown.pop("sensor.porch_sensor_health") == "stale"
    assert set(shown.values()) == {"unavailable"}


def test_an_absent_agent_hides_everything():
    retained = broker_after(home(outdoors={"room": "porch"}), forecast(), forecast("room"))
    assert "unavailable" not in states(retained).values()
    assert set(states(retained | {STATUS: b"offline"}).values()) == {"unavailable"}


@pytest.mark.parametrize("points", [0, 1, 6])
def test_what_a_short_forecast_lacks_is_unknown(points):
    retained = broker_after(home(), forecast())
    retained["edgeagent/porch/forecast"] = forecast(current=None, risk=None, medians=[9] * points).encode()
    shown = states(retained)
    assert shown["sensor.porch_pm25_6h"] == shown["sensor.porch_risk_6h"] == "unknown"
    assert shown["sensor.porch_pm25_peak"] == ("9.0" if points else "unknown")


def test_a_forecast_that_changes_nothing_costs_no_message():
    assistant = home()
    first = assistant.update(forecast())
    assert assistant.switches.take_memory()
    assert assistant.update(forecast(provisional=True, risk=0.12)) == []
    assert assistant.switches.take_memory() is None
    assert assistant.retained("porch") == first


def test_without_discovery_only_advice_is_published():
    assistant = home(discovery=False)
    assert assistant.update(forecast()) == [
        ("edgeagent/porch/alert", b"OFF"),
        ("edgeagent/porch/outlook", ANY),
    ]


def test_ids_follow_the_prefix_and_station_but_not_the_agent():
    def ids(**changes):
        topic, config = device(home(**changes))
        assert re.fullmatch(r"homeassistant/device/[\w-]+/config", topic, re.ASCII)
        return {topic, *(entity["unique_id"] for entity in config["components"].values())}

    assert ids() == ids(agent_id="another")
    assert not ids() & ids(prefix="air/süd")
    assert not ids(prefix="a/b") & ids(prefix="a_b")


def test_removal_covers_all_that_was_published():
    assistant = home(outdoors={"room": "porch"})
    published = set(broker_after(assistant, forecast("room"))) - {STATUS}
    assert published == set(own_topics.retained("edgeagent", "homeassistant", "room"))
    assistant.forget("room")
    assert assistant.retained("room") == []
    assert "room" not in assistant.switches.take_memory()
    assert set(broker_after(assistant, forecast("room"))) - {STATUS} == published


def test_a_room_that_loses_its_outdoor_station_loses_its_advice():
    before = home(outdoors={"room": "porch"})
    before.update(forecast("room"))
    messages = dict(home(memory=before.switches.take_memory()).update(forecast("room")))
    assert messages["edgeagent/room/ventilation"] == b""
    components = json.loads(messages["homeassistant/device/edgeagent_room/config"])["components"]
    assert components["air_now"] == {"platform": "binary_sensor"}


def test_a_window_is_an_entity_until_the_config_drops_it():
    before = home(windows={'Léa\'s "run" }}': Window(start="00:00", end="24:00")})
    shown = states(broker_after(before, forecast(medians=[7] * 24)))
    assert [state for entity, state in shown.items() if "window_lea_s_run" in entity] == ["7.0"]
    components = device(home(memory=before.switches.take_memory()))[1]["components"]
    assert [own for key, own in components.items() if key.startswith("window")] == [{"platform": "sensor"}]


def test_only_a_fresh_online_is_a_birth():
    assert is_birth(b"online", retained=False)
    assert not is_birth(b"online", retained=True)
    assert not is_birth(b"offline", retained=False)


@pytest.mark.parametrize(
    ("state", "codes", "available"),
    [
        ("sensor_fault", [], ["summary"]),
        ("sensor_fault", ["smoke"], ["advice", "caution", "bad_air_expected", "outlook", "summary"]),
        ("stale", ["clock_behind"], ["advice", "caution", "bad_air_expected", "outlook", "summary"]),
    ],
)
def test_what_warns_is_not_hidden_with_the_sensor(state, codes, available):
    health = json.dumps({"state": state, "reason": "", "warnings": [{"code": code} for code in codes]})
    assistant = home()
    retained = broker_after(assistant, forecast()) | {"edgeagent/porch/health": health.encode()}
    condition = Health(state, None, {}, warnings=tuple(Notice.of(code, None) for code in codes)).condition
    shown = states(retained | dict(assistant.update_sensor("porch", condition)))
    names = sorted(id.partition("porch_")[2] for id, value in shown.items() if value != "unavailable")
    assert names == sorted([*available, "sensor_health"])
