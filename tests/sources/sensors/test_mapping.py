import json
import re
from pathlib import Path

import pytest

from edgeagent.sources.sensors.decoder import Decoder
from edgeagent.sources.sensors.mapping import Mapping
from tests.sources.sensors.messages import read, send
from tests.sources.sensors.test_payloads import decode


@pytest.mark.parametrize(
    ("path", "payload"),
    [
        (None, "7"),
        ("a.b[1].c", {"a": {"b": [0, {"c": 7}]}}),
        ("$.a.0", {"a": ["7"]}),
        ("[0].v", [{"v": 7}]),
        ("SDS.PM2.5", {"SDS": {"PM2": 1, "PM2.5": 7}}),
        ('SDS["PM [2.5]"]', {"SDS": {"PM [2.5]": 7}}),
    ],
)
def test_paths(path, payload):
    decoder = Decoder([Mapping(topic="x", path=path, quantity="pm25", station="shed")])
    assert read("x", payload, decoder) == [("shed", {"pm25": 7})]


def test_mappings_of_one_topic_make_one_reading_and_win_over_its_profile():
    common = {"topic": "tele/+/SENSOR", "station": "lab-{1}", "time_path": "at.s", "on_change": True}
    decoder = Decoder(
        [
            Mapping(path="P.CF", quantity="pm25", **common),
            Mapping(path="t", quantity="temperature", unit="°F", scale=0.1, **common),
        ]
    )
    payload = {"P": {"CF": 9, "PM2.5": 7, "PM10": 8}, "t": 500, "at": {"s": 1772620200}}
    [reading] = send(decoder, "tele/a/SENSOR", payload).readings
    assert (reading.station, reading.time, reading.on_change) == ("lab-a", 1772620200, True)
    assert reading.values == {"pm25": 9, "temperature": 10}


def test_a_mapped_topic_without_a_value_says_why():
    decoder = Decoder([Mapping(topic="dust/#", path="a.b", quantity="pm25")])
    assert "a.b" in send(decoder, "dust/shed", {"a": 1}).reason
    [dropped] = send(decoder, "dust/shed", {"a": {"b": -1}}).readings
    assert dropped.dropped == ("sentinel",)
    assert send(decoder, "dust/shed", "offline").offline == [(dropped.network, "shed")]


def test_no_mapping_reads_the_agents_own_output():
    decoder = Decoder([Mapping(topic="#", path="current", quantity="pm25")])
    assert read("edgeagent/a/forecast", {"current": 7}, decoder) == []


@pytest.mark.parametrize(
    ("wrong", "hint"),
    [
        ({"topic": "a/#/b"}, "must come last"),
        ({"topic": "a+"}, "fill a level"),
        ({"quantity": "pm2.5"}, "pm25"),
        ({"unit": "ppm"}, "mg/m³"),
        ({"path": "a..b"}, "JSON path"),
        ({"time_path": ""}, "time_path"),
        ({"scale": 0}, "above 0"),
        ({"station": " "}, "give a name"),
        ({"station": "{2}"}, "wildcard"),
    ],
)
def test_a_wrong_mapping_names_the_fix(wrong, hint):
    with pytest.raises(ValueError, match=hint):
        Mapping(**{"topic": "a/+", "quantity": "pm25"} | wrong)


def test_the_manuals_mapping_through_the_decode_command(tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "sensors.md").read_text(encoding="utf-8")
    config = tmp_path / "config.toml"
    config.write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1], encoding="utf-8")
    line = json.dumps({"topic": "lab/shed/raw", "payload": '{"dust": [{"fine": 146}], "t": 50}'})
    [printed] = decode(line, "--config", str(config))
    assert printed["readings"] == [
        {"station": "shed", "time": None, "values": {"pm25": 14.6, "temperature": 10}}
    ]


def test_a_mapping_is_read_under_the_usual_prefix_and_an_agents_output_is_not():
    decoder = Decoder([Mapping(topic="edgeagent/+/dust", quantity="pm25", station="{1}")])
    assert [(one.station, one.values) for one in decoder.decode("edgeagent/shed/dust", b"7").readings] == [
        ("shed", {"pm25": 7})
    ]
    assert decoder.decode("edgeagent/shed/outlook", b'{"pm25": 7}').cause == "not_a_reading"
