"""What users stored with a release opens, whole."""

import csv
import json
import os

import pytest

from tests.feeds import WallClock, sane
from tests.mosquitto import Client, program
from tests.released.folders import CONFIG, HOURS, RELEASES, STATIONS, recorded, unpack
from tests.released.product import HOUR, START, Product, iso, reading

TODAY = Product()
each_release = pytest.mark.parametrize("release", RELEASES)


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def history(state, station, through=()):
    return rows(TODAY.command("history", station, "--state-dir", state, through=through))


def released_history(release, name, station):
    return rows(recorded(release, f"{name}-{station}.csv"))


def released_status(release, name):
    return json.loads(recorded(release, f"{name}-status.json"))


def cut_to(released, today):
    """Today's value without the keys and columns that have been added since."""
    if isinstance(released, dict) and isinstance(today, dict):
        return {key: cut_to(released[key], today[key]) for key in released if key in today}
    if isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        return list(map(cut_to, released, today))
    return today


def make_read_only(folder):
    """Returns what to start a command through, so that root is bound by it too."""
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o555 if path.is_dir() else 0o444)
    return () if os.geteuid() else (program("setpriv"), "--bounding-set=-dac_override", "--inh-caps=-all")


@pytest.mark.parametrize("read_only", [False, True], ids=["writable", "read-only"])
@pytest.mark.parametrize("name", HOURS)
@each_release
def test_the_commands_print_what_the_release_did_and_migrate_nothing(tmp_path, release, name, read_only):
    state = unpack(release, name, tmp_path / "state")
    before = (state / "state.db").read_bytes()
    through = make_read_only(state) if read_only else ()
    for station in STATIONS:
        released = released_history(release, name, station)
        assert cut_to(released, history(state, station, through)) == released
    released = released_status(release, name)
    status = json.loads(TODAY.command("status", "--json", "--state-dir", state, through=through))
    assert cut_to(released, status) == released
    assert (state / "state.db").read_bytes() == before


@each_release
def test_a_model_is_exported_from_a_read_only_folder(tmp_path, release):
    state, out = unpack(release, "stopped", tmp_path / "state"), tmp_path / "garden.onnx"
    through = make_read_only(state)
    TODAY.command("export", "--station", "garden", "--state-dir", state, "--out", out, through=through)
    assert b"trained_until" in out.read_bytes()


@pytest.mark.parametrize(("name", "clock"), [("stopped", "replay"), ("killed", "live")])
@each_release
def test_the_daemon_carries_on(tmp_path, broker, release, name, clock):
    """The open hour gets its one reading again, so its mean shows whether it is corrected exactly once."""
    hour = START + HOURS[name] * HOUR
    again = reading(hour + (600 if clock == "live" else 0)) | {"time": iso(hour + 1800)}
    wall = WallClock(tmp_path, hour + 1800)
    daemon = TODAY.daemon(tmp_path, broker, "--clock", clock, config=CONFIG, launcher=wall.launcher)
    unpack(release, name, daemon.state)
    last = {each["station"]: each["forecast"] for each in released_status(release, name)["stations"]}
    with Client(broker) as client, daemon:
        client.publish_all((f"sensors/{station}/air", again) for station in STATIONS)
        wall.set(hour + HOUR + 60)
        for station in STATIONS:
            client.publish(f"sensors/{station}/air", reading(wall.now))
            closed = client.wait_json(
                f"edgeagent/{station}/forecast", lambda m: m["origin"] == iso(hour) and not m["provisional"]
            )
            assert sane(closed)
            assert bool(closed["weather"]) == bool(last[station].get("weather"))
            assert closed["current"] == pytest.approx(
                float(released_history(release, name, station)[-1]["pm25"]), abs=0.06
            )
        daemon.stop()
    assert "damaged" not in daemon.log
    for station in STATIONS:
        *released, _ = released_history(release, name, station)
        *kept, _, newest = history(daemon.state, station)
        assert cut_to(released, kept) == released
        assert newest["time"] == iso(hour + HOUR)


def test_a_database_without_checkpoint_is_read(tmp_path):
    state = unpack("0.1.0", "bare", tmp_path)
    assert [(float(row["pm25"]), float(row["humidity"])) for row in history(state, "porch")] == [
        (10 + hour, 50) for hour in range(31)
    ]
    status = json.loads(TODAY.command("status", "--json", "--state-dir", state))
    (porch,) = status["stations"]
    assert (status["clock"], porch["station"], porch["forecast"]["risk"]["threshold"]) == (
        "replay",
        "porch",
        25,
    )
    assert porch["last_reading"]["values"] == {"pm25": 40, "humidity": 50}


def test_the_daemon_carries_on_without_checkpoint(tmp_path, broker):
    daemon, hour = TODAY.daemon(tmp_path, broker, "--clock", "replay"), START + 30 * HOUR
    unpack("0.1.0", "bare", daemon.state)
    with Client(broker) as client, daemon:
        client.publish("sensors/porch/air", {"time": iso(hour + 1200), "pm25": 40, "humidity": 50})
        client.publish("sensors/porch/air", {"time": iso(hour + 2400), "pm25": 46})
        client.publish("sensors/porch/air", {"time": iso(hour + HOUR), "pm25": 1})
        forecast = client.wait_json("edgeagent/porch/forecast", lambda m: m["origin"] == iso(hour))
        assert (forecast["current"], sane(forecast)) == (42, True)
        client.wait_json(
            "edgeagent/porch/health", lambda m: m["dropped"] == {"out_of_range": 1, "duplicate": 1}
        )
        daemon.stop()
    assert "damaged" not in daemon.log
