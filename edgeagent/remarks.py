"""What a person is to be told, before it is put into words."""

from datetime import datetime

import msgspec


class Remark(msgspec.Struct, frozen=True, omit_defaults=True):
    """A code with values. `words/` has the sentence of each code. Remarks are stored, so codes must last.

    A value is as coarse as it will be shown, so that a remark changes only when its sentence does.
    """

    code: str
    values: dict[str, float | str] = {}


def remark(code: str, **values: float | str) -> Remark:
    return Remark(code, values)


def moment(when: float | str) -> str:
    """Unix seconds, or a payload's time, as a value: the local minute, such as `2026-03-04T21:00+01:00`.

    It carries its offset, so that it reads the same in a process with another zone.
    """
    exact = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when)  # noqa: DTZ006
    return exact.astimezone().isoformat(timespec="minutes")
