"""A clock that is wrong at the start, and is then set."""

import json

import pytest

from edgeagent.readings import format_time
from tests.cli.commands import edgeagent
from tests.daemon.test_live import FORECASTS, HEALTH, TOPIC, YEAR, Rig
from tests.daemon.test_starting import store_history
from tests.feeds import HOUR, START
from tests.mosquitto import free_port, wait_for
from tests.outlets.web.test_routes import fetch

DAY = 24 * HOUR


def send(rig, *values):
    """Readings, and a malformed message that shows when they have been counted."""
    counts = [health["dropped"].get("malformed", 0) for health in rig.client.json(HEALTH)]
    rig.client.publish_all([*((TOPIC, {"pm25": pm25}) for pm25 in values), (TOPIC, "{")])
    rig.client.wait_json(
        HEALTH, lambda health: health["dropped"].get("malformed", 0) > max(counts, default=0)
    )


def with_kernel(rig, **answers):
    """Have the kernel seem to see each setting of the wall clock, and give these answers."""
    answers = {"boot_time": "int(wall[0])", "is_synchronised": "False"} | answers
    patch = "".join(f"machine_clock.{name} = lambda: {answer}; " for name, answer in answers.items())
    patch = f"from edgeagent.daemon.process import machine_clock; {patch}main()"
    rig.daemon.command[2] = rig.daemon.command[2].replace("main()", patch)


@pytest.mark.parametrize("hours", [0, 50], ids=["new", "with history"])
@pytest.mark.parametrize("error", [-50 * YEAR, -3 * DAY, -3 * HOUR, 5 * HOUR, 9 * YEAR])
def test_readings_under_the_wrong_date_do_not_stay(tmp_path, broker, error, hours):
    rig, now = Rig(tmp_path, broker), START + 4 * HOUR + 600
    store_history(rig.daemon.state, hours, "porch")
    before = rig.counts()
    rig.wall.set(now + error)
    if abs(error) < DAY:
        with_kernel(rig)
    with rig:
        send(rig, 41, 42, 43)
        assert rig.report(now, 12)
        health = rig.client.wait_json(HEALTH, lambda health: "wrong_date" in health["dropped"])
        rig.daemon.stop()
    assert (rig.counts(), health["dropped"]["wrong_date"]) == (before | {START + 4 * HOUR: 1}, 3)


def test_finished_hours_move_with_the_clock_and_the_hour_of_the_shutdown_is_as_it_was(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 3000, 10)
        rig.daemon.stop()
        rig.daemon.start()
        for minutes in range(55, 130, 9):  # no step is so long that the clock seems to be set
            rig.wall.set(START + 60 * minutes)
            rig.client.publish(f"sensors/at{minutes}/air", {"pm25": 1})
            rig.client.publish(TOPIC, {"pm25": minutes})
            rig.client.wait_json(f"edgeagent/at{minutes}/forecast")
        send(rig)
        rig.report(rig.wall.now + 3 * DAY, 12)
        rig.daemon.stop()
        assert rig.counts() == {START: 1, START + 3 * DAY + HOUR: 7, START + 3 * DAY + 2 * HOUR: 1}


@pytest.mark.parametrize(
    ("leap", "synchronised"), [(9 * HOUR, True), (-12 * 60, False)], ids=["waking", "small correction"]
)
def test_hours_that_were_right_stay(tmp_path, broker, leap, synchronised):
    rig = Rig(tmp_path, broker)
    with_kernel(rig, is_synchronised=synchronised)
    with rig:
        for minutes in range(10, 130, 9):
            rig.wall.set(START + 60 * minutes)
            rig.client.publish_all([(TOPIC, {"pm25": minutes}), (f"sensors/at{minutes}/air", {"pm25": 1})])
            rig.client.wait_json(f"edgeagent/at{minutes}/forecast")
        rig.wall.set(rig.wall.now + leap)
        rig.daemon.wait_log("the clock was set")
        rig.daemon.stop()
        assert rig.counts() == {START: 6, START + HOUR: 7, START + 2 * HOUR: 1}


@pytest.mark.parametrize("is_set", [True, False], ids=["set soon", "never set"])
def test_a_backlog_is_not_taken_for_the_air_of_now_after_days_without_power(tmp_path, broker, is_set):
    now = START + 3 * DAY + 1800
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 10)
        rig.daemon.stop()
        rig.client.publish_all([(TOPIC, {"pm25": 200}), (TOPIC, {"pm25": 30, "time": format_time(now - 60)})])
        waits = f"{is_set} and wall[0] < {now}"
        with_kernel(rig, boot_id="'another'", is_about_to_be_set=waits)
        rig.daemon.start(wait=not is_set)
        if is_set:
            rig.daemon.wait_log("waiting for the clock")
            rig.wall.set(now)
        rig.client.wait_json(HEALTH, lambda health: "queued" in health["dropped"])
        rig.daemon.stop()
        assert rig.counts() == {START: 1} | ({START + 3 * DAY: 1} if is_set else {})


def test_deleting_the_running_hour_ends_the_alert_that_it_raised(tmp_path, broker):
    rig = Rig(tmp_path, broker, config="threshold = 300")
    store_history(rig.daemon.state, 60, "porch")
    with rig:
        rig.report(START + 600, 480)
        wait_for(lambda: rig.client.json("edgeagent/porch/outlook")[-1]["level"] == "bad")
        edgeagent("remove", "porch", "-y", "--from", format_time(START), "--state-dir", rig.daemon.state)
        wait_for(lambda: rig.client.json("edgeagent/porch/outlook")[-1]["level"] == "clear")
        wait_for(lambda: rig.client.payloads("edgeagent/porch/alert")[-1] == b"OFF")


def test_deleting_every_hour_withdraws_what_was_said_of_them(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 4)
        edgeagent("remove", "porch", "-y", "--from", format_time(START), "--state-dir", rig.daemon.state)
        for topic in (FORECASTS, "edgeagent/porch/outlook"):
            wait_for(lambda: rig.client.payloads(topic)[-1:] == [b""])  # noqa: B023
        assert rig.report(START + 700, 9)


def test_a_setting_that_was_itself_the_mistake_is_undone(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 10)
        rig.report(START + 9 * YEAR, 30)
        rig.wall.set(START + 700)
        rig.daemon.wait_log("the clock was set", 2)
        send(rig, 12)
        rig.daemon.stop()
        assert rig.counts() == {START: 2}


def test_a_clock_behind_the_history_is_named_and_the_alert_goes_on_until_the_hours_are_deleted(
    tmp_path, broker
):
    address = f"127.0.0.1:{free_port()}"
    rig = Rig(tmp_path, broker, "--http", address)
    store_history(rig.daemon.state, 60, "porch")
    rig.wall.set(START - 20 * HOUR + 600)
    with rig:
        rig.client.publish(TOPIC, {"pm25": 300})
        health = rig.client.wait_json(HEALTH, lambda health: health["warnings"])
        assert (health["state"], health["warnings"][0]["code"]) == ("stale", "clock_behind")
        wait_for(lambda: rig.client.payloads("edgeagent/porch/alert")[-1:] == [b"ON"])
        status, body = fetch(f"http://{address}", "/healthz")
        assert (status, "clock" in json.loads(body)["problem"]) == (503, True)

        span = "--from", format_time(START - 20 * HOUR), "--state-dir", rig.daemon.state
        assert edgeagent("remove", "porch", "-y", *span).stdout == "Removed 20 hours of porch.\n"
        rig.client.publish(TOPIC, {"pm25": 9})
        rig.client.wait_json(FORECASTS, lambda message: message["current"] == 9)
        wait_for(lambda: rig.client.json(HEALTH)[-1]["state"] == "ok")
        rig.daemon.stop()
    assert list(rig.counts()) == [START - hours * HOUR for hours in range(60, 19, -1)]
