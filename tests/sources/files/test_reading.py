import csv
import gzip
import io
import math
import random
from zoneinfo import ZoneInfo

import pytest

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.readings import QUANTITIES
from edgeagent.sources.files import guard_formula

A, B = "2025-03-14T10:00:00Z", "2025-03-14T11:00:00Z"


def test_files_merge_in_any_order_without_duplicates(read):
    files = {
        "a.csv": f"time,station,pm25\n{B},yard,2\n{A},yard,1\n",
        "b.csv": f"time,station,pm25,humidity\n{B},yard,2,50\n",
        "c.csv": f"time,station,temperature\n{A},yard,9\n",
    }
    result = read(files)
    assert result.rows == [f"{A},yard,1,9,", f"{B},yard,2,,50"]
    assert "2 PM2.5 readings from" in result.notes
    assert "dropped 1 duplicate" in result.notes
    assert read(dict(reversed(files.items()))).readings == result.readings


def test_a_file_without_stations_gives_its_name(read):
    text = f"time,pm25\n{A},1\n"
    files = {"back.yard.CSV.gz": gzip.compress(text.encode()), "shed.txt": text, "v1.2": text}
    assert list(read(files).stations) == ["back.yard", "shed", "v1.2"]


def test_the_station_option_joins_renames_or_picks(read):
    parts = {
        "jan.csv": f"time,pm25\n{A},1\n",
        "feb.csv": f"time,pm25\n{B},2\n",
        "w.csv": f"time,rh\n{B},50\n",
    }
    assert read(parts, station="x").rows == [f"{A},x,1,", f"{B},x,2,50"]
    assert read(f"time,station,pm25\n{A},old,1\n{B},new,2\n", station="x").rows == [f"{A},x,1", f"{B},x,2"]
    both = f"time,station,pm25\n{A},yard,1\n{A},shed,2\n"
    assert read(both, station="shed").rows == [f"{A},shed,2"]
    with pytest.raises(UsageError, match="several stations: 'yard', 'shed'"):
        read(both, station="x")


def test_a_slip_in_a_name_is_mended_but_a_twin_is_not(read):
    usual = "time,station,pm25\n" + "".join(f"2025-03-14 0{i}:00,Yard,1\n" for i in range(8))
    assert list(read(usual + "2025-03-14 09:00,yard.,1\n").stations) == ["Yard"]
    assert list(read(usual + "2025-03-14 01:00,yard,1\n").stations) == ["Yard", "yard"]


@pytest.mark.parametrize(
    "name", ["=1+1", "+a", "-a", "@a", "'=a", "''=a", "'a", 'a,"b";', "#a", "1.0", "pm25", "猫"]
)
def test_names_stay_text_and_read_back(read, name):
    out = io.StringIO()
    csv.writer(out).writerows([["time", "station", "pm25"], [A, guard_formula(name), 1]])
    result = read(out.getvalue())
    assert list(result.stations) == [name]
    assert next(csv.reader(result.rows))[1][0] not in "=+-@"
    assert read(result.csv).readings == result.readings


SEEDS = [
    f"time,station,pm25,temp,unit\n{A},yard,12.5,-3,C\n{B},shed,7,20,C\n{B},yard,1.234,4,C\n",
    "Datum;Zeit;PM2,5;Luftdruck\n26.10.2025;02:30;1,5;1.013\n26.10.2025;02:30;2;998,5\n",
    f"entity_id,state,last_changed\nsensor.a_pm25,4,{A}\nsensor.a_humidity,40,{A}\nsensor.b_pm25,3,{B}\n",
    f"#group,a\n,_time,_value,_field,_measurement,host\n,{A},4,pm25,air,h\n,{B},70,temperature,°F,h\n",
    "time_stamp,sensor_index,pm2.5_atm_a,pm2.5_atm_b,pm10.0_atm_a\n1741946400,7,0,80,3\n1741950000,7,5,6,3\n",
    "year,month,day,hour,PM2.5,wd,QC Name\n2025,3,14,1,5,NNW,Valid\n2025,3,14,24,6,N,Invalid\n",
    "Date,PM2.5\n14 Mar 2025 3:00 PM CET,1\n3/15/25 4:00,2\n45730.625,3\n",
    f"a,Stoff,Wert,Einheit\n{A},PM2.5,7,ug/m3\n{A},NO2,9,ppb\n{B},PM2.5,8,ug/m3\n",
    f"Date,Item,{','.join(map(str, range(1, 25)))}\n2025-03-14,PM2.5{',7' * 24}\n",
    "date,hour,minute,type,North,Quay\n20250314,0,5,PM2.5,7,8\n20250314,1,5,PM2.5,6,9\n",
]
PIECES = [
    *",;\t\"\n\r#-.:/ \0'\ufeff²٣",
    "9" * 30,
    "1e999",
    "time",
    "pm25",
    "station",
    "0001-01-01",
    "+24:00",
]
PIECES += ["9999-12-31T23:59:59-01:00", "31 Feb 99999", ",value", ",date", "_b", "(../x)", "\n\n", "24:00"]


def mutate(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        other = rng.choice(SEEDS)
        piece = rng.choice([rng.choice(PIECES), "", other[rng.randrange(len(other)) :], other])
        text = text[:start] + piece + text[start + rng.choice([0, 0, 1, 3, 20]) :]
    return text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(4))
def test_damaged_files_give_sound_readings_or_a_message(read, seed):
    rng = random.Random(seed)
    options = [
        {},
        {},
        {},
        {},
        {"timezone": ZoneInfo("Europe/Berlin")},
        {"date_order": "ymd"},
        {"station": "x"},
        {"station_columns": True, "stamped": "end"},
    ]
    options += [{"columns": {"pm25": "state"}}, {"columns": {"time": "date", "station": "pm25"}}]
    accepted = 0
    for _ in range(250):
        try:
            result = read(mutate(rng.choice(SEEDS), rng), **rng.choice(options))
        except EdgeagentError:
            continue
        accepted += 1
        for readings in result.stations.values():
            assert [r.time for r in readings] == sorted(r.time for r in readings)
        for quantity, value in (item for values in result.values for item in values.items()):
            assert math.isfinite(value)
            assert QUANTITIES[quantity].lowest <= value <= QUANTITIES[quantity].highest
        assert read(result.csv).readings == result.readings
    assert accepted > 30
