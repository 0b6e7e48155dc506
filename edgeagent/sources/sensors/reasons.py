"""Why a message gave no value. Each name is the code of such a reason."""

from edgeagent.sources.wording import Wording

# The message cannot be read
LONG_TOPIC = Wording("The topic is longer than {limit} characters.")
LARGE_PAYLOAD = Wording("The payload is larger than {limit} bytes.")
MANY_KEYS = Wording("An object in the payload has more than {limit} keys.")
DEEP_PAYLOAD = Wording("The payload is nested more than {limit} levels deep.")
BOTTOMLESS_PAYLOAD = Wording("The payload is nested too deeply.")
EMPTY = Wording("The payload is empty, which only clears a retained message.")
NOT_TEXT = Wording("The payload is not UTF-8 text.")
NOT_JSON = Wording("The payload is not valid JSON ({cause}).")
NO_FORMAT = Wording("The payload is neither JSON, a number nor line protocol.")

# It is no reading
OTHER_TOPIC = Wording("This topic carries commands, status or output, not readings.")
INDEX_TOPIC = Wording(
    "This topic is named after an index, and no PM2.5 on it has a unit. If it is in µg/m³, add a [[mapping]]."
)
AVAILABILITY = Wording("The message tells whether a device is online.")
DISCOVERY = Wording("The message describes a sensor to Home Assistant.")
ATTRIBUTE = Wording("The message is an attribute of a Home Assistant entity, not its state.")
NO_STATE = Wording("The sensor's state is {state}.")
TYRE = Wording("The message is from a car's tyre.")
NO_TELEMETRY = Wording("The packet is not a node's telemetry.")

# It is not understood
NOTHING_KNOWN = Wording("Nothing in the message is known as a quantity. If it holds one, add a [[mapping]].")
UNKNOWN_ENTITY = Wording("{name!r} is not known as a quantity. If it is one, add a [[mapping]].")
NO_UNIT = Wording(
    "{name!r} has attributes but no unit, so it may be an index and is left out. "
    "If it is a concentration, give the entity its unit, or add a [[mapping]]."
)
NOTHING_MAPPED = Wording("The payload has no value where this topic's mappings look: {paths}.")
RAW_UPLINK = Wording("The uplink is not decoded. Give the device a payload decoder on its server.")
PROTOBUF = Wording(
    "Meshtastic's protobuf packets are not read, and its firmware dropped JSON in 2.8. Switch JSON "
    "on at a gateway with 2.7 or older, or run a converter that publishes to msh/.../2/json/."
)

# Its values are left out
ALL_DROPPED = Wording("Every value was dropped: {causes}.")
PM25_DROPPED = Wording("PM2.5 was left out: the value of {key!r} is {cause}.")
PM25_UNSURE = Wording(
    "PM2.5 was left out: {key!r} may be an index, a count or a mean, be in an unknown unit, or be one "
    "sensor of several. If it is the present concentration, add a [[mapping]]."
)
PM25_INDEX = Wording("PM2.5 was left out: {key!r} is an index. Have the device send the concentration.")
SENT_TWICE = Wording("The device sent this packet twice.")
OTHER_GATEWAY = Wording("Another gateway already passed on this packet.")
EVENT_CAME_FIRST = Wording("The events topic already gave this value.")
BETTER_TOPIC = Wording("Another topic of this device gives its {quantity}.")
