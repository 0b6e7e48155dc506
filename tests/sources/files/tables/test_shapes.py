"""Tables that only their contents explain, and what the hints about them lead to."""

import re

import pytest

from edgeagent.errors import EdgeagentError, UsageError

HOURS = [f"2025-03-14T{hour:02}:00:00Z" for hour in range(24)]
FINE = [10.5 + hour for hour in range(24)]


def long(header, labels, row="{time},{label},{value}"):
    """A day of each label, one after the other. The last is PM2.5."""
    rows = [
        row.format(time=time, label=label, value=value + 40 * (len(labels) - 1 - i))
        for i, label in enumerate(labels)
        for time, value in zip(HOURS, FINE, strict=True)
    ]
    return "\n".join([header, *rows])


def is_right(result):
    return [(time, value) for time, value in zip(result.times, result.pm25, strict=True)] == list(
        zip(HOURS, FINE, strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        long("Zeitpunkt,Komponente,Wert", ["NO2", "O3", "PM10", "PM2.5"]),
        long("a,b,c", ["NO2", "PM25"]),
        long("time,Species,Value", [*(f"VOC{i}" for i in range(9)), "PM2.5"]),
        long("time,name,what,result", ["ozone", "pm2_5"], "{time},Quay,{label},{value}"),
        long("time,Param,Value", ["PM10-81102", "PM2.5-88101"]),
        long("time,Parameter Code,Arithmetic Mean", ["44201", "88502"]),
        long("time,Pollutant,Value", ["http://example.org/pollutant/5", "http://example.org/pollutant/6001"]),
        long("time,state,parameter,Result,lat", ["NO2", "PM2.5"], "{time},CO,{label},{value},39.7"),
        long("time,what,Wert,Kennung", ["NO2", "PM2.5"], "{time},{label},{value},17"),
    ],
    ids=lambda text: text.partition("\n")[0],
)
def test_a_long_table_whatever_its_headers(read, text):
    assert is_right(read(text))


def test_a_column_of_units_whatever_its_header(read):
    text = "time,Stoff,Wert,Einheit\n" + f"{HOURS[0]},PM2.5,7,µg/m³\n{HOURS[0]},CO,0.4,mg/m³\n"
    assert read(text).values == [{"pm25": 7, "co": 400}]


@pytest.mark.parametrize("header", ["time,Species,Value", "time,parameter,Value", "time,entity_id,Value"])
def test_naming_the_column_of_values_never_mixes_pollutants(read, header):
    assert is_right(read(long(header, ["NO2", "PM10", "PM2.5"]), columns={"pm25": "Value"}))
    for labels in (["NO2", "PM10"], ["NO2"], ["noise", "dust"]):
        with pytest.raises(UsageError, match=r"no PM2\.5"):
            read(long(header, labels), columns={"pm25": "Value"})
    with pytest.raises(UsageError, match="--column no2=NAME"):
        read(long(header, ["NO2", "PM2.5"]), columns={"no2": "Value"})


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        (long("time,Kanal,Wert", ["Lärm", "Staub"]), {"pm25": "Staub"}),
        (long("time,parameter,value", ["8", "9"]), {"pm25": "9"}),
        (long("time,Dust", ["x"], "{time},{value}"), {"pm25": "Dust"}),
        (
            long("time,Stoff,Wert,Güte", ["NO2", "PM2.5"], "{time},{label},{value},9{value}"),
            {"value": "Wert"},
        ),
        (long("at,pm25", ["x"], "{time},{value}"), {"time": "at"}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_following_a_hint_gives_the_right_readings(read, text, answers):
    with pytest.raises(UsageError) as refusal:
        read(text)
    [(role, name)] = answers.items()
    assert f"--column {role}=" in str(refusal.value)
    offered = re.findall(r"'([^']*)'", str(refusal.value))
    assert name in offered
    assert is_right(read(text, columns=answers))
    assert role != "pm25" or not {"Wert", "value"} & set(offered)


def test_unknown_labels_may_be_stations(read):
    text = long("time,Ort,Staub", ["Kai", "Hof"])
    with pytest.raises(UsageError, match="--column station=HEADER"):
        read(text, columns={"pm25": "Staub"})
    assert list(read(text, columns={"pm25": "Staub", "station": "Ort"}).stations) == ["Hof", "Kai"]
    assert list(read(text.replace("Ort", "sensor"), columns={"pm25": "Staub"}).stations) == ["Hof", "Kai"]


@pytest.mark.parametrize("text", ["time,PM2.5 AQI\n{},68\n", "time,PM2.5\n,AQI\n{},68\n"])
def test_an_index_is_no_concentration_even_if_named(read, text):
    with pytest.raises(UsageError, match="an index, not a concentration"):
        read(text.format(HOURS[0]), columns={"pm25": text[5 : text.index("\n")]})


@pytest.mark.parametrize(
    ("form", "first"), [("{}", 0), ("{:02}:00", 0), ("{}", 1), ("H{:02}", 1), ("Hour {}", 1), ("{}h", 0)]
)
def test_hours_as_columns(read, form, first):
    hours = ",".join(form.format(hour + first) for hour in range(24))
    values = ",".join(map(str, FINE))
    assert is_right(read(f"Date,Item,{hours}\n2025-03-14,NO2,{'3,' * 23}3\n2025-03-14,PM2.5,{values}\n"))
    unnamed = f"Year,Month,Day,{hours}\n2025,3,14,{values}\n"
    with pytest.raises(UsageError, match=r"'value'.*--column pm25="):
        read(unnamed)
    assert is_right(read(unnamed, columns={"pm25": "value"}))


def test_hours_as_columns_with_their_validity(read):
    header = "ESTACION;MAGNITUD;ANO;MES;DIA;" + ";".join(f"H{h:02};V{h:02}" for h in range(1, 25))
    cells = ";".join(f"{value};{'VN'[value == 11.5]}" for value in FINE)
    result = read(f"{header}\n8;8;2025;3;14;{cells}\n8;9;2025;3;14;{cells}\n", columns={"pm25": "9"})
    assert result.rows[:2] == [f"{HOURS[0]},8,10.5", f"{HOURS[2]},8,12.5"]


def test_a_column_for_each_station(read):
    time = HOURS[0]
    named = read(f"time,yard_pm25,shed_pm25,shed_temp,humidity\n{time},1,2,3,40\n")
    assert named.rows == [f"{time},shed,2,3,40", f"{time},yard,1,,40"]
    labelled = (
        "date,hour,type,东四,Quay\n20250314,0,PM2.5,7,8\n20250314,0,PM2.5_24h,1,2\n20250314,0,PM10,9,\n"
    )
    with pytest.raises(UsageError, match=r"'东四', 'Quay'.*--station-columns"):
        read(labelled)
    assert read(labelled, station_columns=True).rows == [f"{time},Quay,8,", f"{time},东四,7,9"]


@pytest.mark.parametrize("form", ["{}_{}", "{} ({})", "{} - {}"])
def test_a_station_after_the_quantity(read, form):
    header = [form.format(*parts) for parts in (("PM2.5", "North"), ("PM2.5", "Quay"), ("temp", "Quay"))]
    assert read(f"time,{','.join(header)}\n{HOURS[0]},1,2,3\n").rows == [
        f"{HOURS[0]},north,1,",
        f"{HOURS[0]},quay,2,3",
    ]


@pytest.mark.parametrize(
    "header", ["pm25_min,pm25_max", "pm25_aqi,pm25_count", "pm25_north,x", "pm25_24h,pm25_1h"]
)
def test_other_words_after_the_quantity_are_no_station(read, header):
    with pytest.raises(UsageError, match=r"no PM2\.5"):
        read(f"time,{header}\n{HOURS[0]},1,2\n")


def test_station_columns_beside_the_weather(read):
    result = read(f"time,a,b,temp\n{HOURS[0]},1,2,3\n", station_columns=True)
    assert result.rows == [f"{HOURS[0]},a,1,3", f"{HOURS[0]},b,2,3"]


@pytest.mark.parametrize("names", [("AJM", "BJU"), ("3659", "3660")])
def test_bare_station_columns_are_asked_for(read, names):
    text = f"time,{','.join(names)},Average\n{HOURS[0]},7,8,7.5\n{HOURS[1]},-99,9,9\n"
    with pytest.raises(UsageError, match="--station-columns"):
        read(text)
    result = read(text, station_columns=True)
    assert (tuple(result.stations), result.pm25) == (names, [7, 8, 9])


@pytest.mark.parametrize("title", ["", "Kitchen\n"])
@pytest.mark.parametrize("row", ["2025-03-14 10:00,20.5,7", "1741946400;PM2.5;7", "2025,3,14,10,7"])
def test_a_file_without_a_header_row(read, title, row):
    with pytest.raises(UsageError, match="no header row"):
        read(title + f"{row}\n" * 3)


def test_daily_means_are_warned_of_or_refused(read):
    daily = "time,pm25\n" + "".join(f"2025-03-{day} 00:00,{day}\n" for day in (14, 15, 17))
    assert "warning: the PM2.5 is daily" in read(daily).notes
    with pytest.raises(EdgeagentError, match="daily"):
        read(daily, hourly=True)
    mixed = long("time,parameter,value,duration", ["pm25"], "{time},{label},{value},1 HOUR")
    assert is_right(read(f"{mixed}\n{HOURS[0]},pm25,99,24 HOUR\n"))
    assert "daily" not in read(mixed).notes


def test_unused_columns_are_named(read):
    notes = read(f"time,pm25_atm,pm25_cf_1,Feuchte,temp,rssi\n{HOURS[0]},1,2,3,4,5\n").notes
    assert "not used: 'pm25_cf_1', 'Feuchte', 'rssi'" in notes


@pytest.mark.parametrize("role", ["pm25", "humidity", "time", "date", "station", "quantity", "value", "unit"])
@pytest.mark.parametrize("text", [f"time,pm25\n{HOURS[0]},1\n", long("time,Species,Value", ["PM2.5"])])
def test_a_misspelt_name_is_an_error(read, role, text):
    with pytest.raises(UsageError, match="nothing is called 'Vlaue'"):
        read(text, columns={role: "Vlaue"})


def test_devices_that_do_not_say_what_they_mean(read):
    assert read(f"time,lsid,temp,pm_2p5\n{HOURS[0]},1,41,7\n").values == [{"pm25": 7, "temperature": 5}]
    assert read(f"time,pm25,p25r\n{HOURS[0]},149,311\n").pm25 == [311]


@pytest.mark.parametrize(
    "headers",
    [
        [f"{hour:02}-{hour + 1:02}" for hour in range(24)],
        [f"{hour}:00 - {hour}:59" for hour in range(24)],
        [f"{hour % 12 or 12} {'AM' if hour % 24 < 12 else 'PM'}" for hour in range(24)],
        [f"{hour % 12 or 12}:00{'am' if hour % 24 < 12 else 'pm'}" for hour in range(1, 25)],
    ],
)
def test_spans_and_twelve_hour_clocks_as_columns_are_no_stations(read, headers):
    assert is_right(read(f"Date,Item,{','.join(headers)}\n2025-03-14,PM2.5,{','.join(map(str, FINE))}\n"))


@pytest.mark.parametrize("role", ["pm25", "value"])
def test_a_long_tables_index_is_refused_even_when_named(read, role):
    with pytest.raises(UsageError, match="an index, not a concentration"):
        read(long("time,parameter,AQI", ["O3", "PM2.5"]), columns={role: "AQI"})


def test_the_unit_in_the_header_of_a_long_tables_values(read):
    assert read(f"time,parameter,Value (mg/m³)\n{HOURS[0]},PM2.5,0.012\n").pm25 == [12]
