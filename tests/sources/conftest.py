import io

import pytest

from edgeagent.sources.files import FileOptions, read_history, write_readings


class Result:
    """A history, with `rows` as `convert` would print each station's, and `notes` as one text."""

    def __init__(self, history):
        self.stations = history.stations
        self.readings = [reading for own in history.stations.values() for reading in own]
        self.notes = "\n".join(map(str, history.notes))
        out = io.StringIO()
        write_readings([self.readings], out)
        self.csv = out.getvalue()
        self.rows = self.csv.splitlines()[1:]
        self.times = [row[:20] for row in self.rows]
        self.values = [reading.values for reading in self.readings]
        self.pm25 = [values.get("pm25") for values in self.values]


@pytest.fixture
def read(tmp_path):
    """Read the content of porch.csv, or a dict of files by name."""

    def read(content, **options):
        files = content if isinstance(content, dict) else {"porch.csv": content}
        for name, data in files.items():
            (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return Result(read_history([tmp_path / name for name in files], FileOptions(**options)))

    return read
