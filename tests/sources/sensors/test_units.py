import math

import pytest

from edgeagent.readings import QUANTITIES
from edgeagent.sources.sensors.units import SAME, conversion, measure, unit_names


@pytest.mark.parametrize(
    ("quantity", "number", "unit", "expected"),
    [
        ("pm25", 12, "UG/M3", 12),
        ("pm25", 12, "μg/m³", 12),
        ("pm25", 0.012, "mg/m3", 12),
        ("temperature", 50, "°F", 10),
        ("temperature", 283.15, "K", 10),
        ("pressure", 29.92, "inHg", 1013.2),
        ("pressure", 760, "mmHg", 1013.25),
        ("wind_speed", 36, "km/h", 10),
        ("no2", 100, "ppb", 188.2),
        ("co", 1, "ppm", 1145.6),
    ],
)
def test_conversions(quantity, number, unit, expected):
    assert measure(quantity, number, conversion(quantity, unit)) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("unit", ["/dL", "#/cm³", "AQI", "ppm", "%"])
def test_a_count_or_an_index_is_no_unit_of_mass(unit):
    assert conversion("pm25", unit) is None


def test_each_quantity_lists_its_own_unit_first():
    for quantity, (unit, _, _) in QUANTITIES.items():
        assert unit_names(quantity)[0] == unit
        assert conversion(quantity, unit) is SAME


@pytest.mark.parametrize(
    ("quantity", "number", "expected"),
    [
        ("pm25", -1, "sentinel"),
        ("temperature", -1, -1),
        ("temperature", -127, "sentinel"),
        ("co", 65535, "sentinel"),
        ("pm25", 2500, "out_of_range"),
        ("pm25", math.inf, "not_a_number"),
        ("pm25", math.nan, "not_a_number"),
    ],
)
def test_screening(quantity, number, expected):
    assert measure(quantity, number) == expected
