"""Which entities make a sensor, as the poller finds them in a stand-in core."""

import pytest

from edgeagent.sources.home_assistant.client import Client
from edgeagent.sources.home_assistant.poller import Poller
from edgeagent.sources.http import CallError
from tests.supervisor import TOKEN, Supervisor


@pytest.fixture(params=[True, False], ids=["with the registry", "by names alone"])
def core(request):
    with Supervisor() as supervisor:
        supervisor.has_templates = request.param
        yield supervisor


def found(core, token=TOKEN):
    poller = Poller(Client(f"{core.url}/core", token), sensors=True)
    poller.poll()
    return {sensor.name: sensor for sensor in poller.snapshot.sensors}


def entities(core):
    return {name: [id.removeprefix("sensor.") for id in one.fields] for name, one in found(core).items()}


def test_a_sensor_takes_the_air_of_its_own_device(core):
    core.set("sensor.hall_pms5003_pm2_5", 4)
    core.set("sensor.hall_bme280_temperature", 70, "temperature", "°F")
    core.set("sensor.hall_carbon_dioxide", 600, "carbon_dioxide", "ppm")
    core.set("sensor.hall_cpu_temperature", 55, "temperature", "°C")
    core.set("sensor.hall_battery", 90, "battery", "%")
    core.set("sensor.hall_rain", 3, "precipitation", "mm")
    core.add_device("Hall", *core.states, area="Downstairs")
    core.set("sensor.attic_humidity", 40, "humidity", "%")
    assert entities(core) == {
        "hall_pms5003": ["hall_pms5003_pm2_5", "hall_carbon_dioxide", "hall_bme280_temperature"]
    }
    hall = found(core)["hall_pms5003"]
    assert hall.fields["sensor.hall_bme280_temperature"].convert.scale == 5 / 9
    assert (hall.title, hall.area) == (("Hall", "Downstairs") if core.has_templates else (None, None))


def test_a_token_that_may_not_render_templates_fails_only_one_login(core):
    core.is_administrator = False
    poller = Poller(Client(f"{core.url}/core", TOKEN), sensors=True)
    for room in ("hall", "attic", "shed"):
        core.set(f"sensor.{room}_pm25", 7)
        poller.poll()
    assert len(poller.snapshot.sensors) == 3
    assert core.asked.count("/core/api/template") == 1


def test_forecasts_means_and_indices_are_not_sensors(core):
    core.set("sensor.porch_pm25_1h", 9)
    core.set("sensor.porch_pm25_peak_2", 9)
    core.set("sensor.renamed_pm25", 9, friendly_name="porch forecast PM2.5 in 6 h")
    core.add_device("porch forecast", *core.states, manufacturer="edgeagent")
    core.set("sensor.porch_pm2_5_24h_average", 9)
    core.set("sensor.porch_pm25_aqi", 40, "aqi", None)
    core.set("sensor.purifier_pm25", 2, None, None)
    core.set("sensor.counter_pm2_5", 300, "pm25", "particles/cm³")
    core.set("number.porch_pm25", 35)
    assert entities(core) == {}


def test_one_of_a_sensors_variants_is_read_and_namesakes_stay_apart(core):
    for name in ("raw_pm2_5", "pm2_5_corrected", "pm2_5_channel_a", "pm2_5"):
        core.set(f"sensor.roof_{name}", 5)
    core.add_device("Roof", *core.states)
    core.set("sensor.roof_pm2_5_2", 6)
    core.set("sensor.pm2_5", 7, None)
    assert entities(core) == {"roof": ["roof_pm2_5"], "roof_2": ["roof_pm2_5_2"], "pm2_5": ["pm2_5"]}


def test_a_gateways_channels_do_not_share_a_thermometer(core):
    for channel in (1, 2):
        core.set(f"sensor.gw_pm2_5_{channel}", 5)
    core.set("sensor.gw_temperature_2", 9, "temperature", "°C")
    core.add_device("GW", *core.states)
    assert entities(core) == {"gw_1": ["gw_pm2_5_1"], "gw_2": ["gw_pm2_5_2", "gw_temperature_2"]}
    assert found(core)["gw_1"].aliases == ("gw_1",)


def test_the_registry_settles_what_names_cannot():
    with Supervisor() as core:
        core.set("sensor.olohuone_hiukkaset", 5)
        core.set("sensor.olohuone_kosteus", 40, "humidity", "%")
        core.add_device("Olohuone", *core.states, identifiers=[["airgradient", "84fce6"]])
        core.set("sensor.blue_311i_max_pm2_5", 3, friendly_name="Blue 311i Max PM2.5")
        core.add_device("Blue 311i Max", "sensor.blue_311i_max_pm2_5")
        core.set("sensor.blue_311i_max_humidity", 50, "humidity", "%")  # of another device
        core.set("sensor.garden_pm25", 9, friendly_name="Garden PM2.5")
        core.add_device("Garden", "sensor.garden_pm25", manufacturer="edgeagent")
        assert entities(core) == {
            "olohuone_hiukkaset": ["olohuone_hiukkaset", "olohuone_kosteus"],
            "blue_311i_max": ["blue_311i_max_pm2_5"],
        }
        assert "84fce6" in found(core)["olohuone_hiukkaset"].aliases


def test_odd_attributes_and_a_flood_of_entities_are_borne(core, monkeypatch):
    monkeypatch.setattr("edgeagent.sources.home_assistant.poller.MAX_PM25_ENTITIES", 50)
    core.set("sensor.odd", None, ["pm25"], {"a": 1}, friendly_name=3.5)
    for number in range(55):
        core.set(f"sensor.n{number}_pm25", 5)
    assert len(found(core)) == 50


def test_a_wrong_token_is_told_from_a_core_that_is_down():
    with Supervisor() as core:
        with pytest.raises(CallError, match="401") as refusal:
            found(core, "wrong")
        core.core_is_up = False
        with pytest.raises(CallError, match="502") as absence:
            found(core)
    assert (refusal.value.refused, absence.value.refused) == (True, False)
