"""What a forecaster keeps of the forecasts that it makes while it learns: the last one, and its outlook."""

from collections import deque
from collections.abc import Iterable

from msgspec.structs import replace

from edgeagent.advice.judgement import believed, next_outlook
from edgeagent.advice.outlook import Wishes
from edgeagent.advice.switches import Switches
from edgeagent.forecast.message import Forecast
from edgeagent.forecaster.result import Message
from edgeagent.forecaster.snapshot import Snapshot
from edgeagent.readings import HORIZONS
from edgeagent.station.station import Station

_OUTLOOKS = 168
"""Each outlook depends on the one before it, but hardly on those of over a week ago."""


def with_latest(given: Snapshot, forecasts: Iterable[Forecast], station: Station) -> Snapshot:
    """The snapshot with the last of `forecasts`. Iterating them may be what makes the station learn."""
    recent, whole = deque[Forecast](maxlen=_OUTLOOKS), None
    for forecast in forecasts:
        recent.append(forecast)
        whole = forecast if len(forecast.points) == HORIZONS else whole
    if not recent:
        return given
    outlook, switches = given.outlook, Switches(given.switches)
    wishes, condition = Wishes(given.sensitivity, given.advice_for), station.health().condition
    *earlier, last = recent
    for forecast in (*earlier, believed(last, condition)):
        outlook = next_outlook(forecast, outlook, wishes, switches, condition)
    latest = _filled_up(last, whole, given.latest)
    return replace(given, latest=latest, outlook=outlook, switches=switches.take_memory() or given.switches)


def _filled_up(last: Forecast, whole: Forecast | None, before: Message | None) -> Message | None:
    """The last forecast. A frozen sensor's is filled up with the end of the last whole one."""
    good = before if whole is None else whole.message()
    if last is whole or good is None:
        return good
    latest = last.message()
    if last.status == "sensor_fault":
        return latest
    latest["forecast"] += good["forecast"][-1:] * (HORIZONS - len(last.points))
    latest["extended"] = good["forecast"][-1:] * HORIZONS
    return latest
