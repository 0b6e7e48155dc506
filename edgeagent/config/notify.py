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
    """The addresses to send notices to, in Apprise's format. Each address gets every notice."""
    stations: tuple[str, ...] = ()
    """The names or ids of the stations to send notices about. By default these are all stations, including
    private ones."""
    air: bool = True
    """Send a notice when bad air is likely, when it begins, when it gets worse and when it is over."""
    band: str | None = None
    """The lowest band of `aqi_scale` that causes a notice, such as `unhealthy`. By default all bad air
    does."""
    sensors: bool = True
    """Send a notice when a sensor has failed."""
    airing: bool = False
    """Send a notice when the advice on airing a room changes."""
    quiet_hours: _Hours | None = None
    """A period such as `"22:00-07:00"` in which only the worst band of the index causes a notice. Other
    notices are sent afterwards, if they are still true."""
    digest: _Time | None = None
    """A time such as `"07:00"` for a daily notice with the outlook of each station."""
    language: str | None = None
    """The language of the notices. By default it is the top-level `language`."""
    advice_for: Audience | None = None
    """Who the health advice is written for. By default each station's own setting applies."""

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
        """The day whose digest may be sent now. One that is too late is left out."""
        if not self.digest:
            return None
        at = time.fromisoformat(self.digest)
        due = datetime.combine(local.date() - timedelta(local.time() < at), at)
        return due.date().isoformat() if local - due < _DIGEST_KEEPS else None


class NotifyConfig(Recipient, frozen=True, kw_only=True, dict=True):
    recipients: dict[str, Recipient] = {}
    """More recipients, each in a table `[notify.recipients.NAME]` with the keys below. Each needs its own
    `urls`, and takes the keys that it leaves out from `[notify]`."""

    def everyone(self) -> dict[str, Recipient]:
        """Those with an address, by the heading of their table."""
        tables = {"notify": self} | {
            f"notify.recipients.{name}": own for name, own in self.recipients.items()
        }
        return {heading: own for heading, own in tables.items() if own.urls}
