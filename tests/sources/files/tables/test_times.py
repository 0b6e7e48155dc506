from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from edgeagent.errors import EdgeagentError, UsageError

BERLIN = ZoneInfo("Europe/Berlin")
T = "2025-03-14T15:00:00Z"


def table(*times):
    return "time;pm25\n" + "".join(f"{time};{i}\n" for i, time in enumerate(times))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2025-03-14 15:00",
            "2025-03-14T15:00:00.999999999Z",
            "2025-03-14T20:30:00+0530",
            "20250314T150000Z",
        ),
        *("2025-03-14 15:00:00\xa0UTC", "2025-03-14 10:00:00 -0500", "2025/3/14 16:00 GMT+1", "2025031415"),
        *("14.03.2025 15:00", "14/03/2025, 15:00:00", "3/14/2025 3:00 PM", "3/14/25 3:00:00\u202fp.m."),
        *("14 Mar 2025 15:00", "March 14, 2025 3:00 pm", "Fri Mar 14 15:00:00 UTC 2025", "14-Mar-25 15:00"),
        *("Fri, 14 Mar 2025 15:00:00 GMT", "15:00 14/03/2025", "2025年3月14日 15:00", "20250314150000"),
        *("1741964400", "1741964400.5", "1741964400000", "1741964400000000000", "45730.625", "45730,625"),
    ],
)
def test_spellings(read, text):
    assert read(table(text)).times == [T]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Date,Time", "14/03/2025,15:00:00"),
        ("Uhrzeit,Datum", "15:00,14.03.2025"),
        ("date,hour", "2025-03-14,15"),
        ("date,hour", "2025-03-14,15.0"),
        ("Datum,Uhrzeit", "14.03.2025,15.00"),
        ("Date,Heure", "14/03/2025,15h00"),
        ("date,time", "2025-03-14 00:00:00,15:00"),
        ("Date,Time,AM/PM", "3/14/2025,3:00:00,PM"),
        ("year,month,day,hour,ampm", "2025,3,14,3,pm"),
        ("time,AM/PM", f"{T},PM"),
        ("date,response_time,hour", "2025-03-14,3,15"),
        ("year,month,day,hour", "2025,3,14,15"),
        ("Year,m,d,Time,Time zone", "2025,3,14,16:00,Europe/Berlin"),
        ("YY,MM,DD,hh,mm", "25,03,14,15,00"),
        ("Start,End,ResultTime", "2025-03-14 15:00,2025-03-14 16:00,2025-09-02 08:00"),
        ("date,hour,min,max", "2025-03-14,15,3,9"),
        ("year,month,day,time", "2025,3,14,15:00"),
        ("date,year,month,day,hour,minute", "2025-03-14,2025,3,14,15,0"),
        ("Date Local,Time Local,Date GMT,Time GMT", "2025-03-14,10:00,2025-03-14,15:00"),
        ("Local Date/Time,UTC Date/Time", "2025-03-14 10:00,2025-03-14 15:00"),
        ("To Date,From Date", "2025-03-14 16:00,2025-03-14 15:00"),
        ("end_time,start_time", "2025-03-14 16:00,2025-03-14 15:00"),
        ("timestamp(America/New_York)", "2025-03-14 11:00"),
        ("time,timestamp", f"{T},1741964400"),
        ("", "2025-03-14 15:00"),
    ],
)
def test_time_columns(read, header, cells):
    assert read(f"{header},pm25\n{cells},1\n").times == [T]


@pytest.mark.parametrize("text", ["2025-03-14 15.30", "14.3.2025 15.30.00", "14/03/2025 15h30"])
def test_a_clock_without_a_colon_keeps_its_minutes(read, text):
    assert read(table(text)).times == ["2025-03-14T15:30:00Z"]


@pytest.mark.parametrize(("header", "between"), [("time", " "), ("date,time", ",")])
@pytest.mark.parametrize("dash", ["-", " - "])
def test_a_period_is_read_as_its_start(read, header, between, dash):
    rows = [f"2025-03-14{between}0{hour}:00{dash}0{hour + 1}:00,1\n" for hour in range(3)]
    assert read(f"{header},pm25\n" + "".join(rows)).times == [f"2025-03-14T0{h}:00:00Z" for h in range(3)]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("date,hour,minute", "2025-03-14,15,5"),
        ("Date,HH,MM,SS", "14/03/2025,15,05,0"),
        ("year,month,day,hour,min", "2025,3,14,15,5.0"),
        ("y,m,d,h,m", "2025,3,14,15,5"),
    ],
)
def test_minutes_in_a_column_of_their_own(read, header, cells):
    assert read(f"{header},pm25\n{cells},1\n").times == ["2025-03-14T15:05:00Z"]


@pytest.mark.parametrize(
    ("header", "row", "hours"),
    [
        ("All Data GMT hour ending\nDate,time,pm25", "2025-03-14,{:02}:00,1", 3),
        ("Date,time,PM2.5 particulate matter (Hourly measured)", "2025-03-14,{:02}:00,1", 3),
        ("End Date,End Time,pm25", "2025-03-14,{:02}:00,1", 3),
        ("DatetimeEnd,pm25", "2025-03-14 {:02}:00,1", 3),
        ("Fecha,Hora,pm25", "2025-03-14,{},1", 24),
    ],
)
def test_a_file_that_shows_that_it_is_stamped_at_the_end(read, header, row, hours):
    text = "\n".join([header, *map(row.format, range(1, hours + 1))])
    result = read(text)
    assert result.times == [f"2025-03-14T{hour:02}:00:00Z" for hour in range(hours)]
    assert "moved it 60 min back" in result.notes
    assert read(text, stamped="start").times[0] == "2025-03-14T01:00:00Z"


def test_a_shorter_period_is_moved_by_its_own_length(read):
    result = read(table("2025-03-14 15:15", "2025-03-14 15:30", "2025-03-14 15:45"), stamped="end")
    assert result.times[0] == T


def test_a_zone_is_no_period(read):
    result = read(table("2025-03-09 01:00-05:00", "2025-03-09 03:00-04:00", "2025-03-09 04:00-04:00"))
    assert result.times == [f"2025-03-09T0{hour}:00:00Z" for hour in (6, 7, 8)]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Stunde", ("1", "2")),
        ("time", ("0100", "1300")),
        ("time", ("0.25", "0.5")),
        ("time", ("1 AM", "1 PM")),
    ],
)
def test_hours_are_never_piled_up_at_midnight(read, header, cells):
    rows = [f"2025-03-14,{cell},{i}\n" for i, cell in enumerate(cells * 2)]
    with pytest.raises(UsageError, match=r"no time of day.*--column date=HEADER --column time=HEADER"):
        read(f"date,{header},pm25\n" + "".join(rows))


def test_daily_values_need_no_time_of_day(read):
    rows = [f"2025-03-{day},{name},{day}\n" for day in (14, 15) for name in "aab"]
    assert read("date,station,pm25\n" + "".join(rows)).pm25 == [14, 15] * 2


def test_a_row_without_its_hour_is_dropped(read):
    assert read("date,time,pm25\n2025-03-14,15:00,1\n2025-03-14,,2\n").times == [T]


def test_the_day_may_end_at_24(read):
    assert read("date,hour,pm25\n2025-03-14,24,1\n").times == ["2025-03-15T00:00:00Z"]


def test_time_columns_that_differ_are_asked_for(read):
    text = f"time,timestamp,pm25\n{T},1741960000,1\n"
    with pytest.raises(UsageError, match="--column time="):
        read(text)
    assert read(text, columns={"time": "time"}).times == [T]


def test_an_ambiguous_date_order_is_asked_for(read):
    text = table("01/02/2025 10:00", "02/02/2025 10:00")
    with pytest.raises(UsageError, match=r"'01/02/2025'.*--date-order dmy or --date-order mdy"):
        read(text)
    assert read(text, date_order="dmy").times[0] == "2025-02-01T10:00:00Z"
    assert read(text, date_order="mdy").times[0] == "2025-01-02T10:00:00Z"


def test_one_late_date_settles_the_order(read):
    assert read(table(*["01/02/2025 10:00"] * 999, "13/02/2025 10:00")).times[0] == "2025-02-01T10:00:00Z"


def test_orders_that_conflict(read):
    with pytest.raises(EdgeagentError, match="mix two orders"):
        read(table("13/02/2025", "02/14/2025"))
    with pytest.raises(UsageError, match="try --date-order dmy"):
        read(table("01/02/2025", "13/02/2025"), date_order="mdy")


@pytest.mark.parametrize(
    "text", ["15:00", "14 March", "1.74196E+12", "2025-03-14 15:00 CET", "0", "1970-01-01"]
)
def test_a_time_is_never_made_up(read, text):
    with pytest.raises(UsageError, match="--column time="):
        read(table(text))
    result = read(table(T, T, text))
    assert result.pm25 == [0, 1]
    assert "dropped 1 row" in result.notes


def test_the_zone_applies_only_to_times_without_one(read):
    result = read(table("2025-03-14 16:00", T, "1741964400", "2025-03-14 16:00 CET"), timezone=BERLIN)
    assert result.times == [T] * 4


@pytest.mark.parametrize("minutes", [60, 10, 7])
@pytest.mark.parametrize("arrange", [list, reversed, lambda rows: rows + rows])
@pytest.mark.parametrize("value", [lambda i: i, lambda i: 5])
@pytest.mark.parametrize(
    "day", [datetime(2025, 3, 29, 21, tzinfo=UTC), datetime(2025, 10, 25, 21, tzinfo=UTC)]
)
def test_no_reading_is_lost_when_the_clock_changes(read, minutes, arrange, value, day):
    moments = [day + timedelta(minutes=i * minutes) for i in range(480 // minutes)]
    rows = [f"{moment.astimezone(BERLIN):%Y-%m-%d %H:%M},{value(i)}\n" for i, moment in enumerate(moments)]
    readings = read("time,pm25\n" + "".join(arrange(rows)), timezone=BERLIN).readings
    assert [(r.time, r.values["pm25"]) for r in readings] == [
        (moment.timestamp(), value(i)) for i, moment in enumerate(moments)
    ]


def test_each_station_has_its_own_repeated_hour(read):
    rows = [f"2025-10-26 02:30,{name},{i}\n" for i in (1, 2) for name in "ab"]
    result = read("time,station,pm25\n" + "".join(rows), timezone=BERLIN)
    assert result.times == ["2025-10-26T00:30:00Z", "2025-10-26T01:30:00Z"] * 2


def test_a_clock_change_that_does_not_fit_is_reported(read):
    skipped = read(table("2025-03-30 02:30", "2025-03-30 03:30"), timezone=BERLIN)
    assert skipped.pm25 == [0, 1]
    assert "1 row in an hour that Europe/Berlin skips (line 2)" in skipped.notes
    repeated = read(table("2025-10-26 02:30", "2025-10-26 02:30"))
    assert repeated.pm25 == [0, 1]
    assert "if its clock was put back, give --timezone" in repeated.notes


def test_a_long_file_may_change_its_spelling_anywhere(read):
    start = datetime(2025, 3, 13, tzinfo=UTC)
    moments = [start + timedelta(minutes=n) for n in range(4000)]
    spellings = {1500: "%Y-%m-%d %H:%M", 2500: "%d.%m.%Y %H:%M", 2501: "%d.%m.%Y %H:%M UTC"}
    texts = [moment.strftime(spellings.get(n, "%Y-%m-%dT%H:%MZ")) for n, moment in enumerate(moments)]
    texts[3333] = "never"
    result = read("time;pm25\n" + "".join(f"{text};9\n" for text in texts))
    assert [reading.time for reading in result.readings] == [
        moment.timestamp() for moment in moments[:3333] + moments[3334:]
    ]
    assert "3335" in result.notes
    assert "never" in result.notes
