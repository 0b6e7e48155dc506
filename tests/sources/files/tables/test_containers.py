"""Workbooks and zips."""

import io
import zipfile
from datetime import datetime

import openpyxl
import pytest

from edgeagent.errors import EdgeagentError
from edgeagent.sources.files.tables import containers


def day(number, pm25=7.5):
    return [
        ["time", "pm25"],
        *([datetime.fromisoformat(f"2025-03-{number} {hour}:00"), pm25] for hour in (10, 11)),
    ]


def text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_a_workbook_reads_like_its_csv_whatever_other_sheets_it_has(read):
    book = workbook(About=[["Measured on the porch"]], Empty=[], Data=day(14))
    assert read({"porch.xlsx": book}).csv == read(text(day(14))).csv


def test_sheets_of_the_same_hours_are_stations_and_others_are_one_record(read):
    assert list(read({"town.xlsx": workbook(North=day(14), South=day(14, 9))}).stations) == ["North", "South"]
    days = read({"porch.xlsx": workbook(Friday=day(14), Saturday=day(15))})
    assert (list(days.stations), len(days.rows)) == (["porch"], 4)


def test_a_zip_gives_its_tables_and_not_what_comes_along(read):
    files = {"a/yard.csv": text(day(14)), "shed.xlsx": workbook(Data=day(14, 9))}
    extras = {"README.txt": "Thank you for downloading.", "__MACOSX/a/._yard.csv": b"\0\5\26\7"}
    result = read({"download.zip": zipped(files | extras)})
    assert {name: own[0].values["pm25"] for name, own in result.stations.items()} == {"yard": 7.5, "shed": 9}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xlsx", workbook(Data=day(14))[:-40], "workbook cannot be read"),
        ("a.xlsx", zipped({"a.csv": "time"}), "workbook cannot be read"),
        ("a.zip", zipped({"a.csv": "time"})[:-9], "zip cannot be read"),
        ("a.zip", zipped({"photo.jpg": "x"}), "holds 0 tables"),
    ],
    ids=["cut workbook", "no workbook", "cut zip", "no table"],
)
def test_a_damaged_one_is_named_with_its_cause(read, name, content, cause):
    with pytest.raises(EdgeagentError, match=f"{name}.*{cause}"):
        read({name: content})


def test_a_workbook_that_unpacks_to_too_much_is_not_opened(read, monkeypatch):
    monkeypatch.setattr(containers, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(EdgeagentError, match="bytes in a workbook"):
        read({"a.xlsx": workbook(Data=day(14))})
