"""The ONNX graphs that are the same on every machine, and so are built ahead. `make graphs` builds them.

There is one for each stage, and the template of a station's own file.
"""

from pathlib import Path

TEMPLATE = "template"


def path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.pb")


def read(name: str) -> bytes:
    return path(name).read_bytes()
