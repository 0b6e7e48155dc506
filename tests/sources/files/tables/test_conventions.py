"""What a file says of its times apart from their cells."""

import re

import pytest

from tests.cli.commands import edgeagent

TEN = "2025-07-14T10:00:00Z"


@pytest.mark.parametrize(
    "text",
    [
        "Time zone: Europe/Berlin\ntime,pm25\n2025-07-14 12:00,7",
        "All times are UTC+2\ntime,pm25\n2025-07-14 12:00,7",
        "Exported 2025-08-01 09:00 UTC\nTime zone: +02:00\ntime,pm25\n2025-07-14 12:00,7",
        "latitude,utc_offset_seconds\n52.5,7200\n\ntime,pm2_5\n2025-07-14T12:00,7",
        "time (Europe/Berlin),pm25\n2025-07-14 12:00,7",
        "time,pm25\nGMT+2,ug/m3\n2025-07-14 12:00,7",
        "time,utc_offset,pm25\n2025-07-14 12:00,2,7",
        "time,timezone,pm25\n2025-07-14 12:00,Europe/Berlin (GMT+01:00),7",
        "Year,Month,Day,UTC Hour,PM2.5\n2025,7,14,10,7",
    ],
)
def test_a_zone_that_is_stated_anywhere_is_used(read, text):
    result = read(text + "\n")
    assert result.times == [TEN]
    assert "no zone" not in result.notes


def test_each_row_may_have_its_own_zone(read):
    rows = "a,2025-07-14 12:00,Europe/Berlin,7\nb,2025-07-14 06:00,America/New_York,8\n"
    assert read("station,time,timezone,pm25\n" + rows).times == [TEN, TEN]


def test_a_known_publisher_gets_its_convention_unless_the_user_says_otherwise(read):
    text = "location_id,parameter,value,datetimeUtc\n1,pm25,7,2025-07-14T11:00:00Z\n"
    assert read(text).times == [TEN]
    assert read(text, stamped="start").times == ["2025-07-14T11:00:00Z"]


def test_headers_that_only_resemble_a_publishers_get_a_note(read):
    text = "Year,m,d,Time,Time zone,PM2.5\n2025,7,14,11:00,UTC,7\n2025,7,14,12:00,UTC,8\n"
    assert "Finnish" in read(text).notes
    assert read(text, stamped="end").times[0] == TEN != read(text).times[0]


@pytest.mark.parametrize("minutes", [(10, 20, 30), (0, 10, 20)])
def test_influxdb_stamps_a_window_at_its_end_and_a_point_at_its_time(read, minutes):
    rows = (f",0,{TEN},2025-07-14T10:30:00Z,2025-07-14T10:{minute:02}:00Z,7,pm25\n" for minute in minutes)
    result = read(",table,_start,_stop,_time,_value,_field\n" + "".join(rows))
    assert result.times[0] == TEN


def test_hours_that_were_stored_an_hour_late_are_not_stored_twice(tmp_path):
    rows = [f"1,pm25,{hour * hour % 17},2025-07-14T{hour}:00:00Z" for hour in range(11, 23)]
    (file := tmp_path / "quay.csv").write_text("\n".join(["location_id,parameter,value,datetimeUtc", *rows]))
    state = "--state-dir", tmp_path / "state"
    assert edgeagent("import", file, "--stamped", "start", *state).exit_code == 0

    refusal = edgeagent("import", file, *state)
    assert refusal.exit_code == 2
    step = re.search("edgeagent (remove .*)", refusal.stderr)[1].split()
    assert edgeagent(*step, "--yes", *state).exit_code == 0
    assert edgeagent("import", file, *state).exit_code == 0
    stored = edgeagent("history", step[1], *state).stdout.splitlines()[1:]
    assert (len(stored), stored[0][:20]) == (12, TEN)
