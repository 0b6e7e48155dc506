"""Firmwares that need only a topic pattern and a table of keys."""

from edgeagent.readings import CF1, UNMARKED
from edgeagent.sources.sensors.fields import FREE_FORM, Keys, field
from edgeagent.sources.sensors.profile import Profile, json_reader

# `pm02Standard` is CF=1, `pm02Compensated` is already corrected and `pm02Count` is a count.
_AIRGRADIENT = Keys(
    {
        "pm01": field("pm1"),
        "pm02": field("pm25"),
        "pm10": field("pm10"),
        "atmp": field("temperature"),
        "rhum": field("humidity"),
        "rco2": field("co2"),
    }
)
_ENVIRO = Keys({"pm2_5": field("pm25", marks=CF1)}, free_form=True)
_QINGPING = Keys({"pressure": field("pressure", "kPa")}, free_form=True)
# Adafruit's driver writes sizes in tenths of a micrometre, so its `pm10` is PM1.
ADAFRUIT = Keys(
    {
        f"pm{size}{variant}": field(quantity, rank=rank, marks=CF1 if rank else UNMARKED)
        for size, quantity in (("10", "pm1"), ("25", "pm25"), ("100", "pm10"))
        for rank, variants in enumerate((("", " env", "_env"), (" standard", "_standard", "_std")))
        for variant in variants
    },
    free_form=True,
)
ADAFRUIT_MARKS = tuple(key for key in ADAFRUIT if key.startswith("pm100"))

PROFILES = (
    Profile(
        "airgradient",
        ("airgradient/readings/+",),
        {
            r"(?:.*/)?airgradient/readings/(?P<station>[^/]+)": json_reader(
                _AIRGRADIENT, station_key="serialno"
            )
        },
        marks=("pm02",),
    ),
    Profile(
        "enviroplus",
        ("enviroplus",),
        {r"(?P<station>enviroplus)": json_reader(FREE_FORM, station_key="serial")},
        marks=("oxidised",),
    ),
    Profile(
        "enviro",
        ("enviro/+",),
        {r"enviro/(?P<station>[^/]+)": json_reader(_ENVIRO, station_key="nickname")},
        marks=("nickname",),
    ),
    Profile(
        "qingping",
        ("qingping/+/up",),
        {r"(?:.*/)?qingping/(?P<station>[^/]+)/up": json_reader(_QINGPING, station_key="mac")},
        marks=("sensorData",),
    ),
    Profile(
        "openmqttgateway",
        ("home/+/BTtoMQTT/+",),
        {
            r".*/(?:SYS|RLS|LOG|WebUI)toMQTT|.*/commands/MQTTto.*": None,
            # No base: an address is the same device through whichever gateway.
            r".*/BTtoMQTT/(?P<station>[^/]+)": json_reader(FREE_FORM),
        },
    ),
    Profile(
        "adafruit",
        (),
        {r"adafruit/(?P<station>[^/]+)": json_reader(ADAFRUIT)},
        marks=ADAFRUIT_MARKS,
    ),
)
