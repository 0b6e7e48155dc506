import json

import pytest

from edgeagent.places import Place
from edgeagent.sources.files import FileOptions, read_history
from edgeagent.sources.sensors.decoder import Decoder
from edgeagent.words import problems

HERE = Place((50.06, -19.9))
UPLINK = {"decoded_payload": {"pm25": 9}, "rx_metadata": [{"location": {"latitude": 1, "longitude": 2}}]}


def decoded(topic, message):
    [reading] = Decoder().decode(topic, json.dumps(message).encode()).readings
    assert reading.values == {"pm25": 9}
    return reading


@pytest.mark.parametrize(
    ("topic", "message", "place"),
    [
        ("sensors/a/air", {"pm25": 9, "latitude": 50.06, "longitude": -19.9}, HERE),
        ("sensors/a/air", {"pm25": 9, "gps": {"Lat": "50.06", "Lng": "-19.9"}}, HERE),
        ("sensors/a/air", {"pm25": 9, "lat": 0, "lon": 0}, None),
        ("sensors/a/air", {"pm25": 9, "lat": None, "lon": [3], "location": "hall"}, None),
        ("purpleair/a", {"pm2_5_atm": 9, "lat": 5, "lon": 6, "place": "inside"}, Place((5, 6), indoor=True)),
        ("v3/app/devices/a/up", {"uplink_message": UPLINK}, None),
        (
            "v3/app/devices/a/up",
            {"uplink_message": UPLINK | {"locations": {"user": {"latitude": 50.06, "longitude": -19.9}}}},
            HERE,
        ),
    ],
)
def test_a_message_places_its_station(topic, message, place):
    assert decoded(topic, message).place == place


@pytest.mark.parametrize(("longitude", "said"), [(39.9, "look swapped"), (139.9, "are impossible")])
def test_an_impossible_place_in_a_message_is_a_warning_and_costs_no_reading(longitude, said):
    reading = decoded("sensors/a/air", {"pm25": 9, "lat": 116.40739, "lon": longitude})
    assert reading.place is None
    assert f"latitude 116.40739 and longitude {longitude} {said}" in problems.line(reading.fault)


def test_a_file_places_each_station_by_its_latest_row(tmp_path):
    path = tmp_path / "town.csv"
    path.write_text(
        "time;station;Lat;Lon;pm25;indoor\n"
        "2026-01-01T02:00Z;a;;;9;\n2026-01-01T01:00Z;a;50,06;-19,9;8;\n2026-01-01T00:00Z;a;3;4;7;\n"
        "2026-01-01T00:00Z;b;116,4;39,9;7;\n2026-01-01T00:00Z;c;1;2;7;TRUE\n"
    )
    history = read_history([path], FileOptions())
    assert [own[0].place for own in history.stations.values()] == [HERE, None, Place((1, 2), indoor=True)]
    assert any("look swapped" in str(note) for note in history.notes)
