import gzip

import pytest

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.sources.files.tables import columns, splitting, text

HEADER = "time,station,pm25,temperature\n"
ROWS = ["2025-03-14T10:00:00Z,Café,12.5,5\n", "2025-03-14T11:00:00Z,Café,7,10\n"]
CLEAN = HEADER + "".join(ROWS)

SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("12.5", '"12,5"'),
    "title": "PM2.5 over time; March,,,\nExported,2025-03-15\n\n" + CLEAN,
    "title with a stray quote": '"Air report\n' + CLEAN,
    "comments": "# time, and PM2.5\n" + HEADER + ROWS[0] + "# restarted at 10:30\n" + ROWS[1],
    "commented header": "# " + CLEAN,
    "empty rows": CLEAN.replace("\n", ",\n,,,,\n\n"),
    "totals": CLEAN + "Total,,19.5,15\n",
    "units row": HEADER + "UTC,,µg/m³,[°F]\n" + ROWS[0].replace(",5", ",41") + ROWS[1].replace(",10", ",50"),
    "joined end to end": CLEAN + "\ufeff" + CLEAN,
    "joined with other columns": HEADER + ROWS[0] + "temp,pm25,site,time\n10,7,Café,2025-03-14 11:00\n",
    "newest first": HEADER + ROWS[1] + ROWS[0],
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "cut off": CLEAN + "2025-03-14T12:00:00Z,Café,1",
    "remarks over two lines": HEADER.strip()
    + ",remarks\n"
    + ROWS[0].strip()
    + ',"a,\nb"\n'
    + ROWS[1].strip()
    + ",",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it(read, form):
    assert read(SAVED[form]).csv == CLEAN


def test_a_gzipped_file_is_known_by_its_name(read):
    packed = gzip.compress(CLEAN.encode())
    assert read({"porch.csv.GZ": packed}).csv == CLEAN
    with pytest.raises(UsageError, match=r"give it its ending if it is .* \.gz"):
        read(packed)
    with pytest.raises(EdgeagentError, match="gzip data is damaged"):
        read({"porch.csv.gz": packed[:-9]})


def test_another_encoding_is_asked_for(read):
    with pytest.raises(UsageError, match=r"porch\.csv: not UTF-8 text.*--encoding cp1252"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="cp1252").csv == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_settles_the_encoding(read, encoding):
    assert read(f"\ufeff{CLEAN}".encode(encoding)).csv == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("".join(ROWS), "no header"),
        ("x,pm25\n2025-03-14,1\n", "--column time="),
        ("time,pm10\n2025-03-14,1\n", r"no PM2\.5.*'pm10'.*--column pm25="),
        (HEADER + ROWS[0].replace(".", ",") * 5 + ROWS[1], "5 rows had more cells.*line 2.*decimal commas"),
        (HEADER + ROWS[0].replace("Café", '"Café') + ROWS[1], "line 2 opens a quote"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\xb5\x55", "save it as CSV"),
        (CLEAN + "x" * (text.MAX_LINE_LENGTH + 1), "line 4 is longer"),
        ("a," * (text.MAX_COLUMNS + 1), "more than 1,000 columns"),
        (HEADER + "".join(f"2025-03-14,{i},1,1\n" for i in range(columns.MAX_GROUPS + 1)), "different names"),
        ("".join(f"time,pm25,x{i}\n" for i in range(splitting.MAX_TABLES + 1)), "different headers"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_their_cause(read, content, message):
    with pytest.raises(EdgeagentError, match=message):
        read(content)


@pytest.mark.parametrize(("limit", "size"), [("MAX_LINES", 5), ("MAX_CELLS", 12), ("MAX_TEXT", 90)])
def test_the_limits_cover_all_files_together(read, monkeypatch, limit, size):
    monkeypatch.setattr(columns, limit, size)
    assert read(CLEAN).csv == CLEAN
    with pytest.raises(EdgeagentError, match=rf"b\.csv: more than {size} "):
        read({"a.csv": CLEAN, "b.csv": CLEAN})


def test_one_garbled_row_is_dropped_and_counted(read):
    result = read(HEADER + ROWS[0] + ROWS[1][:-3] + ROWS[1] + ROWS[1])
    assert result.csv == CLEAN
    assert "dropped 1 row: more cells than the header (line 3)" in result.notes
