"""The guideline and the legal limits that a report compares with, in µg/m³.

They are those of the WHO's global air quality guidelines of 2021, the EU's directives 2008/50/EC (annexes XI
and XIV) and 2024/2881 (annex I), and the US's 40 CFR 50.6 and 50.20. They were not checked against those
texts: docs/reports.md says where each comes from.
"""

from typing import Literal, NamedTuple

from edgeagent.words.language import N_

Dust = Literal["pm25", "pm10"]
LEAST_HOURS = 18
"""A day's mean is valid from so many hours."""


class Limit(NamedTuple):
    day: float | None
    days_allowed: int | None
    """In a year. The WHO's 99th percentile allows 3, and the US's 98th allows 7."""
    year: float | None


NAMES = {
    "who": N_("WHO guideline"),
    "eu": N_("EU limit"),
    "eu_2030": N_("EU limit from 2030"),
    "us": N_("US limit"),
}
LIMITS: dict[Dust, dict[str, Limit]] = {
    "pm25": {
        "who": Limit(15, 3, 5),
        "eu": Limit(None, None, 25),
        "eu_2030": Limit(25, 18, 10),
        "us": Limit(35, 7, 9),
    },
    "pm10": {
        "who": Limit(45, 3, 15),
        "eu": Limit(50, 35, 40),
        "eu_2030": Limit(45, 18, 20),
        "us": Limit(150, 1, None),
    },
}
