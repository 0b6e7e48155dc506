import msgspec

from edgeagent.outlets.mqtt import payloads
from edgeagent.remarks import remark
from edgeagent.station.network.standing import Fault
from edgeagent.station.series.health import Health, Notice
from edgeagent.station.series.monitor import Monitor
from edgeagent.words import problems

SINCE = "2026-03-04T10:00:00Z"


def stored(value, kind):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(value), type=kind)


def test_a_problem_is_stored_as_its_code_and_reads_the_same_afterwards():
    below = Notice("disagrees", remark("below", percent=10, day="2026-03-01"), SINCE)
    health = Health("ok", None, {}).warned(below)
    text = "the sensor has read about 10% of its neighbours since 1 March: check its fan and its inlet"
    assert b"neighbours" not in msgspec.msgpack.encode(health)
    assert payloads.health(stored(health, Health)) == {
        "state": "ok",
        "reason": text,
        "dropped": {},
        "since": SINCE,
        "warnings": [{"code": "disagrees", "text": text, "since": SINCE}],
    }


def test_the_sentences_that_an_earlier_release_stored_are_shown_as_they_are():
    text = "the sensor has read {so} much: clean it"
    warnings = [{"code": "disagrees", "text": text, "since": SINCE}]
    old = {"state": "ok", "reason": text, "dropped": {}, "since": SINCE, "warnings": warnings}
    assert payloads.health(stored(old, Health)) == old
    assert problems.troubles(stored(old, Health)) == [("The sensor has read {so} much: clean it.", "", SINCE)]
    assert stored({"since": 20_000, "text": text}, Fault).problem == text


def test_a_devices_complaint_that_an_earlier_release_stored_is_shown_as_it_is():
    text = "The sensor's battery is flat, so it sends 1000 in place of PM2.5: charge it."
    for fault in (text, remark("flat_battery")):
        refusal = {"cause": "sentinel", "first": 1.0, "last": 1.0, "fault": fault}
        monitor = stored({"complaint": fault, "refusal": refusal}, Monitor)
        assert [problems.line(notice.problem) for notice in monitor.warnings(2.0)] == [text, text]


def test_a_devices_name_cannot_divide_the_sentence():
    apart = remark("devices_apart", lower="a: {b}", low=20, higher="c", high=200)
    [trouble] = problems.troubles(Health("ok", None, {}).warned(Notice("disagrees", apart)))
    assert trouble.what == "Its devices disagree, since a: {b} reads about 20 and c reads about 200 µg/m³."
    assert trouble.remedy == "Check both, and keep the right one."
