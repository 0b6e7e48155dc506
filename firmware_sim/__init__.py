"""Simulated air-quality sensors that speak real firmwares' formats and have their faults."""

from firmware_sim.air import Sample, read_air, simulate_air
from firmware_sim.faults import Fault
from firmware_sim.firmwares import FIRMWARES, Message
from firmware_sim.fleet import Device, device_messages, merge, simulate

__all__ = [
    "FIRMWARES",
    "Device",
    "Fault",
    "Message",
    "Sample",
    "device_messages",
    "merge",
    "read_air",
    "simulate",
    "simulate_air",
]
