"""The `timezone` setting. It becomes the zone of the process, so that logs and all other text use it."""

import os
import time
import zoneinfo


def check_timezone(name: str) -> None:
    """Raise ValueError unless the machine knows this zone."""
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("expected a time zone that this machine knows, such as Europe/Berlin") from None


def use_timezone(name: str) -> None:
    """Make a zone the local one. Raises ValueError for an unknown one."""
    check_timezone(name)
    os.environ["TZ"] = name
    time.tzset()
