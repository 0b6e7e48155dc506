"""The firmwares that are understood without configuration. The first whose topic pattern matches wins."""

from edgeagent.sensors.firmwares import (
    airrohr,
    ecowitt,
    home_assistant,
    influx,
    lorawan,
    meshtastic,
    purpleair,
    rtl_433,
    senml,
    tables,
    tasmota,
    zigbee2mqtt,
)

PROFILES = (
    zigbee2mqtt.PROFILE,  # first, because a device's name may look like any other firmware's topic
    home_assistant.DISCOVERY,
    home_assistant.STATESTREAM,
    home_assistant.ESPHOME,
    tasmota.PROFILE,
    lorawan.THE_THINGS_STACK,
    lorawan.CHIRPSTACK,
    rtl_433.PROFILE,
    meshtastic.PROFILE,
    airrohr.PROFILE,
    purpleair.PROFILE,
    ecowitt.PROFILE,
    *tables.PROFILES,
    influx.PROFILE,
    senml.PROFILE,
)
