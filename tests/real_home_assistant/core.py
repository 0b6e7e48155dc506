"""A real Home Assistant core with its REST API, recorder and ingress view, and a sensor that is not on MQTT.

Reads its folder and ports from a line of stdin, prints a token, and runs until stdin closes.
"""

import asyncio
import json
import logging
import math
import os
import sys
import time
from pathlib import Path
from types import MappingProxyType

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components.hassio.ingress import async_setup_ingress_view
from homeassistant.helpers import area_registry, device_registry, entity_registry, recorder
from homeassistant.setup import async_setup_component

PM25 = {"device_class": "pm25", "unit_of_measurement": "\u03bcg/m³", "friendly_name": "Living room PM2.5"}
FAHRENHEIT = {"device_class": "temperature", "unit_of_measurement": "°F"}
WEATHER = {"supported_features": 2, "temperature_unit": "°C", "wind_speed_unit": "km/h"}
DAYS = 9


def entry(domain, data, version=1):
    return config_entries.ConfigEntry(
        domain=domain,
        title="loopback",
        data=data,
        options={},
        source="user",
        version=version,
        minor_version=1,
        unique_id=None,
        discovery_keys=MappingProxyType({}),
        subentries_data=None,
    )


async def start(script):
    Path(script["folder"], "configuration.yaml").touch()
    hass = core.HomeAssistant(script["folder"])
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    assert await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await hass.config.async_update(latitude=52.52, longitude=13.41, time_zone="Asia/Kolkata")
    recorder.async_initialize_recorder(hass)
    config = {"http": {"server_host": ["127.0.0.1"], "server_port": script["port"]}, "recorder": {}}
    for component in ("http", "recorder", "api", "history", "network"):
        assert await async_setup_component(hass, component, config), component
    # The rest of the Supervisor's integration needs far more of a Supervisor than the stand-in has.
    os.environ["SUPERVISOR"] = script["supervisor"]
    async_setup_ingress_view(hass)
    mqtt = entry("mqtt", {"broker": "127.0.0.1", "port": script["broker"], "protocol": "5"}, version=2)
    await hass.config_entries.async_add(mqtt)
    await hass.async_start()
    return hass


async def add_sensor(hass):
    """One device in an area, with days of history. Only the registry ties its thermometer to it."""
    owner = entry("zha", {})
    hass.config_entries._entries[owner.entry_id] = owner  # never set up, as there is no radio
    devices = device_registry.async_get(hass)
    device = devices.async_get_or_create(
        config_entry_id=owner.entry_id, identifiers={("zha", "00:11")}, name="VINDSTYRKA"
    )
    area = area_registry.async_get(hass).async_create("Ground floor")
    devices.async_update_device(device.id, area_id=area.id, name_by_user="Living room")
    for name in ("living_room_pm2_5", "vindstyrka_lampotila"):
        entity_registry.async_get(hass).async_get_or_create(
            "sensor", "zha", name, suggested_object_id=name, device_id=device.id, config_entry=owner
        )
    now = time.time()
    for age in range(DAYS * 72, -1, -1):
        at, wave = now - 1200 * age, math.sin(age * math.tau / 72)
        hass.states.async_set("sensor.living_room_pm2_5", f"{12 + 6 * wave:.1f}", PM25, timestamp=at)
        hass.states.async_set("sensor.vindstyrka_lampotila", f"{68 + wave:.1f}", FAHRENHEIT, timestamp=at)
    await hass.async_block_till_done()
    await recorder.get_instance(hass).async_block_till_done()


def add_weather(hass):
    def forecasts(_):
        hours = (time.gmtime(time.time() // 3600 * 3600 + 3600 * hour) for hour in range(48))
        times = (time.strftime("%Y-%m-%dT%H:%M:%S+00:00", hour) for hour in hours)
        return {
            "weather.home": {"forecast": [{"datetime": t, "temperature": 5, "wind_speed": 9} for t in times]}
        }

    hass.states.async_set("weather.home", "cloudy", WEATHER)
    hass.services.async_register(
        "weather", "get_forecasts", forecasts, supports_response=core.SupportsResponse.ONLY
    )


async def main(script):
    hass = await start(script)
    await add_sensor(hass)
    add_weather(hass)
    user = await hass.auth.async_create_system_user("Supervisor", group_ids=["system-admin"])
    print(hass.auth.async_create_access_token(await hass.auth.async_create_refresh_token(user)), flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(main(json.loads(input())))
