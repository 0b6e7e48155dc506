"""What Linux says of its own clock. Elsewhere, nothing is known."""

import contextlib
import ctypes
import re
import time
from pathlib import Path

_TIMESYNCD = Path("/run/systemd/timesync")
_TIME_ERROR = 5
_SETTING_SECONDS = 120.0


def boot_time() -> int:
    """When the kernel thinks that it started. That changes only if the machine's own clock is set."""
    found = re.search(r"^btime (\d+)", _read("/proc/stat"), re.MULTILINE)
    return int(found[1]) if found else 0


def boot_id() -> str:
    return _read("/proc/sys/kernel/random/boot_id").strip()


def uptime() -> float:
    """Unlike the monotonic clock, Linux's boot clock runs on while the machine sleeps."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def is_synchronised() -> bool:
    """Whether a time server has vouched for it. A container has no such file, and our unit no such call."""
    with contextlib.suppress(OSError, AttributeError):
        zeroed = ctypes.create_string_buffer(512)  # a `struct timex` that asks to change nothing
        return (_TIMESYNCD / "synchronized").exists() or 0 <= ctypes.CDLL(None).adjtimex(zeroed) < _TIME_ERROR
    return False


def is_about_to_be_set() -> bool:
    """Whether the machine has just started, and still waits for its time server."""
    return uptime() < _SETTING_SECONDS and _TIMESYNCD.exists() and not is_synchronised()


def _read(path: str) -> str:
    with contextlib.suppress(OSError):
        return Path(path).read_text()
    return ""
