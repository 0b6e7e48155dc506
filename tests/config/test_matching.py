"""Names and marks, however they are spelled."""

import pytest

from edgeagent.config.matching import Standing
from edgeagent.config.places_file import read_places
from edgeagent.daemon.devices import Devices
from edgeagent.errors import UsageError
from edgeagent.ids import station_id
from edgeagent.sources.files import FileOptions, read_history
from tests.daemon.test_joining import configured
from tests.mosquitto import Client, Daemon


def place(tmp_path, header, cell):
    (tmp_path / "places.csv").write_text(f"station,lat,lon,{header}\nhome,50,8,{cell}\n")
    return read_places(tmp_path / "places.csv")["home"].place()


def imported_place(tmp_path, header, cell):
    (tmp_path / "home.csv").write_text(f"time,pm25,lat,lon,{header}\n2026-03-04T10:00Z,5,50,8,{cell}\n")
    return read_history([tmp_path / "home.csv"], FileOptions()).stations["home"][0].place


@pytest.mark.parametrize("read", [place, imported_place])
@pytest.mark.parametrize(
    ("header", "hides", "shows"),
    [
        ("private", "yes", "no"),
        ("Hidden", "x", ""),
        ("is_public", "FALSE", "TRUE"),
        ("indoor", "1.0", "0.0"),
        ("Indoor (y/n)", "y", "n"),
        ("outdoor", "0", "1"),
        ("show_on_map", "no", "yes"),
        ("location_type", "inside", "outside"),
        ("visibility", "private", "public"),
        ("#hidden_costs,indoor", "yes,yes", "yes,no"),
        ("access", "restricted", "open"),
        ("public,private", "yes,yes", "yes,no"),
    ],
)
def test_marks_under_their_usual_headers(tmp_path, read, header, hides, shows):
    assert (read(tmp_path, header, hides).mapped, read(tmp_path, header, shows).mapped) == (False, True)


@pytest.mark.parametrize(
    ("read", "header", "cell"),
    [
        (place, "private", "partly"),
        (place, "ok_to_share", "no"),
        (imported_place, "private_home", "yes"),
        (place, "privacy", "high"),
        (imported_place, "indoor", "maybe"),
    ],
)
def test_a_mark_that_is_not_understood_is_refused(tmp_path, read, header, cell):
    with pytest.raises(UsageError, match=header):
        read(tmp_path, header, cell)


@pytest.mark.parametrize(
    ("header", "cell", "mapped"),
    [("visibility", "private", False), ("notes", "by the oak", True), ("#paid", "no", True)],
)
def test_other_columns_of_a_places_file(tmp_path, header, cell, mapped):
    assert place(tmp_path, header, cell).mapped == mapped


def test_a_namesake_takes_the_marks_but_not_the_place_of_a_station_that_is_heard(tmp_path):
    config = configured(
        tmp_path, "stations.porch = {latitude = 50, longitude = 8, indoor = true, threshold = 9}"
    )
    devices = Devices(config, {("", "porch"): "porch", ("", "Porch"): "Porch"})
    settings = devices.settings("Porch")
    assert (settings.place.position, settings.place.indoor, settings.threshold) == (None, True, 35)


def test_endless_spellings_of_one_name_do_not_grow_the_config(tmp_path):
    config = configured(tmp_path, 'stations."Home 7".ignore = true')
    devices = Devices(config, {})
    for name in (f"home{'_' * count}7" for count in range(50)):
        devices.meet(station_id(name), name, Standing.HEARD)
        assert (devices.ignored(station_id(name)), len(config.stations)) == (True, 1)


def test_a_room_finds_its_outdoor_station_from_their_first_readings(tmp_path, broker):
    config = '[stations."Living Room"]\noutdoor = "Front Porch"\nthreshold = 20'
    with Daemon(tmp_path, broker, config=config), Client(broker) as client:
        client.publish_all((f"sensors/{id}/air", {"pm25": 4}) for id in ("living_room", "front_porch"))
        airing = client.wait_json("edgeagent/living_room/ventilation", lambda one: one["advice"] == "open")
        assert airing["outdoor"] == "front_porch"
        assert client.wait_json("edgeagent/living_room/forecast")["risk"]["threshold"] == 20


@pytest.mark.parametrize(
    ("header", "cell", "mapped"),
    [
        ("visibility", "9.5", True),
        ("public_holiday", "1", True),
        ("confidence", "1.0", True),
        ("location_type", "0", True),
        ("location_type", "1", False),
    ],
)
def test_other_columns_of_a_history(tmp_path, header, cell, mapped):
    assert imported_place(tmp_path, header, cell).mapped == mapped


def test_a_namesake_on_another_network_takes_no_mark(tmp_path):
    tables = 'bed = {indoor = true, devices = ["air@zigbee2mqtt"]}\ngarden.devices = ["air@plain"]'
    assert not configured(tmp_path, f"[stations]\n{tables}").settings("garden").place.hidden


@pytest.mark.parametrize("imported", ["living-room", station_id("Living Room")])
def test_a_table_reaches_the_live_device_after_an_import(tmp_path, imported):
    config = configured(tmp_path, 'stations."Living Room".scale = 0.5')
    devices = Devices(config, {}, stored=[imported])
    assert devices.settings(imported).scale == 0.5
    devices.meet("living_room", "living_room", Standing.HEARD)
    assert devices.settings("living_room").scale == 0.5


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ('devices = ["home_7@zigbee2mqtt"]', "Home 7,50,19,false"),
        ('formerly = "home_7"', "flat,50,19,true\nhome_7,50,19,false"),
        ('formerly = "home_7"\n[stations."Home 7"]\npublic = false', "flat,50,19,true"),
    ],
)
def test_a_mark_under_any_name_of_a_station_hides_it(tmp_path, table, rows):
    (tmp_path / "places.csv").write_text(f"station,lat,lon,public\n{rows}\n")
    config = configured(tmp_path, f'places = "places.csv"\n[stations.flat]\n{table}')
    assert config.settings("flat").place.public is False


@pytest.mark.parametrize("standing", [Standing.NO_PM25, Standing.FED])
def test_the_exact_spelling_wins_whenever_it_arrives(tmp_path, standing):
    config = configured(tmp_path, 'stations.lounge = {devices = ["living_room"], outdoor = "porch"}')
    devices = Devices(config, {})
    for name in ("Living Room", "Porch"):
        devices.meet(station_id(name), name, standing)
    assert devices.routes == {station_id("Living Room"): "lounge"}
    assert config.links.outdoors == {"lounge": "Porch" if standing == Standing.FED else "porch"}
    for name in ("living_room", "porch"):
        devices.meet(name, name, Standing.HEARD)
    assert (devices.routes, config.links.outdoors) == ({"living_room": "lounge"}, {"lounge": "porch"})


def test_a_table_that_stands_in_for_a_namesake_never_links_it_to_itself(tmp_path):
    config = configured(tmp_path, 'stations.Porch.reference = "porch"')
    devices = Devices(config, {("", "porch"): "porch"})
    assert (devices.settings("porch").reference, config.links.references) == (None, {})
    devices.claim("", "Porch")
    assert config.links.references == {"Porch": "porch"}


def test_an_empty_link_is_none(tmp_path):
    config = configured(tmp_path, 'stations.den = {outdoor = "", reference = ""}')
    assert Devices(config, {("", "den"): "den"}).settings("den").reference is None
    assert config.links.outdoors == {}
