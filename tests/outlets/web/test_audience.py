"""Who sees what, asked of the real daemon."""

import json
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from edgeagent.config.schema import WebConfig
from edgeagent.outlets.web.audience import audience_of, only_for_ingress
from edgeagent.outlets.web.server import serve
from edgeagent.places import Place
from tests.cli.commands import edgeagent
from tests.daemon.test_live import FORECASTS, Rig
from tests.daemon.test_starting import store_history
from tests.feeds import HOUR, START
from tests.mosquitto import PATIENCE, Client, Daemon, Mosquitto, free_port, wait_for
from tests.outlets.web.stub_source import StubSource

TOWN = """
stations.porch = {latitude = 50.0, longitude = 8.0}
stations.zzindoor = {latitude = 50.01, longitude = 8.0, indoor = true}
stations.zzprivate = {latitude = 50.02, longitude = 8.0, public = false}
"""
HIDDEN = ("zzindoor", "zzprivate", "zzunplaced", "zzself")
ROUTES = (
    *("/", "/?search=z", "/?show=attention", "/map", "/api/stations", "/api/stations.geojson", "/metrics"),
    *("/healthz", "/stations/porch", "/api/stations/porch", "/stations/zz", "/api/stations/zz-priv"),
)
VISITOR = {"Host": "air.example.org"}


def ask(address, path, headers=None, method="GET", body=None):
    with closing(HTTPConnection(address, timeout=PATIENCE)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def seen(address, headers=None):
    text = "".join(ask(address, route, headers)[1] for route in ROUTES)
    return [id for id in ("porch", *HIDDEN) if id in text]


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("town"), f"127.0.0.1:{free_port()}"
    with Mosquitto(folder) as broker, Rig(folder, broker, "--http", address, config=TOWN) as rig:
        for hour in range(2):
            rig.wall.set(START + hour * HOUR + 600)
            rig.client.publish_all((f"sensors/{id}/air", {"pm25": 9}) for id in HIDDEN[:3])
            rig.client.publish("sensors/zzself/air", {"pm25": 9, "lat": 50.03, "lon": 8.0})
            rig.report(START + hour * HOUR + 600, 10 + hour)
        rig.client.wait_json(FORECASTS, lambda message: message["neighbours"] == ["zzprivate", "zzself"])
        yield address


def test_who_sees_what(town):
    assert seen(town) == ["porch", "zzindoor", "zzunplaced", "zzself"]
    for headers in (
        VISITOR,
        {"X-Forwarded-For": "10.0.0.2"},
        {"Forwarded": "for=x"},
        {"X-Ingress-Path": "/"} | VISITOR,
    ):
        assert seen(town, headers) == ["porch"]
    for id in HIDDEN:
        for route in (
            "/stations/{}",
            "/stations/{}/history.csv",
            "/api/stations/{}",
            "/api/stations/{}/history",
        ):
            assert ask(town, route.format(id), VISITOR)[:2] == ask(town, route.format("nothing"), VISITOR)[:2]
            assert ask(town, route.format(id))[0] == (404 if id == "zzprivate" else 200)


@pytest.mark.parametrize(
    ("peer", "headers", "audience"),
    [
        ("192.168.1.7", {"HOST": "192.168.1.5:8321"}, "local"),
        ("fe80::1", {"HOST": "[fd00::5]:8321"}, "local"),
        ("100.64.0.3", {"HOST": "raspberrypi"}, "local"),
        ("10.0.0.2", {"HOST": "Pi.Local.:8321"}, "local"),
        ("10.0.0.2", {"HOST": "pi.fritz.box", "ORIGIN": "http://homeassistant.local:8123"}, "local"),
        ("10.0.0.2", {"ORIGIN": "https://listed.example"}, "local"),
        ("10.0.0.2", {"ORIGIN": "https://any.example"}, "visitor"),
        ("10.0.0.2", {"ORIGIN": "null"}, "visitor"),
        ("8.8.8.8", {"HOST": "localhost"}, "visitor"),
        ("::ffff:8.8.8.8", {"HOST": "localhost"}, "visitor"),
        ("10.0.0.2", {"HOST": "8.8.8.8:8321"}, "visitor"),
        ("10.0.0.2", {"HOST": "local.example.org"}, "visitor"),
        ("10.0.0.2", {"HOST": "["}, "visitor"),
        ("10.0.0.2", {"X_REAL_IP": "10.0.0.3"}, "visitor"),
        ("10.0.0.2", {"X_FORWARDED_PROTO": "https"}, "visitor"),
    ],
)
def test_who_is_local(peer, headers, audience):
    environ = {"REMOTE_ADDR": peer} | {f"HTTP_{name}": value for name, value in headers.items()}
    assert audience_of(environ, WebConfig(cors=("*", "https://listed.example"))) == audience


@pytest.mark.parametrize(
    ("peer", "headers", "audience"),
    [
        ("172.30.32.2", {"X_INGRESS_PATH": "/api/hassio_ingress/x", "HOST": "air.example.org"}, "keyholder"),
        ("127.0.0.1", {"X_INGRESS_PATH": "/api/hassio_ingress/x"}, "visitor"),
        ("127.0.0.1", {}, "local"),
    ],
)
def test_ingress_is_known_by_its_address_and_never_by_a_header(peer, headers, audience):
    environ = {"REMOTE_ADDR": peer} | {f"HTTP_{name}": value for name, value in headers.items()}
    guarded = only_for_ingress(lambda environ, _: audience_of(environ, WebConfig()))
    assert guarded(environ, None) == audience


def test_the_key_shows_all_and_makes_the_others_visitors():
    source = StubSource(places={"porch": Place(public=False)}, problem="no broker at mqtt://10.0.0.9")
    with serve(source, "127.0.0.1", 0, WebConfig(key="open sesame"), ingress_only=True) as url:
        address = urlsplit(url).netloc
        assert ask(address, "/login", method="POST", body="key=guess")[0] == 403
        status, _, headers = ask(address, "/login", method="POST", body="key=open+sesame")
        assert (status, "sesame" in headers["Set-Cookie"]) == (303, False)
        for given, status in [
            ({}, 404),
            ({"Authorization": "Bearer ünknown", "Cookie": "edgeagent_key="}, 404),
            ({"Authorization": "Bearer open sesame"} | VISITOR, 200),
            ({"Cookie": "a=b; " + headers["Set-Cookie"].partition(";")[0]}, 200),
            ({"X-Ingress-Path": "/api/hassio_ingress/x", "X-Forwarded-For": "8.8.8.8"} | VISITOR, 404),
        ]:
            assert ask(address, "/stations/porch", given)[0] == status
            health = ask(address, "/healthz", given)
            assert (health[0], "10.0.0.9" in health[1]) == (503, status == 200)
        assert "No public stations" in ask(address, "/")[1]


@pytest.mark.parametrize("topic", ["edgeagent/{}/forecast", "homeassistant/device/edgeagent_{}/config"])
@pytest.mark.parametrize(("station", "is_named"), [("zzprivate", False), ("porch", True)])
def test_a_refused_topic_is_named_only_to_those_who_see_its_station(tmp_path, topic, station, is_named):
    acl, address, refused = tmp_path / "acl", f"127.0.0.1:{free_port()}", topic.format(station)
    acl.write_text(f"topic deny {refused}\ntopic #\n")
    # A private station's id within the problem's words is no reason to hide them.
    config = f"{TOWN}stations.broker.public = false"
    with (
        Mosquitto(tmp_path, f"acl_file {acl}") as broker,
        Client(broker) as client,
        Daemon(tmp_path, broker, "--http", address, config=config) as daemon,
    ):
        client.publish_all((f"sensors/{id}/air", {"pm25": 9}) for id in ("broker", "porch", "zzprivate"))
        daemon.wait_log(f"refuses our message on {refused}")
        status, health, _ = ask(address, "/healthz")
        assert (status, refused in health, "problem_station" in health) == (503, is_named, False)
        assert seen(address) == ["porch"]
        assert refused not in ask(address, "/healthz", VISITOR)[1]


def test_a_starting_agent_says_so_and_then_lists_its_stations_without_a_broker(tmp_path, broker):
    address = f"127.0.0.1:{free_port()}"
    hold = f"while not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.02)"
    launcher = (
        "import os, time; from edgeagent.cli import main; from edgeagent.daemon.stations import Stations;"
        "load = Stations.load_stored;"
        f"Stations.load_stored = lambda self: (exec({hold!r}), load(self)); main()"
    )
    daemon = Daemon(tmp_path, broker, "--http", address, launcher=("-c", launcher))
    store_history(daemon.state, 5, "porch")
    broker.stop()
    try:
        daemon.start(wait=False)
        daemon.wait_log("status page at")
        assert {ask(address, route)[0] for route in ("/", "/stations/porch", "/api/stations/porch")} == {503}
        (tmp_path / "go").touch()
        wait_for(lambda: ask(address, "/api/stations")[0] == 200)
        assert "porch" in ask(address, "/api/stations")[1]
    finally:
        daemon.kill()


@pytest.mark.parametrize(
    ("config", "row", "topic", "id"),
    [
        ("", "Home 7", "sensors/home_7/air", "home_7"),
        ("", "home7", "sensors/Home-7/air", "Home-7"),
        ("stations.home_7.threshold = 20", "Home 7", "sensors/home_7/air", "home_7"),
        ('stations.garden.formerly = "home_7"', "Home 7", "sensors/home_7/air", "garden"),
        ('stations.garden.devices = ["HOME 7"]', "home_7", "sensors/home_7/air", "garden"),
        ('stations."Home 7".public = false', "other", "sensors/home_7/air", "home_7"),
    ],
)
def test_a_mark_finds_its_station_however_that_is_spelled(tmp_path, broker, config, row, topic, id):
    address = f"127.0.0.1:{free_port()}"
    (tmp_path / "places.csv").write_text(f"station,lat,lon,private\n{row},50,8,yes\nnobody,50,8,yes\n")
    daemon = Daemon(tmp_path, broker, "--http", address, config=f'places = "places.csv"\n{config}')
    with Client(broker) as client:
        for start in range(2):
            with daemon:
                client.publish(topic, {"pm25": 9, "lat": 50.001, "lon": 8})
                client.publish(f"elsewhere/{topic}" if start else "sensors/gate/air", {"pm25": 9})
                client.wait_json(f"edgeagent/{id}/forecast")
                client.wait_json("edgeagent/gate/forecast")
                assert json.loads(ask(address, "/api/stations.geojson")[1])["features"] == []
                assert [
                    one["station"] for one in json.loads(ask(address, "/api/stations")[1])["stations"]
                ] == ["gate"]
                daemon.stop()
    reported = daemon.log.rpartition("no station is called so")[2].splitlines()[0]
    assert ("nobody" in reported, "7" in reported) == (True, False)


def test_a_mark_from_a_history_file_outlasts_a_join_and_the_devices_own_coordinates(tmp_path, broker):
    address = f"127.0.0.1:{free_port()}"
    daemon = Daemon(tmp_path, broker, "--http", address, config='stations.new.formerly = "old"')
    for name, hours, indoor in (("old", 30, "y"), ("old", 20, ""), ("new", 10, "")):
        (path := tmp_path / f"{name}.csv").write_text(
            f"time,pm25,lat,lon,indoor\n{int(time.time()) - hours * HOUR},5,50,8,{indoor}"
        )
        edgeagent("import", path, "--state-dir", daemon.state)
    with daemon, Client(broker) as client:
        client.publish("sensors/new/air", {"pm25": 9, "lat": 50.1, "lon": 8})
        client.wait_json("edgeagent/new/forecast", lambda message: message["current"] == 9)
        assert json.loads(ask(address, "/api/stations.geojson")[1])["features"] == []
