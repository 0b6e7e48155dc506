"""The corpus of firmware messages, through the `decode` command."""

import json
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from paho.mqtt.client import topic_matches_sub

from edgeagent.cli import main
from edgeagent.sources.sensors.decoder import DEFAULT_TOPICS

CORPUS = Path(__file__).with_name("payloads.jsonl").read_text(encoding="utf-8")
CASES = [json.loads(line) for line in CORPUS.splitlines()]
PM25_LEFT_OUT = ("z2m-null", "airgradient-sentinels", "generic-bare-nan")


def decode(lines, *options):
    result = CliRunner().invoke(main, ["decode", *options], input=lines, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def check(case, printed):
    expected = [] if case["expect"].get("ignore") else case.get("batch", [case["expect"]])
    assert len(printed["readings"]) == len(expected), (case["id"], printed)
    assert bool(printed["reason"]) == (not expected or case["id"] in PM25_LEFT_OUT)
    for got, wanted in zip(printed["readings"], expected, strict=True):
        assert got["station"] == wanted["station"]
        assert got["values"] == pytest.approx(wanted["values"], abs=0.1)
        if wanted["time"] is None:
            assert got["time"] is None
        else:
            error = datetime.fromisoformat(got["time"]) - datetime.fromisoformat(wanted["time"])
            assert abs(error.total_seconds()) < 0.001


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_each_message_alone(case):
    check(case, *decode(json.dumps(case)))


def test_all_messages_in_one_stream():
    for case, printed in zip(CASES, decode(CORPUS), strict=True):
        check(case, printed)


def test_exactly_one_default_subscription_covers_each_firmware():
    for case in CASES:
        if case["firmware"] != "generic" and "values" in case["expect"]:
            assert sum(topic_matches_sub(topic, case["topic"]) for topic in DEFAULT_TOPICS) == 1, case["id"]


def test_every_line_gets_an_answer_whatever_it_holds():
    lines = [
        b"not json",
        b"[1]",
        b'{"topic": 5, "payload": "1"}',
        b'{"topic": "\\ud800", "payload": "1"}',
        b"[" * 100_000,
        b'{"topic": "pm25", "payload": "\xff\xfe"}',
        b'{"topic": "pm25", "payload": null}',
        b'{"topic": "sensors/a/air", "payload": {"pm25": 3}}',
    ]
    *bad, good = decode(b"\n".join(lines))
    assert [bool(printed["reason"]) for printed in bad] == [True] * 7
    assert good["readings"] == [{"station": "a", "time": None, "values": {"pm25": 3}}]
