"""The `[notify]` table: who gets notices, of what, and when."""

from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Annotated

import msgspec
from msgspec import Meta

from edgeagent.advice.outlook import Audience
from edgeagent.advice.telling import Choices
from edgeagent.forecast.bands import HARMFUL, Scale, band_named
from edgeagent.ids import loose_name

MAX_ADDRESSES = 50

_DIGEST_KEEPS = timedelta(hours=3)
_TIME = r"([01]\d|2[0-3]):[0-5]\d"
_Time = Annotated[str, Meta(pattern=rf"^{_TIME}\Z", description='a time such as "07:00"')]
_Hours = Annotated[str, Meta(pattern=rf"^{_TIME}-{_TIME}\Z", description='two times such as "22:00-07:00"')]


class Recipient(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """`[notify]` itself, or one `[notify.recipients.NAME]` table."""

    urls: tuple[str, ...] = ()
    """Apprise's addresses. Each gets every notice."""
    stations: tuple[str, ...] = ()
    """Their names or ids. By default all, the private ones too."""
    air: bool = True
    """Tell when bad air is likely, has come, gets worse and is over."""
    band: str | None = None
    """The least band of `aqi_scale` that is worth a notice, such as `unhealthy`. By default, all bad air."""
    sensors: bool = True
    """Tell when a sensor has failed."""
    airing: bool = False
    """Tell when the advice on a room's windows changes."""
    quiet_hours: _Hours | None = None
    """Such as `"22:00-07:00"`. Only the worst band is told then, and the rest later, if it still holds."""
    digest: _Time | None = None
    """Such as `"07:00"`: a daily notice with each station's outlook."""
    language: str | None = None
    """By default the top-level one."""
    advice_for: Audience | None = None
    """By default each station's."""

    def __repr__(self) -> str:
        return f"Recipient({len(self.urls)} addresses)"  # never the addresses

    def choices(self, scale: Scale) -> Choices:
        least = band_named(self.band, scale).harm if self.band else 0
        return Choices(self.air, max(least, HARMFUL), self.sensors, self.airing)

    @cached_property
    def _followed(self) -> set[str]:
        return set(map(loose_name, self.stations))

    def follows(self, id: str, name: str) -> bool:
        return not self.stations or not self._followed.isdisjoint(map(loose_name, (id, name)))

    def is_quiet(self, local: datetime) -> bool:
        if not self.quiet_hours:
            return False
        start, end = map(time.fromisoformat, self.quiet_hours.split("-"))
        return start <= local.time() < end if start <= end else not end <= local.time() < start

    def digest_due(self, local: datetime) -> str | None:
        """The day whose digest may be sent now. A later one would be no morning's news."""
        if not self.digest:
            return None
        at = time.fromisoformat(self.digest)
        due = datetime.combine(local.date() - timedelta(local.time() < at), at)
        return due.date().isoformat() if local - due < _DIGEST_KEEPS else None


class NotifyConfig(Recipient, frozen=True, kw_only=True, dict=True):
    recipients: dict[str, Recipient] = {}
    """Further tables with the keys below. What one leaves out, but for `urls`, is as in `[notify]`."""

    def everyone(self) -> dict[str, Recipient]:
        """Those with an address, by the heading of their table."""
        tables = {"notify": self} | {
            f"notify.recipients.{name}": own for name, own in self.recipients.items()
        }
        return {heading: own for heading, own in tables.items() if own.urls}
