"""Devices and areas. The REST API has no route for them, but a template can read them."""

from collections.abc import Sequence

import msgspec

from edgeagent.sources.home_assistant.client import Client
from edgeagent.sources.home_assistant.sensors import Device

_AT_ONCE = 40  # Home Assistant renders at most 256 kB

_TEMPLATE = """
{% set over_mqtt = integration_entities('mqtt') + integration_entities('tasmota') %}
[{% for entity in ENTITIES %}{% set device = device_id(entity) %}
{{ {
  'name': device and device_attr(device, 'name'),
  'name_by_user': device and device_attr(device, 'name_by_user'),
  'manufacturer': device and device_attr(device, 'manufacturer'),
  'area': area_name(entity),
  'identifiers': ((device and device_attr(device, 'identifiers')) or []) | list,
  'entities': device_entities(device) | list if device else [],
  'over_mqtt': entity in over_mqtt,
} | tojson }}{{ '' if loop.last else ',' }}
{% endfor %}]
"""


def read_devices(client: Client, entities: Sequence[str]) -> dict[str, Device]:
    """Each entity's device. Raises CallError, also where the token is not an administrator's."""
    devices: dict[str, Device] = {}
    for start in range(0, len(entities), _AT_ONCE):
        some = entities[start : start + _AT_ONCE]
        template = _TEMPLATE.replace("ENTITIES", msgspec.json.encode(some).decode())
        devices.update(
            zip(some, client.ask("/api/template", list[Device], {"template": template}), strict=False)
        )
    return devices
