"""Following the option that a refusal or a note suggests gives the right readings."""

import csv

import pytest

from tests.cli.commands import edgeagent

TEN, ELEVEN = "2025-03-04T10:00:00Z", "2025-03-04T11:00:00Z"
ONE = {"a": [(TEN, 7), (ELEVEN, 8)]}
TWO = {"yard": [(TEN, 7)], "shed": [(TEN, 8)]}

ADVICE = [
    (f"time,pm25,Straße\n{TEN},7,\n{ELEVEN},8,", "--encoding cp1252", ONE),
    (f"time,pm25,Aika\n1,7,{TEN}\n2,8,{ELEVEN}", "--column time=Aika", ONE),
    (f"time,Feinstaub,Ozon\n{TEN},7,70\n{ELEVEN},8,80", "--column pm25=Feinstaub", ONE),
    (f"time,pm25,PM2.5\n{TEN},70,7\n{ELEVEN},80,8", "--column pm25=PM2.5", ONE),
    (f"time,parameter,value\n{TEN},fine,7\n{TEN},coarse,70\n{ELEVEN},fine,8", "--column pm25=fine", ONE),
    (f"time,yard,shed\n{TEN},7,8", "--station-columns", TWO),
    (f"time,parameter,yard,shed\n{TEN},pm25,7,8\n{TEN},pm10,70,80", "--station-columns", TWO),
    (f"time,parameter,p,q\n{TEN},pm25,70,7\n{ELEVEN},pm25,80,8", "--column value=q", ONE),
    (f"time,wo,pm25\n{TEN},yard,7\n{TEN},shed,8", "--column station=wo", TWO),
    ("time,pm25\n2025-03-04 11:00,7\n2025-03-04 12:00,8", "--timezone Europe/Berlin", ONE),
    ("time,pm25\n2025-03-04 15:30 IST,7\n2025-03-04 16:30 IST,8", "--timezone Asia/Kolkata", ONE),
    ("time,pm25\n04/03/2025 10:00Z,7\n04/03/2025 11:00Z,8", "--date-order dmy", ONE),
    ("time,pm25\n03/04/2025 10:00Z,7\n03/04/2025 11:00Z,8", "--date-order mdy", ONE),
    ("date,Klo,pm25\n2025-03-04,10:00,7\n2025-03-04,11:00,8", "--column date=date --column time=Klo", ONE),
    (f"time,pm25,unit\n{TEN},7,mikro\n{ELEVEN},8,mikro", "--unit pm25=ug/m3", ONE),
    (f"time;pm25\n{TEN};1,200\n{ELEVEN};1,300", "--decimal comma", {"a": [(TEN, 1.2), (ELEVEN, 1.3)]}),
]


def convert(tmp_path, text, *options):
    (tmp_path / "a.csv").write_text(text + "\n", encoding="cp1252")
    return edgeagent("convert", tmp_path / "a.csv", *options)


@pytest.mark.parametrize(("text", "option", "right"), ADVICE, ids=[case[1] for case in ADVICE])
def test_an_advised_option_gives_the_right_readings(tmp_path, text, option, right):
    advised = option.split()[0] if option.startswith("--timezone") else option.split("=")[0]
    assert advised in convert(tmp_path, text).stderr
    found = {}
    for row in csv.DictReader(convert(tmp_path, text, *option.split()).stdout.splitlines()):
        found.setdefault(row["station"], []).append((row["time"], float(row["pm25"])))
    assert found == right


def test_other_quantities_are_not_offered_as_stations(tmp_path):
    said = convert(tmp_path, f"time,Feinstaub,temperature,humidity\n{TEN},7,20,50").stderr
    assert ("--column pm25" in said, "--station-columns" in said) == (True, False)


def test_choosing_a_unit_as_pm25_leaves_the_other_particles_alone(tmp_path):
    rows = [f"ug/m3,entity_id={entity},{TEN},{value}" for entity, value in (("dust", 7), ("a_pm10", 70))]
    result = convert(tmp_path, "\n".join(["name,tags,time,value", *rows]), "--column", "pm25=ug/m3")
    assert [row["pm25"] for row in csv.DictReader(result.stdout.splitlines()) if row["pm25"]] == ["7"]
