"""State folders as each release left them. Every later version must open each, so never remake one.

- `stopped`: 30 hours on the replay clock, ended by SIGTERM. `garden` has `epa_correction`. From 0.2.0 on,
  there is a weather forecast too.
- `killed`: 6 hours on the live clock, ended by SIGKILL, so that all its steps are still in SQLite's log.
- `bare`, of 0.1.0 only: a replay of 30 hours for `porch`, three readings an hour, whose PM2.5 is 10 plus the
  hour's number and humidity 50. It was stopped two readings into hour 30, and one humidity of 200 was dropped
  on the way. Its threshold was 25. All but state.db was deleted, and so was the checkpoint in it.
"""

import tarfile
from pathlib import Path

RECORDS = Path(__file__).parent
RELEASES = sorted(folder.name for folder in RECORDS.glob("[0-9]*"))
CONFIG = "[stations.garden]\nepa_correction = true"
STATIONS = ("porch", "garden")
HOURS = {"stopped": 30, "killed": 6}


def recorded(release, file):
    return (RECORDS / release / file).read_text("utf-8")


def unpack(release, name, folder):
    """Make `folder` a copy of that state folder."""
    with tarfile.open(RECORDS / release / f"{name}.tar.xz") as archive:
        for member in archive:
            file = folder / member.name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(archive.extractfile(member).read())
    return folder


def pack(folder, path):
    """Model files are left out, since the daemon writes them again."""
    with tarfile.open(path, "x:xz") as archive:
        for file in sorted(folder.rglob("*")):
            if file.is_file() and file.suffix != ".onnx":
                member = tarfile.TarInfo(str(file.relative_to(folder)))
                member.size = file.stat().st_size
                with file.open("rb") as content:
                    archive.addfile(member, content)
