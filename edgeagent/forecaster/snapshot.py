"""All that a forecaster knows, and its file: a line that names the format, then MessagePack in zlib."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from edgeagent.advice.levels import Sensitivity
from edgeagent.advice.outlook import Audience, Outlook
from edgeagent.forecast.settings import Settings
from edgeagent.sources.weather.issue import Issue, unpack
from edgeagent.steps import Step

FORMAT = 1
_HEADER = re.compile(rb"edgeagent forecaster (\d{1,9})\n")


class Snapshot(msgspec.Struct, frozen=True):
    """A station whose last step is still open. A stored format: add fields, never change them."""

    settings: Settings
    steps: dict[int, bytes] = {}
    """The history, encoded, by index."""
    state: bytes = b""
    checkpoint: bytes = b""
    """It only saves time. A version with other models learns from the steps again."""
    latest: dict[str, Any] | None = None
    """The message of the last closed step with PM2.5."""
    weather: dict[int, bytes] = {}
    """The weather forecasts, packed, by their time of issue."""
    sensitivity: Sensitivity = "normal"
    advice_for: Audience = "everyone"
    outlook: Outlook | None = None
    """That of `latest`."""
    switches: str | None = None
    """The memory that keeps its level from flapping."""

    def history(self, since: int, until: int) -> Iterator[Step]:
        for index in sorted(index for index in self.steps if since <= index < until):
            yield msgspec.msgpack.decode(self.steps[index], type=Step)

    def issues(self, after: float, until: float) -> Iterator[Issue]:
        times = sorted(issued for issued in self.weather if after < issued <= until)
        return filter(None, (unpack(self.weather[issued]) for issued in times))


def encode_snapshot(snapshot: Snapshot) -> bytes:
    return b"edgeagent forecaster %d\n" % FORMAT + zlib.compress(msgspec.msgpack.encode(snapshot))


def read_snapshot(path: Path) -> Snapshot:
    """Raises OSError, or ValueError for a file that is not a forecaster, damaged or newer."""
    with path.open("rb") as file:
        header = _HEADER.fullmatch(file.readline(64))
        if header is None:
            raise ValueError(f"{path} is not a saved forecaster")
        if int(header[1]) > FORMAT:
            raise ValueError(
                f"{path} was saved by a newer edgeagent (format {int(header[1])}; this one knows {FORMAT}): "
                "upgrade edgeagent"
            )
        try:
            return msgspec.msgpack.decode(zlib.decompress(file.read()), type=Snapshot)
        except (zlib.error, msgspec.DecodeError) as error:
            raise ValueError(f"{path} is damaged or cut short: {error}") from error
