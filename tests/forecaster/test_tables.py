"""However a table is held, it gives the readings of the same rows in a file."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

from edgeagent.forecaster.tables import read_table
from edgeagent.sources.files import FileOptions, read_history

ISO = ["2026-03-04T10:00:00Z", "2026-03-04T11:00:00Z", "2026-03-04T12:00:00Z"]
ZONED = [datetime.fromisoformat(text) for text in ISO]
NAIVE = [time.replace(tzinfo=None) for time in ZONED]
VALUES = {"pm25": [14, None, 16], "humidity": [50, 51, None]}
EXPECTED = [
    (ZONED[0], {"pm25": 14, "humidity": 50}),
    (ZONED[1], {"humidity": 51}),
    (ZONED[2], {"pm25": 16}),
]
FRAME = pd.DataFrame({"time": ZONED, **VALUES})
POLARS = pl.DataFrame({"time": ZONED, **VALUES})

TABLES = {
    "text": {"time": ISO, **VALUES},
    "naive": {"time": NAIVE, **VALUES},
    "offset": {"time": [time.astimezone(timezone(timedelta(hours=5.5))) for time in ZONED], **VALUES},
    "seconds": {"time": [time.timestamp() for time in ZONED], **VALUES},
    **{f"numpy {unit}": {"time": np.array(NAIVE, f"M8[{unit}]"), **VALUES} for unit in ("h", "s", "ns")},
    "float32": {"time": ISO, **{name: np.array(cells, np.float32) for name, cells in VALUES.items()}},
    "masked": {"time": ISO, **VALUES, "pm25": np.ma.array([14, 15, 16], mask=[0, 1, 0])},
    "series": dict(FRAME.items()),
    "pandas": FRAME,
    "index": FRAME.set_index("time"),
    "index and column": FRAME.set_index("time", drop=False),
    "unnamed index": pd.DataFrame(VALUES, pd.DatetimeIndex(NAIVE)),
    "index of text": pd.DataFrame(VALUES, ISO),
    "periods": pd.DataFrame(VALUES, pd.period_range(NAIVE[0], periods=3, freq="h")),
    "two levels": FRAME.assign(station="porch").set_index(["station", "time"]),
    "local": FRAME.set_index("time").tz_convert("Asia/Kathmandu"),
    "nanoseconds": FRAME.assign(time=FRAME.time.dt.as_unit("ns") + pd.Timedelta(5, "ns")),
    "nullable": FRAME.astype({"pm25": "Int64", "humidity": "Float32"}),
    "NaT": pd.concat([FRAME, pd.DataFrame({"time": pd.to_datetime([None], utc=True), "pm25": [3]})]),
    "unsorted, repeated": FRAME.iloc[[2, 0, 1, 0, 2]],
    "unknown columns": FRAME.assign(
        note="a,\n'b", battery=3.7, hour=[1, 2, 3], blob=[[1], {}, None], id=[1, 2, 3]
    ),
    "polars": POLARS,
    "polars local": POLARS.with_columns(
        pl.col("time").dt.convert_time_zone("Europe/Berlin").dt.cast_time_unit("ns")
    ),
    "polars text": pl.DataFrame({"time": ISO, **VALUES}).with_columns(
        pl.col("pm25").cast(pl.Float32).fill_null(np.nan)
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_form_gives_the_same_readings(name):
    assert [(datetime.fromtimestamp(r.time, UTC), r.values) for r in read_table(TABLES[name])] == EXPECTED


def test_dirty_values_are_treated_as_a_files_are_and_reported(tmp_path, caplog):
    frame = pd.DataFrame(
        {
            "time": [*ISO, *ISO],
            "PM2.5": [14, -1, np.inf, 15, 1e-7, 9999],
            "humidity": [200, 50, "n/a", 40, 41, 42],
            "pressure": [101_300] * 6,
        }
    )
    frame.to_csv(tmp_path / "porch.csv", index=False)
    in_file = read_history([tmp_path / "porch.csv"], FileOptions()).stations["porch"]
    assert [(r.time, r.values) for r in read_table(frame)] == [(r.time, r.values) for r in in_file]
    assert "dropped 1 humidity value: out of range" in caplog.text


@pytest.mark.parametrize(
    ("table", "error", "words"),
    [
        ("porch.csv", TypeError, "not str"),
        (POLARS.lazy(), TypeError, "not LazyFrame"),
        ({"time": ISO[0], "pm25": 3}, TypeError, "'time' must be a flat sequence"),
        ({}, ValueError, "no time column"),
        (pd.DataFrame(VALUES), ValueError, "no time column; it has 'pm25', 'humidity'"),
        ({"time": ISO, "dirt": [1, 2, 3]}, ValueError, "no pm25 column; it has 'time', 'dirt'"),
        ({"time": ISO, "pm25": [1, 2]}, ValueError, "differ in length"),
        ({"time": ["soon", "later"], "pm25": [1, 2]}, ValueError, "cannot read the time of 2 rows"),
        ({"time": ISO[:1] * 2, "pm25": [1, 2], "station": ["a", "b"]}, ValueError, "several stations"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_table_is_explained_without_the_command_lines_flags(table, error, words):
    with pytest.raises(error, match=words) as raised:
        read_table(table)
    assert "--" not in str(raised.value)


def test_tables_under_one_header_do_not_affect_each_other():
    warm, cool = ({"time": ISO[:1], "pm25": [3], "temperature": [level]} for level in (59, 20))
    assert [read_table(table)[0].values["temperature"] for table in (warm, cool, warm)] == [15, 20, 15]
