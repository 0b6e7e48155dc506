"""State files as released versions wrote them. Every later version must open each, so never remake one.

Format 1: a replay of 30 hours for `porch`, three readings an hour, whose PM2.5 is 10 plus the hour's number
and humidity 50. It was stopped two readings into hour 30, and one humidity of 200 was dropped on the way. The
checkpoint was deleted to keep the file small.
"""

import shutil
from pathlib import Path

from edgeagent.store.reader import Reader
from tests import feeds
from tests.feeds import HOUR, START
from tests.mosquitto import Client, Daemon

FORMAT_1 = Path(__file__).with_name("format-1.db")


def test_format_1_is_read(tmp_path):
    shutil.copy(FORMAT_1, tmp_path / "state.db")
    with Reader(tmp_path) as store:
        assert [step.means() for step in store.steps("porch")] == [
            {"pm25": 10 + hour, "humidity": 50} for hour in range(31)
        ]
        assert (store.fact("clock"), store.settings("porch").threshold) == ("replay", 25)
        assert store.devices() == {("", "porch"): "porch"}
        assert store.report("porch").last_values == {"pm25": 40, "humidity": 50}


def test_the_daemon_carries_on_from_format_1(tmp_path, broker):
    daemon = Daemon(tmp_path, broker, "--clock", "replay")
    daemon.state.mkdir()
    shutil.copy(FORMAT_1, daemon.state / "state.db")
    hour = START + 30 * HOUR
    rows = [
        (hour + 1200, {"pm25": 40, "humidity": 50}),
        (hour + 2400, {"pm25": 46}),
        (hour + HOUR, {"pm25": 1}),
    ]
    with Client(broker) as client, daemon:
        client.publish_all(feeds.plain(rows))
        forecast = client.wait_json("edgeagent/porch/forecast", lambda m: feeds.seconds(m["origin"]) == hour)
        assert (forecast["current"], feeds.sane(forecast)) == (42, True)
        client.wait_json(
            "edgeagent/porch/health", lambda m: m["dropped"] == {"out_of_range": 1, "duplicate": 1}
        )
        daemon.stop()
    assert "damaged" not in daemon.log
