import json

import pytest
from click.testing import CliRunner

from firmware_sim.__main__ import main
from tests.cli.commands import edgeagent
from tests.mosquitto import Client, Daemon, Mosquitto, wait_for


def run(options):
    return CliRunner().invoke(main, ["--speed", "0", *options.split()], catch_exceptions=False)


def test_four_firmwares_each_get_a_forecast_with_only_a_broker(tmp_path, broker):
    firmwares = "--firmware tasmota --firmware esphome --firmware zigbee2mqtt --firmware airgradient"
    with Client(broker) as subscriber, Daemon(tmp_path / "agent", broker):
        assert run(f"--broker {broker.url} --hours 0.01 {firmwares}").exit_code == 0
        for number in range(1, 5):
            forecast = subscriber.wait_json(f"edgeagent/sim-{number}/forecast")
            assert len(forecast["forecast"]) == 24


def test_every_message_reaches_the_broker_before_the_command_ends(broker):
    with Client(broker, "sensors/#") as subscriber:
        result = run(f"--broker {broker.url} --stations 3 --hours 2")
        assert result.stderr == "Published 360 messages.\n"
        wait_for(lambda: len(subscriber.messages) == 360)


def test_replay_sends_a_files_rows_in_time_order(tmp_path):
    file = tmp_path / "yard.csv"
    file.write_text(
        "time,pm25,humidity\n2003-01-01T01:00:00Z,9,\n2003-01-01T00:00:00Z,7,50\n2003-01-01T02:00:00Z,1,\n"
    )
    lines = [json.loads(line) for line in run(f"--print --replay {file} --hours 2").stdout.splitlines()]
    assert {line["topic"] for line in lines} == {"sensors/yard/air"}
    assert [json.loads(line["payload"]) for line in lines] == [
        {"time": "2003-01-01T00:00:00Z", "pm25": 7, "humidity": 50},
        {"time": "2003-01-01T01:00:00Z", "pm25": 9},
    ]


def test_replay_reads_all_that_convert_writes(tmp_path):
    export, file = tmp_path / "export.csv", tmp_path / "clean.csv"
    export.write_text(
        "time,station,pm25,pm25_raw,marks\n"
        "2026-03-04T10:00:00Z,-1st floor,27,40,purpleair\n"
        "2026-03-04T11:00:00Z,-1st floor,20,,\n"
    )
    file.write_text(edgeagent("convert", export).stdout)
    result = run(f"--print --replay {file}")
    assert result.exit_code == 0, result.stderr
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert {line["topic"] for line in lines} == {"sensors/-1st floor/air"}
    assert [json.loads(line["payload"]) for line in lines] == [
        {"time": "2026-03-04T10:00:00Z", "pm25": 40},
        {"time": "2026-03-04T11:00:00Z", "pm25": 20},
    ]


def test_a_fault_goes_to_the_named_station_only():
    lines = run("--print --stations 2 --hours 0.01 --fault sim-2=pinned").stdout.splitlines()
    assert ["999.9" in line for line in lines] == [False, True]


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ("--fault melted", "pinned"),
        ("--fault frozen:soon", "write it like"),
        ("--fault shed=frozen", "no station"),
        ("--fault dead-channel", "purpleair"),
        ("--firmware esphome --stamped", "no option"),
        (f"--replay {__file__}", "time and pm25"),
        ("--broker nonsense", "mqtt://"),
    ],
)
def test_a_mistake_names_the_fix(options, hint):
    result = run(f"--hours 0.01 {options}")
    assert result.exit_code == 2
    assert hint in result.stderr


def test_a_broker_that_refuses_or_is_gone_is_reported(tmp_path):
    with Mosquitto(tmp_path, anonymous=False) as broker:
        refused = run(f"--broker {broker.url} --hours 1")
    gone = run(f"--broker {broker.url} --hours 1")
    assert (refused.exit_code, gone.exit_code) == (1, 1)
    assert "Not authorized" in refused.stderr
    assert "refused" in gone.stderr
