import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pytest

from edgeagent.advice.windows import Window
from edgeagent.config.loading import load_config
from edgeagent.errors import UsageError
from edgeagent.readings import format_time
from tests.homes import forecast
from tests.zones import local_zone


def seconds(time):
    return int(datetime.fromisoformat(f"2026-{time}Z").timestamp())


@pytest.mark.parametrize(
    ("start", "end", "days", "now", "expected"),
    [
        ("07:30", "08:30", ["weekdays"], "03-07T12:00", ("03-09T06:00", "03-09T08:00")),
        ("07:30", "08:30", ["Mon"], "03-09T07:00", ("03-09T06:00", "03-09T08:00")),
        ("07:30", "08:30", ["monday"], "03-09T08:00", ("03-16T06:00", "03-16T08:00")),
        ("22:00", "06:00", ["fri"], "03-07T02:00", ("03-06T21:00", "03-07T05:00")),
        ("22:00", "06:00", ["sat"], "03-07T02:00", ("03-07T21:00", "03-08T05:00")),
        ("00:00", "24:00", ["sun"], "03-28T12:00", ("03-28T23:00", "03-29T22:00")),
        ("22:00", "06:00", ["sat"], "03-28T12:00", ("03-28T21:00", "03-29T04:00")),
        ("22:00", "06:00", ["sat"], "10-24T12:00", ("10-24T20:00", "10-25T05:00")),
        ("02:00", "03:00", ["sun"], "03-28T12:00", ("04-05T00:00", "04-05T01:00")),
        ("02:15", "02:45", ["sun"], "10-24T12:00", ("10-25T00:00", "10-25T02:00")),
    ],
)
def test_the_next_turn_in_berlin(start, end, days, now, expected):
    with local_zone("Europe/Berlin"):
        turn = Window(start=start, end=end, days=tuple(days)).next_turn(seconds(now))
    assert turn == tuple(map(seconds, expected))


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("America/New_York", "03-08"),
        ("America/New_York", "11-01"),
        ("America/Santiago", "04-05"),
        ("America/Santiago", "09-06"),
        ("Asia/Kathmandu", "06-01"),
    ],
)
def test_a_turn_is_the_steps_in_which_the_wall_clock_is_inside_the_window(zone, day):
    rng, noon = random.Random(3), seconds(f"{day}T12:00")
    quarters = range(noon - 3 * 86400, noon + 9 * 86400, 900)
    walls = {at: datetime.fromtimestamp(at, ZoneInfo(zone)).replace(tzinfo=None) for at in quarters}
    with local_zone(zone):
        for _ in range(150):
            first, length = rng.randrange(-12, 16) % 96, rng.choice([1, 2, 4, 6, 32, 90])
            turns = {}
            for at, wall in walls.items():
                since = wall - timedelta(minutes=15 * first)
                if since.hour * 4 + since.minute // 15 < length:
                    turns.setdefault(since.date(), []).append(at // 3600 * 3600)
            now = noon + 3600 * rng.randrange(-30, 6)
            expected = next((own[0], own[-1] + 3600) for own in turns.values() if own[-1] >= now)
            start, end = (f"{q % 96 // 4}:{q % 4 * 15:02}" for q in (first, first + length))
            assert Window(start=start, end=end).next_turn(now) == expected, (start, end, format_time(now))


def test_its_figures_are_of_the_hours_left_and_need_the_forecast_to_reach_its_end():
    def figures(now, hours):
        ahead = msgspec.structs.replace(
            forecast(medians=range(hours)), origin=seconds(now) - 3600, hourly_risk=np.arange(hours) / 100
        )
        found = Window(start="06:00", end="09:00").forecast(ahead)
        return found.pm25, found.risk

    with local_zone("UTC"):
        assert figures("03-07T00:00", 9) == (7.0, 0.08)
        assert figures("03-07T00:00", 8) == figures("03-07T07:00", 0) == (None, None)
        assert figures("03-07T07:00", 24) == (0.5, 0.01)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[windows.run]\nfrom = "7.30"\nto = "08:00"', 'windows.run.from: .* such as "07:30"'),
        ('[windows.run]\nfrom = "07:30"', "windows.run: .*`to`"),
        ('[windows.run]\nfrom = "07:30"\nto = "7:30"', "the same time"),
        ('[windows.run]\nfrom = "07:30"\nto = "08:00"\ndays = ["lundi"]', "expected days such as"),
        ('[windows.run]\nfrom = "07:30"\nto = "08:00"\nday = ["mon"]', "did you mean days"),
        ("".join(f'[windows.w{n}]\nfrom = "07:30"\nto = "08:00"\n' for n in range(13)), "12 at most"),
        ('timezone = "Berlin"', "timezone: .* such as Europe/Berlin"),
        ('timezone = "Europe"', "timezone: .* such as Europe/Berlin"),
        ('sensitivity = "loud"', 'one of "high", "low", "normal"'),
    ],
)
def test_a_mistake_in_the_config_is_named(tmp_path, text, complaint):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(UsageError, match=complaint):
        load_config(tmp_path / "config.toml")
