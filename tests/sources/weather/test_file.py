import pytest

from edgeagent.errors import EdgeagentError
from edgeagent.sources.files import FileOptions
from edgeagent.sources.files.tables.dates import parse_zone
from edgeagent.sources.weather.file import read_weather
from edgeagent.sources.weather.issue import pack

CLEAN = """issued,time,wind_speed,wind_direction,pressure,boundary_layer
2026-03-14T06:00:00Z,2026-03-14T10:00:00Z,2.5,270,1013.5,1250
2026-03-14T06:00:00Z,2026-03-14T11:00:00Z,5,,1012,900
2026-03-14T09:00:00Z,2026-03-14T11:00:00Z,10,90,1011,
"""


def read(tmp_path, text, **options):
    (tmp_path / "weather.csv").write_text(text, newline="")
    return read_weather(tmp_path / "weather.csv", FileOptions(**options))


def test_a_spreadsheets_copy_reads_as_the_clean_file(tmp_path):
    saved = (
        "\ufeffForecasts\r\n\r\nTime;Boundary layer (m);Wind speed (km/h);Wind direction;Pressure;Issued \r\n"
        "14.03.2026 12:00;n/a;36;E;1.011,0;14.03.2026 10:00\r\n;;;;;\r\n"
        "14.03.2026 12:00;900;18;;1.012,0;14.03.2026 07:00\r\n"
        "14.03.2026 11:00;1.250;9,0;W;1.013,5;14.03.2026 07:00\r\n"
    )
    clean, other = read(tmp_path, CLEAN), read(tmp_path, saved, timezone=parse_zone("Europe/Berlin"))
    assert not other.hindsight
    assert list(map(pack, other.issues[""])) == list(map(pack, clean.issues[""]))
    assert clean.issues[""][0].values[3:7, 0].tolist()[::3] == [2.5, 1250]
    assert "'n/a'" in "".join(other.notes)


def test_an_hour_that_the_clock_repeats_is_placed_within_each_issue(tmp_path):
    hours = ["01:00", "02:00", "02:00", "03:00"]
    rows = [
        f"2026-10-24 {at},2026-10-25 {hour},{n}\n"
        for at in ("12:00", "18:00")
        for n, hour in enumerate(hours)
    ]
    weather = read(tmp_path, "issued,time,wind_speed\n" + "".join(rows), timezone=parse_zone("Europe/Berlin"))
    assert [issue.values[3].tolist() for issue in weather.issues[""]] == [[0, 1, 2, 3]] * 2


def test_stations_and_hindsight(tmp_path):
    weather = read(tmp_path, "time,station,boundary_layer\n2026-03-14T10:00Z,porch,3\n2026-03-14T10:00Z,,4\n")
    assert (weather.hindsight, sorted(weather.issues)) == (True, ["", "porch"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("issued,time,rain\n", "no weather"),
        ("time,cloud\n2026-03-14T10:00Z,3\n", "wind_speed"),
        ("issued,time,cloud\n2026-03-14T10:00Z,2026-03-14T10:00Z,3\n", "'cloud'"),
        ("issued,rain\n2026-03-14T10:00Z,3\n", "time"),
        ("issued,time,rain\nsoon,2026-03-14T10:00Z,3\n", "'soon'"),
    ],
)
def test_a_file_of_no_use_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(EdgeagentError, match=f"weather.csv: .*{cause}") as refusal:
        read(tmp_path, text)
    assert "--column" not in str(refusal.value)


def test_slips_in_a_stations_name_are_mended(tmp_path):
    names = ["Café"] * 4 + ["Cafe\u0301", "CAFÉ", "Café.", "yard", "Yard"]
    rows = [f"2026-03-14T06:00Z,2026-03-14T1{hour}:00Z,{name},3\n" for hour, name in enumerate(names)]
    issues = read(tmp_path, "issued,time,station,wind_speed\n" + "".join(rows)).issues
    assert sorted(own[0].values.shape[1] for own in issues.values()) == [1, 1, 7]


@pytest.mark.parametrize("issued", ["issued_at", "Issued (UTC)", "issue_time"])
def test_other_spellings_are_read_and_the_unused_named(tmp_path, issued):
    header = f"{issued},time,boundary_layer_height (km),pm25,wind_sped"
    weather = read(tmp_path, f"{header}\n2026-03-14T06:00Z,2026-03-14T10:00Z,1.25,7,3\n")
    assert not weather.hindsight
    assert weather.issues[""][0].values[6:, 0].tolist() == [1250, 7]
    assert "weather.csv: not used: 'wind_sped'" in weather.notes


def test_a_column_of_units_counts_and_advice_fits_a_weather_file(tmp_path):
    text = "time,wind_speed,wind_speed_unit,temperature\n2026-03-14 10:00,36,km/h,59\n"
    weather = read(tmp_path, text)
    assert weather.issues[""][0].values[[0, 3], 0].tolist() == [15, 10]
    assert "weather.csv: read temperature as °F, going by its values" in weather.notes
    assert "give --timezone" in "".join(weather.notes)
