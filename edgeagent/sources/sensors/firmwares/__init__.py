"""The firmwares that are understood without configuration. The first whose topic pattern matches wins."""

from edgeagent.sources.sensors.firmwares import (
    airrohr,
    discovery,
    ecowitt,
    influx,
    lorawan,
    meshtastic,
    purpleair,
    rtl_433,
    senml,
    simple,
    statestream,
    tasmota,
    zigbee2mqtt,
)

PROFILES = (
    zigbee2mqtt.PROFILE,  # first, because a device's name may look like any other firmware's topic
    discovery.PROFILE,
    statestream.STATESTREAM,
    statestream.ESPHOME,
    tasmota.PROFILE,
    lorawan.THE_THINGS_STACK,
    lorawan.CHIRPSTACK,
    rtl_433.PROFILE,
    meshtastic.PROFILE,
    airrohr.PROFILE,
    purpleair.PROFILE,
    ecowitt.PROFILE,
    *simple.PROFILES,
    influx.PROFILE,
    senml.PROFILE,
)
