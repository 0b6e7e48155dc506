"""Which quantity, if any, a free-form key, entity id or column header names.

A name is read as `<device> <quantity> <qualifiers and unit>`. The device may be any words, except
those that make it another measurement (`cpu temperature`, `daily pm25`). Every word after the quantity
must be known, so `pm25_24h`, `pm02Count` and `pm25batt1` name nothing: a missed name costs a line of
config, while a wrong guess spoils a forecast without a sign.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from edgeagent.sources.sensors.units import conversion

MAX_NAME_LENGTH = 200
_MAX_CANDIDATES = 3  # quantity words tried in one name, which bounds the work that junk can cause


class Name(NamedTuple):
    quantity: str
    unit: str | None
    """The unit spelled in the name, which `units.conversion` knows."""
    device: str
    """The words that say whose value it is, joined by `_`: `patio` in `sensor.patio_pm2_5`."""
    rank: int
    """Of two names for one quantity take the lower: raw before corrected, atmospheric before CF=1,
    outdoor before indoor, station before sea-level pressure."""
    foreign: bool
    """The device has words that are no known sensor model or place, as in `motor_temperature`."""
    cf1: bool
    corrected: bool


_PM = r"(?:pm|particulate matter|particulates?|mass concentration pm|mc) ?"
_PHRASES = {
    "pm25": _PM + r"(?:2[ p]?5|02|025)|fine particulate matter",
    "pm1": _PM + r"(?:1[ p]0|01|1)",
    "pm10": _PM + r"(?:10[ p]?0|10)",
    "no2": r"no2|nitrogen dioxide",
    "o3": r"o3|ozone",
    "so2": r"so2|sul(?:f|ph)ur dioxide",
    "co2": r"r?co ?2|carbon dioxide",
    "co": r"co|carbon monoxide",
    "temperature": r"(?:air ?)?(?:temperatur[ea]?|temperatuur|temp)|atmp",
    "humidity": r"(?:relative ?|rel )?(?:humidity|humid|humi|hum)|rhum|rh|luftfeuchtigkeit|luftfeuchte",
    "pressure": r"(?:(?:air|barometric|atmospheric) ?)?(?:pressure|press|pres)|barometer|baro|luftdruck",
    "wind_speed": r"wind ?(?:speed|spd|avg)(?: avg)?|wspd|wspm",
    "wind_direction": r"wind ?(?:direction|dir|bearing)|wdir",
    "rain": r"rainfall|rain|precipitation|precip",
}
# The look-ahead lets a name start at every word, so that the `co2` of `co2 meter pm25` hides nothing.
_QUANTITY = re.compile(
    r"\b(?=(?:" + "|".join(f"(?P<{quantity}>{phrase})" for quantity, phrase in _PHRASES.items()) + r")(?!\d))"
)

_MODEL = (
    r"(?:bm[ep]|sht|shtc|scd|sen|sps|sds|pms|pmsa|pmsx|dht|aht|am|htu|hdc|si|hm|hpma?|mh ?z|dps|lps|ds)"
    r" ?\d+[a-z]?\d*[a-z]?|pms|sds|bme|bmp|dht|sht|scd|sps|pm1006k?|vindriktning|plantower|senseair"
)
_ROOM = (
    r"(?:living|bed|dining|bath) ?room|kitchen|office|lounge|hall|study|garage|basement|workshop"
    r"|balcony|garden|patio|porch|roof"
)
_NEUTRAL = (
    r"concentration|conc|mass|weight|density|value|level|reading|current|sensor|air|ambient|measured"
    r"|raw|atm|atmospheric|env|environmental|outdoor|outside|out|station|surface|local|2m|10m"
)
_CF1, _CORRECTED = r"cf ?1|std|standard", r"corrected|compensated|calibrated"
_RANKS = {_CF1: 1, r"sea ?level|msl": 1, _CORRECTED: 2, r"indoor|inside": 4}
_RANKED = {words: re.compile(rf"\b(?:{words})\b") for words in _RANKS}
_KNOWN = re.compile(rf"\b(?:{'|'.join([_MODEL, _ROOM, *_RANKS, _NEUTRAL])})\b")
_PLACE = re.compile(rf"\b(?:{_ROOM}|outdoor|outside|indoor|inside)\b")
_COPY = re.compile(r"(?:^| )(?:ch ?)?[1-9]$|^ch ?[1-9] ")  # Home Assistant's `_2`, or a channel
_GROUP = re.compile(
    rf"(?>(?:{_MODEL}|air|quality|airquality|aq|pm|dust|particulates?|mass|atm|gas|gases|weather|climate|env"
    r"|environment|data|sensors?|readings?|measurements?|measures|values?|samples|records|messages|history"
    r"|current|state|status|reported|telemetry|payload|decoded|json|up)(?: |$))+"
)

# A particle size, as in `<2.5µm`. ESPHome and Home Assistant turn the µ into nothing or an m.
_SIZE = re.compile(r"^ ?(?:u ?m|mm|m)\b")
_ECOWITT = re.compile(r"\b(?:wh ?4[56]|gw ?\d{4}|ecowitt)")
_MASS_WORD = re.compile(r"\b(?:concentration|mass|weight|ug)")

_DERIVED = re.compile(
    r"\b(?:[ci]?aqi(?! (?:sensor|monitor|meter|station))|index|counts?|number|num|nc"
    r"|daily|weekly|monthly|yearly|annual|today|yesterday"
    r"|tomorrow|forecast|predicted|nowcast|estimated|threshold|limit|target|setpoint|offset|calibration"
    r"|average|avg|mean|median|rolling|\d+ ?(?:h|hr|hours?|days?)|(?:1|7|30) ?d|edgeagent)\b"
    r"|\b(?:max|min|maximum|minimum|peak|high|low|highest|lowest|total|delta|alarm|alert|set|last|day"
    r"|particles?)(?: [2-9])?$"  # Home Assistant adds a number where an entity id is taken
)
# Keys under which a message lists something else by quantity.
_NO_RECORD = re.compile(
    r"\b(?:cnt|particle|bin|hist|idx|iaq|score|level|categor|grade|colou?r|unit|conf|cfg|setting|param|option"
    r"|thresh|limit|range|guideline|who|norm|standard|alarm|alert|warn|offset|calib|correct|factor|scale|coef"
    r"|min|max|peak|stat(?:s|istic)|summar|hourly|day|week|month|year|prev|next|forecast|predict|trend|delta"
    r"|desired|target|err|flag|valid|enable|interval|age\b|time|meta)"
)
_NOT_AIR = (
    r"cpu|gpu|soc|mcu|chip|core|die|board|pcb|internal|device|processor|system|disk|drive|nvme|ssd|battery"
    r"|esp|esp32|esp8266|rp2040|pi|rpi|water|soil|pool|oil|probe|fridge|freezer|oven|boiler|heater|flow"
    r"|return|supply|tire|tyre|dew|dew ?point|apparent|feels ?like|bulb|colou?r|radio|wifi|case|enclosure"
    r"|mh ?z ?19[a-e]?"
)
_OTHER_THING = {
    "temperature": re.compile(rf"\b(?:{_NOT_AIR})(?: \d+)?$|\b(?:cpu|gpu|mcu|chip|thermal)\d*\b"),
    "humidity": re.compile(rf"\b(?:{_NOT_AIR}|abs|absolute|specific)$"),
    "pressure": re.compile(rf"\b(?:{_NOT_AIR}|vapou?r|sound|blood|differential|filter|pump|memory|io)$"),
    "co2": re.compile(r"\b(?:equivalent|eq|e)\b"),
    "wind_speed": re.compile(r"\bgust$"),
    "rain": re.compile(r"\b(?:hourly|event|accumulated|cumulative|of)$"),
}


def _words(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.removeprefix("sensor."))
    text = text.replace("\u03bc", "u").replace("\u039c", "U")
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    return re.sub(r"[\W_]+", " ", text.replace("%", " percent ").replace("º", " ")).lower().strip()


def parse_name(text: str) -> Name | None:
    """What `text` names, or None if it is not surely the present value of one of the quantities."""
    if len(text) > MAX_NAME_LENGTH:
        return None
    words = _words(text)
    for match in islice(_QUANTITY.finditer(words), _MAX_CANDIDATES):
        quantity = str(match.lastgroup)
        before, after = words[: match.start()].strip(), words[match.end(quantity) :]
        if name := _qualified(quantity, before, match[quantity], after):
            return name
    return None


@lru_cache(maxsize=1024)
def _is_group(text: str) -> bool:
    return any(_GROUP.fullmatch(words) for words in (text.lower(), _words(text)))


def names_group(text: str) -> bool:
    """Whether `text` only says that measurements lie under it, as `data`, `air` and `BME280` do."""
    return len(text) <= MAX_NAME_LENGTH and _is_group(text)


def may_name_record(text: str) -> bool:
    """Whether present values may lie under `text`, as they do not under `iaqi`, `limits` or `forecast`."""
    return not names_other_measurement(text, "pm25") and not _NO_RECORD.search(_words(text[:MAX_NAME_LENGTH]))


@lru_cache(maxsize=1024)
def _has_other_words(text: str, quantity: str) -> bool:
    words = _words(text)
    parts = [words]
    for match in islice(_QUANTITY.finditer(words), _MAX_CANDIDATES):
        parts += [words[: match.start()].strip(), words[match.end(str(match.lastgroup)) :].strip()]
    return any(_rules_out(part, quantity) for part in parts)


def names_other_measurement(text: str, quantity: str) -> bool:
    """Whether `text` holds words that rule out `quantity`, whatever a source's metadata claims."""
    return _has_other_words(text[:MAX_NAME_LENGTH], quantity)


def _rules_out(words: str, quantity: str) -> bool:
    other = _OTHER_THING.get(quantity)
    return bool(_DERIVED.search(words) or (other and other.search(words)))


def _qualified(quantity: str, before: str, phrase: str, after: str) -> Name | None:
    if _rules_out(before, quantity):
        return None
    if quantity.startswith("pm") and _ECOWITT.search(before):
        after = after.removeprefix(" co2")  # which says that it is from the sensor that has CO₂ too
    if quantity.startswith("pm") and _SIZE.match(after):
        if not _MASS_WORD.search(after):
            return None  # Plantower's counts are named by size alone
        if phrase + after == "particulate matter 10m concentration":
            return None  # older ESPHome dropped the point from `<1.0µm`
        after = _SIZE.sub("", after)
    unit = _KNOWN.sub("", after).strip()
    copy = ""
    if conversion(quantity, unit) is None and (found := _COPY.search(unit)):
        unit, copy = (unit[: found.start()] + unit[found.end() :]).strip(), found[0].strip()
    if conversion(quantity, unit) is None or (unit and _QUANTITY.match(unit) and quantity != "humidity"):
        return None
    if (previous := _QUANTITY.match(before)) and previous.end(str(previous.lastgroup)) == len(before):
        return None  # a ratio such as `pm25/pm10`, or Ecowitt's `pm25_co2`
    last_words = " ".join(before.split()[-2:])
    said = [words for words, pattern in _RANKED.items() if pattern.search(f"{last_words} {after}")]
    return Name(
        quantity,
        unit or None,
        "_".join(" ".join([before, *_PLACE.findall(after), copy]).split()),
        sum(_RANKS[words] for words in said),
        bool(_KNOWN.sub("", before).strip()),
        cf1=_CF1 in said,
        corrected=_CORRECTED in said,
    )
