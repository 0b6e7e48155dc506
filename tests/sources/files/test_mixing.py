"""Values that would be mixed or wrongly scaled without a word."""

import pytest


def hours(header, row, day=14):
    return header + "\n" + "".join(f"2025-03-{day}T{hour:02}:{row(hour)}\n" for hour in range(24))


@pytest.mark.parametrize("header", ["chip", "Kit No", "Gerät"])
@pytest.mark.parametrize("second", ["00", "31"])
def test_two_sensors_are_told_apart_by_a_column_of_any_name(read, header, second):
    text = hours(f"time,{header},pm25", lambda _: "00:00Z,north,5")
    text += hours("", lambda _: f"00:{second}Z,south,50")
    stations = read(text).stations.values()
    assert [{reading.values["pm25"] for reading in own} for own in stations] == [{5}, {50}]


def test_a_flag_that_comes_and_goes_is_no_sensor(read):
    text = hours("time,fan,pm25", lambda hour: f"00:00Z,{'on' if hour % 7 < 3 else 'off'},5")
    assert list(read(text).stations) == ["porch"]


@pytest.mark.parametrize("header", ["TEMPUNIT", "temperature_units", "Unit temp"])
def test_a_column_of_one_quantitys_unit_is_used(read, header):
    result = read(f"time,pm25,TEMP,{header}\n2025-03-14T10:00Z,7,41,F\n2025-03-14T11:00Z,7,5,C\n")
    assert [values["temperature"] for values in result.values] == pytest.approx([5, 5])


@pytest.mark.parametrize("degrees", [(55, 46), (46, 55)])
def test_a_sensors_daily_files_are_read_in_one_unit(read, degrees):
    files = {
        f"{day}.csv": hours("time,sensor_id,pm25,temperature", lambda _, f=f: f"00:00Z,9,7,{f}", day)
        for day, f in zip((14, 15), degrees, strict=True)
    }
    assert {round(values["temperature"]) for values in read(files).values} == {8, 13}
