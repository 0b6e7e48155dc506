import io

from edgeagent.readings import Reading
from edgeagent.sources.files import write_readings

MIXED = """time,station,pm25,humidity,pm25_raw
2025-03-14T10:00:00Z,porch,11.06,60,
2025-03-14T11:00:00Z,porch,11.06,60,20
2025-03-14T12:00:00Z,porch,,61,
"""


def marks(result):
    return [(reading.values.get("pm25"), reading.corrected) for reading in result.readings]


def test_raw_values_are_written_last():
    values = [{"pm25": 11.06, "humidity": 60}, {"pm25": 20, "humidity": 60}, {"humidity": 61}]
    readings = [
        Reading("porch", 1741946400 + 3600 * hour, own, corrected=not hour) for hour, own in enumerate(values)
    ]
    out = io.StringIO()
    write_readings([readings], out)
    assert out.getvalue() == MIXED.replace("11.06,60,20", "20,60,20")


def test_a_row_is_read_as_measured_or_else_as_corrected(read):
    result = read(MIXED)
    assert marks(result) == [(11.06, True), (20, False), (None, False)]
    assert marks(read(result.csv)) == marks(result)


def test_an_empty_raw_column_still_marks_the_values(read):
    result = read(MIXED.replace(",20\n", ",\n"))
    assert marks(result)[:2] == [(11.06, True), (11.06, True)]
    assert result.csv == MIXED.replace(",20\n", ",\n")


def test_a_full_raw_column_leaves_nothing_to_mark(read):
    result = read("time,pm25,pm25_raw\n2025-03-14T10:00:00Z,11.06,20\n")
    assert result.csv == "time,station,pm25\n2025-03-14T10:00:00Z,porch,20\n"


def test_another_files_measured_value_comes_first(read):
    result = read({"a.csv": MIXED, "b.csv": "time,station,pm25\n2025-03-14T10:00:00Z,porch,21\n"})
    assert marks(result)[:2] == [(21, False), (20, False)]


def test_choosing_a_column_keeps_its_meaning(read):
    assert marks(read(MIXED, columns={"pm25": "pm25"}))[:2] == [(11.06, True), (11.06, True)]
    assert marks(read(MIXED, columns={"pm25": "pm25_raw"}))[:2] == [(None, False), (20, False)]
