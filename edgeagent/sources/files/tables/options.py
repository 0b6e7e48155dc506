"""What the user may say about files that do not say it themselves."""

from datetime import tzinfo
from typing import Literal

import msgspec

from edgeagent.readings import QUANTITIES

DateOrder = Literal["dmy", "mdy", "ymd"]

ROLES = (*QUANTITIES, "time", "date", "station", "quantity", "value", "unit")
"""What a column can be named as. The last three are the columns of a table with one value a row."""


class FileOptions(msgspec.Struct, frozen=True, kw_only=True):
    """Settles what a file leaves open."""

    timezone: tzinfo | None = None
    """For times without a zone, which are otherwise UTC."""
    columns: dict[str, str] = {}
    """By role, a header; for a quantity, also an entity or field that a table names in its rows."""
    units: dict[str, str] = {}
    """By quantity, a unit that overrides the file's."""
    date_order: DateOrder | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str = "utf-8-sig"
    stamped: Literal["start", "end"] | None = None
    """Which end of its period a row's time is. Absent, it is the start unless the file says otherwise."""
    station_columns: bool = False
    """Each column of numbers is one station's."""
    required: str | None = None
    """A header. The tables that lack it are left out."""
    hourly: bool = False
    """Leave out daily values. Otherwise each is read as a single hour, with a warning."""
    station: str | None = None
    """The name of the one station to read. It picks that station, or else renames the only one."""
