"""What a sensor has sent, in words: its latest values, and what was left out."""

from collections import Counter
from collections.abc import Mapping

from edgeagent.readings import QUANTITIES
from edgeagent.words.language import N_, number, tr
from edgeagent.words.wording import POLLUTANT_NAMES, capital, plain

_QUANTITIES = POLLUTANT_NAMES | {
    "pm1": "PM1",
    "so2": "SO₂",
    "co": "CO",
    "co2": "CO₂",
    "temperature": N_("temperature"),
    "humidity": N_("humidity"),
    "pressure": N_("air pressure"),
    "wind_speed": N_("wind speed"),
    "wind_direction": N_("wind direction"),
    "rain": N_("rain"),
}
_LEFT_OUT = {
    N_("error codes such as -1"): ("sentinel",),
    N_("impossible values"): ("out_of_range", "above_range"),
    N_("values that are no numbers"): ("not_a_number",),
    N_("lone wild values"): ("wild",),
    N_("repeated or old messages"): ("duplicate", "retained", "queued", "too_late"),
    N_("readings without a usable time"): ("no_time", "future", "wrong_date", "hour_taken"),
    N_("stuck values"): ("pinned", "frozen", "stuck_humidity"),
    N_("unusable weather forecasts"): ("weather",),
}
_BY_CAUSE = {cause: text for text, causes in _LEFT_OUT.items() for cause in causes}
_UNREADABLE = N_("messages that could not be read")


def values(latest: Mapping[str, float]) -> dict[str, str]:
    """Each quantity's name, and its value with its unit."""
    return {
        capital(tr(_QUANTITIES[name])): f"{plain(round(latest[name], 1))} {unit.replace('degrees', '°')}"
        for name, (unit, *_) in QUANTITIES.items()
        if name in latest
    }


def left_out(dropped: Mapping[str, int]) -> dict[str, str]:
    """Each kind of thing, and how many there were, the commonest first."""
    counts = Counter[str]()
    for cause, count in dropped.items():
        counts[_BY_CAUSE.get("weather" if cause.startswith("weather_") else cause, _UNREADABLE)] += count
    return {
        tr("Left out: {what}", what=tr(what)): number(f"{count:,}") for what, count in counts.most_common()
    }
