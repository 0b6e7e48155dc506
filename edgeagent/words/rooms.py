"""The sentence of each remark on a room."""

from edgeagent.remarks import Remark
from edgeagent.words.wording import fill

_AIRING = {
    "clean": "Open the windows: the air outside is clean ({outside} µg/m³ outside, {inside} inside).",
    "cleaner": "Open the windows: the air outside is cleaner ({outside} µg/m³ outside, {inside} inside).",
    "worse_inside": "Air for a few minutes: the air outside is bad, but inside it is worse "
    "({outside} µg/m³ outside, {inside} inside).",
    "stuffy_but_bad": "Air for a few minutes: CO₂ is at {co2} ppm, but the air outside is bad "
    "({outside} µg/m³ outside, {inside} inside).",
    "stuffy_but_not_cleaner": "Air for a few minutes: CO₂ is at {co2} ppm, but the air outside is "
    "not clearly cleaner ({outside} µg/m³ outside, {inside} inside).",
    "bad": "Keep the windows closed: the air outside is bad ({outside} µg/m³ outside, {inside} inside).",
    "not_cleaner": "Keep the windows closed: the air outside is not clearly cleaner "
    "({outside} µg/m³ outside, {inside} inside).",
    "bad_whatever_inside": "Keep the windows closed: the air outside is bad ({outside} µg/m³).",
    "maybe_hazardous": "Keep the windows closed: either the air outside is hazardous, "
    "or its sensor is faulty.",
    "inside_unknown": "The air inside is not known.",
    "outside_unknown": "The air outside is not known.",
}


def airing(reason: Remark) -> str:
    return fill(_AIRING[reason.code], reason.values)
