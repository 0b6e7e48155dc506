import pytest

from edgeagent.errors import UsageError


def table(header, *rows):
    return f"time;{header}\n" + "".join(f"2025-03-14 10:{i:02};{row}\n" for i, row in enumerate(rows))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,5", "1.234", "1,234"], [12.5, 1234, 1.234]),
        (["12.5", "1.234", "1,234"], [12.5, 1.234, 1234]),
        (["1.234,5", "1\xa0234,5", "1'234,5"], [1234.5] * 3),
        (["12,345", "1,234"], [12.345, 1.234]),
        (["1.25E+01", "+.5", "\uff11\uff12", " 7 ", "-0"], [12.5, 0.5, 12, 7, 0]),
    ],
)
def test_spellings(read, cells, expected):
    assert read(table("pm25", *cells)).pm25 == expected


@pytest.mark.parametrize("cell", ["-2.5", "\u22122.5", "(2.5)", "2.5-"])
def test_negatives(read, cell):
    assert read(table("pm25;temperature", f"1;{cell}")).values[0]["temperature"] == -2.5


def test_other_columns_or_the_range_settle_the_mark(read):
    assert read(table("pm25;co", "2,5;1.300")).values == [{"pm25": 2.5, "co": 1300}]
    assert read(table("pm25;pressure", "2;1,013")).values == [{"pm25": 2, "pressure": 1013}]


def test_an_ambiguous_mark_is_asked_for(read):
    text = table("pm25", "7", "1,234")
    with pytest.raises(UsageError, match=r"'1,234'.*--decimal point or --decimal comma"):
        read(text)
    assert read(text, decimal="point").pm25 == [7, 1234]
    assert read(text, decimal="comma").pm25 == [7, 1.234]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *[(cell, "not a number") for cell in ("NaN", "inf", "1e999", "#DIV/0!", "<2", "1_0", "1.2.3", "3-5")],
        *[(cell, "not a number") for cell in ("about 5", "5 ppm", "12.Mai", "1 2")],
        ("-999", "a code for no value"),
        ("43521", "out of range"),
    ],
)
def test_bad_values_are_dropped_and_counted(read, cell, cause):
    result = read(table("pm25", "1", cell, ""))
    assert result.pm25 == [1]
    assert f"dropped 1 pm25 value: {cause} (line 3: {cell!r})" in result.notes


def test_a_unit_that_only_the_values_show_is_reported_and_can_be_overridden(read):
    text = table("pm25;temperature", "1;59")
    assert "read temperature as °F" in read(text).notes
    assert read(text, units={"temperature": "C"}).values[0]["temperature"] == 59
