import pytest

from edgeagent.config.loading import load_config
from edgeagent.errors import UsageError
from edgeagent.places import Place

CLEAN = "station,latitude,longitude,name,indoor\ngate,50.5,-19.25,Süd Tor,\nlab,50.25,-19.5,,true\n"


@pytest.fixture
def load(tmp_path):
    def load(places=CLEAN, settings=""):
        (tmp_path / "places.csv").write_bytes(places if isinstance(places, bytes) else places.encode())
        (tmp_path / "config.toml").write_text(f'places = "places.csv"\n{settings}')
        return load_config(tmp_path / "config.toml")

    return load


def test_the_file_places_and_names_the_stations(load):
    config = load()
    assert config.settings("gate").place == Place((50.5, -19.25))
    assert config.settings("lab").place == Place((50.25, -19.5), indoor=True)
    assert (config.name("gate"), config.name("lab")) == ("Süd Tor", None)
    assert [config.settings(id).place.mapped for id in ("gate", "lab", "other")] == [True, False, False]


def test_a_table_wins_over_the_file_and_both_over_the_device(load):
    tables = (
        "[stations.gate]\npublic = false\n[stations.lab]\nlatitude = 50.0\nlongitude = -19.0\nindoor = false"
    )
    config = load(settings=tables)
    assert config.settings("gate").place == Place((50.5, -19.25), public=False)
    assert config.settings("lab").place.completed(Place((1, 2), True)) == Place((50, -19), False)
    assert config.settings("other").place.completed(Place((1, 2))) == Place((1, 2))


def test_a_room_is_indoors_and_the_agents_place_is_no_stations(load):
    config = load(settings='latitude = 50.4\nlongitude = -19.3\n[stations.bed]\noutdoor = "gate"')
    assert config.settings("bed").place == Place(indoor=True)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("true", "WAHR"),
        "Our sensors\n\n" + CLEAN.replace(",", "\t") + "\t\t\n",
        CLEAN + CLEAN,
        f"```csv\n{CLEAN}```\n",
        f"~~~\n{CLEAN}~~~\n",
        "| station | latitude | longitude | name | indoor |\n|---|--:|--:|:--|---|\n"
        "| gate | 50.5 | -19.25 | Süd Tor | |\n| lab | 50.25 | -19.5 | | true |\n",
        "Name, Lng (°), Lat (°), Station ID, Indoors, Notes\nSüd Tor, 19.25° W, 50°30'N, gate,, new\n"
        ", \u221219.5, 50°15\u20320\u2033 N, lab , Yes",
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(load, saved):
    assert load(saved).stations == load().stations


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("x,116.4,39.9", "line 4, station 'x': latitude 116.4 and longitude 39.9 look swapped"),
        ("x,-19.3,50.4", "station x: latitude -19.3 and longitude 50.4 look swapped.* km from the others"),
        ("x,19.3W,50.4N", "look swapped"),
        ("x,5040,1930", "are impossible"),
        ("x,nan,19", "'nan' is no latitude"),
        ("x,50.4,", "the longitude is missing"),
        ("x,50,4,-19,3,,true", "more cells than the header"),
        ("x,50.4,-19.3,,attic", "indoor is 'attic'"),
        ('x,50.4,-19.3,"Hall\ny,50.4,-19.3', "never closed"),
        ('x,50.4,-19.3,"Hall,,true', "never closed"),
        ('x,50.4,-19.3,"Hall,true\n', "never closed"),
        ("gate,50.4,-19.3", "an earlier row"),
    ],
)
def test_a_wrong_row_is_named(load, row, said):
    with pytest.raises(UsageError, match=said):
        load(CLEAN + row)


@pytest.mark.parametrize(("saved", "said"), [(b"", "no row names"), (CLEAN.encode("cp1252"), "not UTF-8")])
def test_a_wrong_file_is_refused(load, saved, said):
    with pytest.raises(UsageError, match=said):
        load(saved)


@pytest.mark.parametrize(
    "settings",
    [
        "latitude = -122.3\nlongitude = 47.6",
        "[stations.x]\nlatitude = -122.3\nlongitude = 47.6",
        "latitude = -19.3\nlongitude = 50.4",
    ],
)
def test_swapped_coordinates_in_the_config_are_called_so(load, settings):
    with pytest.raises(UsageError, match="look swapped"):
        load(settings=settings)
