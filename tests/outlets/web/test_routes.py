import html
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edgeagent.config.schema import WebConfig
from edgeagent.errors import EdgeagentError
from edgeagent.forecast.settings import Settings
from edgeagent.ids import station_id
from edgeagent.outlets.web import server
from edgeagent.outlets.web.pages import STATIONS_PER_PAGE
from edgeagent.outlets.web.server import MAX_CONNECTIONS, serve
from edgeagent.outlets.web.source import Snapshot
from edgeagent.readings import format_time
from edgeagent.words import problems
from tests.cli.commands import edgeagent
from tests.feeds import HOUR, START, WallClock
from tests.mosquitto import PATIENCE, Client, Daemon, wait_for
from tests.outlets.web.stub_source import StubSource, every_state, summary
from tests.zones import local_zone


def fetch(url, path, method="GET"):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def listed(page):
    return re.findall(r'id="station-([^"]+)"', page)


@pytest.fixture
def source():
    return StubSource()


@pytest.fixture
def url(source):
    with serve(source, "127.0.0.1", 0) as address:
        yield address


def test_the_api_has_faults_first_and_the_page_bad_air(url):
    order = [one.station for one in every_state()]
    assert listed(fetch(url, "/")[1]) == order[3:5] + order[:3] + order[5:]
    assert [one["station"] for one in json.loads(fetch(url, "/api/stations")[1])["stations"]] == order


@pytest.mark.parametrize("station", every_state(), ids=lambda one: one.station[:12])
def test_every_state_has_a_page_and_strict_json(url, station):
    status, page = fetch(url, f"/stations/{station.station}")
    assert status == 200
    assert not re.search(r"\b(nan|None|inf)\b", page)
    assert all(part[1:] in html.unescape(page) for part in problems.line(station.health.reason).split(": "))
    document = json.loads(fetch(url, f"/api/stations/{station.station}")[1], parse_constant=pytest.fail)
    assert (document["name"], document["health"]["state"]) == (station.station, station.health.state)
    assert document["forecast"] == (station.forecast and station.forecast.message())


def test_the_json_pairs_each_step_with_what_was_forecast_for_it(url, source):
    station = source.summary("porch")
    station.issued[-1, 0], station.issued[-1, 1], station.recent[-1] = (1, 2, 3), float("nan"), 2.5
    last = json.loads(fetch(url, "/api/stations/porch")[1])["steps"][-1]
    assert (last["time"], last["pm25"]) == ("2026-03-04T10:00:00Z", 2.5)
    assert last["forecasts"][0] == {"horizon": 1, "low": 1, "pm25": 2, "high": 3}
    assert [one["horizon"] for one in last["forecasts"]] == [1, 24]


def test_a_long_list_is_paged_and_searchable(url, source):
    source.summaries = [summary(f"s{number:03}", 200 - number) for number in range(100)]
    pages = [listed(fetch(url, f"/?page={page}")[1]) for page in (1, 2, 3)]
    assert len(pages[0]) == STATIONS_PER_PAGE
    assert [name for page in pages for name in page] == [one.station for one in source.summaries]
    assert listed(fetch(url, "/?search=S099")[1]) == ["s099"]
    for odd, page in (("0", 0), ("-1", 0), ("two", 0), ("%ff", 0), ("9" * 5000, 2)):
        assert listed(fetch(url, f"/?page={odd}")[1]) == pages[page]


def test_text_from_outside_stays_text(url, source):
    source.problem = "<b>bold</b>"
    source.summaries = [summary("porch", reason='<b>bold</b>"')]
    for path in ("/", "/stations/porch", "/?search=%22%3E%3Cb%3Ebold%3C/b%3E"):
        page = fetch(url, path)[1]
        assert "<b>bold" not in page
        assert "&lt;b&gt;bold" in page


@pytest.mark.parametrize(
    ("problem", "messages", "advice"),
    [
        ("no broker", 0, "edgeagent doctor"),
        (None, 0, "nothing has been published"),
        (None, 9, "no usable PM2.5"),
    ],
)
def test_an_empty_list_says_why(url, source, problem, messages, advice):
    source.summaries, source.problem, source.messages = [], problem, messages
    assert advice in fetch(url, "/")[1]


def test_refusals(url, source):
    assert fetch(url, "/api/stations/nobody") == (404, '{"error":"There is no such station."}')
    for path in ("/stations/nobody", "/stations/%ff%00", "/stations/porch/more", "/static/../routes.py"):
        assert fetch(url, path)[0] == 404
    assert fetch(url, "/", "POST")[0] == fetch(url, "/stations/porch", "DELETE")[0] == 405
    assert fetch(url, "/", "HEAD") == (200, "")
    source.busy = True
    assert fetch(url, "/stations/porch")[0] == 503


def test_a_name_finds_its_station_and_a_near_one_is_suggested(url, source):
    source.names = {"porch": "Küche 1/2"}
    for name in ("Küche 1/2", "kuche_1_2", "Porch"):
        status, body = fetch(url, f"/api/stations/{quote(name, safe='')}")
        assert (status, json.loads(body)["station"], json.loads(body)["name"]) == (200, "porch", "Küche 1/2")
    assert 'src="../static/' in fetch(url, f"/stations/{quote('Küche 1/2', safe='')}")[1]
    status, page = fetch(url, "/stations/kuhce-1")
    assert status == 404
    assert 'href="../stations/porch">Küche 1/2<' in page
    assert json.loads(fetch(url, "/api/stations/haz")[1])["suggestion"] == "hazardous"


@pytest.mark.parametrize(
    ("query", "hours"),
    [
        ("from=2026-03-04T07:00:00Z&to=2026-03-04T09:00:00Z", ["07", "08"]),
        ("from=2026-03-04T10:00+01:00&to=", ["09", "10"]),
        ("from=2026-03-04&to=2026-03-04T01:30:00Z", ["23", "00", "01"]),
        ("from=2027-01-01", []),
    ],
)
def test_history_between_two_times(url, query, hours):
    with local_zone("Europe/Berlin"):
        steps = json.loads(fetch(url, f"/api/stations/porch/history?{query}")[1])["steps"]
    assert [step["time"][11:13] for step in steps] == hours


def test_years_of_history_arrive_whole(url, source):
    steps = json.loads(fetch(url, "/api/stations/porch/history")[1])["steps"]
    assert [step["pm25"] for step in steps] == pytest.approx(
        source.summary("porch").recent.tolist() * 104, abs=0.001
    )


def test_history_names_a_bad_time(url):
    for query in ("from=yesterday", "to=0001-01-01", "from=2026-03-04&to=2026-03-01"):
        status, body = fetch(url, f"/api/stations/porch/history?{query}")
        assert (status, json.loads(body)["error"].split()[0]) == (400, query.partition("=")[0])


def test_the_geojson_has_only_what_may_be_mapped(url):
    now, later = (json.loads(fetch(url, f"/api/stations.geojson{query}")[1]) for query in ("", "?ahead=13"))
    assert now["type"] == "FeatureCollection"
    values = {one["properties"]["station"]: one["properties"]["pm25"] for one in now["features"]}
    assert values == {"clean": 4, "hazardous": 308, "silent": None, "worsening": 7}
    worsening = later["features"][-1]
    assert worsening["geometry"] == {"type": "Point", "coordinates": [19.99, 50.08]}
    assert (worsening["properties"]["time"], worsening["properties"]["pm25"]) == (
        "2026-03-05T00:00:00Z",
        57.25,
    )


@pytest.mark.parametrize(
    ("cors", "allowed"),
    [((), None), (("https://b.org",), None), (("https://a.org",), "https://a.org"), (("*",), "*")],
)
def test_only_the_sites_that_the_owner_names_may_read_the_api(source, cors, allowed):
    with serve(source, "127.0.0.1", 0, WebConfig(cors=cors)) as url:
        for path, expected in (("api/stations.geojson", allowed), ("", None)):
            with urlopen(Request(url + path, headers={"Origin": "https://a.org"})) as response:
                assert response.headers["Access-Control-Allow-Origin"] == expected


def test_healthz_does_not_wait_for_sixty_pages_and_a_further_one_is_refused(url, source):
    entered, release = threading.Semaphore(0), threading.Event()

    def slow_snapshot(station):
        entered.release()
        assert release.wait(PATIENCE)
        return Snapshot(source.summaries[0], None)

    source.snapshot = slow_snapshot
    with ThreadPoolExecutor(60) as pool:
        pages = [pool.submit(fetch, url, "/api/stations/pinned") for _ in range(60)]
        assert all(entered.acquire(timeout=PATIENCE) for _ in pages)
        assert fetch(url, "/healthz")[0] == 200
        assert fetch(url, "/")[0] == 503
        release.set()
        assert {page.result()[0] for page in pages} == {200}
    assert fetch(url, "/")[0] == 200


def test_the_geojson_looks_no_further_ahead_than_the_map(url):
    assert fetch(url, "/api/stations.geojson?ahead=99999999") == fetch(url, "/api/stations.geojson?ahead=47")


def test_trickling_clients_make_room_for_a_reader(url):
    with ExitStack() as stack:
        address = "127.0.0.1", urlsplit(url).port
        slow = [
            stack.enter_context(socket.create_connection(address, PATIENCE)) for _ in range(MAX_CONNECTIONS)
        ]
        for client in slow:
            client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nX")
        assert fetch(url, "/")[0] == 200
        with suppress(ConnectionResetError):
            assert slow[0].recv(1) == b""
        slow[-1].sendall(b": y\r\n\r\n")
        assert slow[-1].recv(12) == b"HTTP/1.1 200"


def test_healthz_fails_with_the_agent_and_not_with_a_sensor(url, source):
    assert fetch(url, "/healthz")[0] == 200
    source.problem = "the disk is full"
    status, body = fetch(url, "/healthz")
    assert (status, json.loads(body)["problem"]) == (503, "the disk is full")


def test_metrics(url):
    families = text_string_to_metric_families(fetch(url, "/metrics")[1])
    values = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert all(name.startswith("edgeagent_") for name, *_ in values)
    assert values["edgeagent_messages_total",] == 120
    assert values["edgeagent_stations", "stale"] == 2
    assert values["edgeagent_forecast_peak_pm25", "porch"] == 27
    assert values["edgeagent_sensor_ok", "pinned"] == values["edgeagent_pm25", "spotless"] == 0
    assert ("edgeagent_pm25", "pinned") not in values
    assert [values.get(("edgeagent_caution", id)) for id in ("hazardous", "clean", "pinned")] == [5, 0, None]


def test_a_port_in_use_is_explained_and_one_given_up_is_free(source):
    with serve(source, "127.0.0.1", 0) as url:
        port = urlsplit(url).port
        fetch(url, "/")
        with pytest.raises(EdgeagentError, match=r"in use.*--http"), serve(source, "127.0.0.1", port):
            pass
    with serve(source, "127.0.0.1", port) as url:
        assert fetch(url, "/healthz")[0] == 200


def test_a_stop_ends_its_threads_and_its_connections(source):
    before = set(threading.enumerate())
    with ExitStack() as stack:
        with serve(source, "127.0.0.1", 0) as url:
            slow = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port), PATIENCE))
            assert fetch(url, "/")[0] == 200
        assert slow.recv(1) == b""
    wait_for(lambda: set(threading.enumerate()) <= before)


def test_a_silent_client_is_closed_though_nothing_else_happens(source, monkeypatch):
    monkeypatch.setattr(server, "SILENT_SECONDS", 1)
    with (
        serve(source, "127.0.0.1", 0) as url,
        socket.create_connection(("127.0.0.1", urlsplit(url).port), PATIENCE) as silent,
    ):
        assert silent.recv(1) == b""


def test_slow_clients_hold_up_neither_forecasts_nor_other_clients(tmp_path, broker):
    with Daemon(tmp_path, broker, "--http", ":0") as daemon, Client(broker) as client, ExitStack() as slow:
        url = re.search(r"http://127\.0\.0\.1:\d+/", daemon.log)[0]
        for request in [b"GET / HT", b"GET / HTTP/1.1\r\nHost: x\r\n\r\n"] * 10:
            slow.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port))).sendall(request)
        client.publish("sensors/porch/air", {"pm25": 14.6})
        published = client.wait_json("edgeagent/porch/forecast")
        assert json.loads(fetch(url, "/api/stations/porch")[1])["forecast"] == published
        assert "<svg" in fetch(url, "/stations/porch")[1]
        assert fetch(url, "/healthz")[0] == 200
        daemon.stop()


def test_the_daemon_gives_the_latest_reading_its_history_and_its_place(tmp_path, broker):
    config = '[stations.porch]\nlatitude = 50.1\nlongitude = 19.9\nepa_correction = true\n[web]\ncors = ["*"]'
    past = [(START - back * HOUR, {"pm25": 10 + back % 7, "humidity": 50}) for back in range(60, 0, -1)]
    (tmp_path / "porch.csv").write_text(
        "time,pm25,humidity\n" + "".join(f"{format_time(t)},{v['pm25']},50\n" for t, v in past)
    )
    wall = WallClock(tmp_path, START + 600)
    daemon = Daemon(tmp_path, broker, "--http", ":0", config=config, launcher=wall.launcher)
    edgeagent("import", tmp_path / "porch.csv", "--state-dir", daemon.state, "--config", daemon.config)
    with daemon, Client(broker) as client:
        url = re.search(r"http://127\.0\.0\.1:\d+/", daemon.log)[0]
        client.publish("sensors/porch/air", {"pm25": 2, "humidity": 50})
        client.wait_json("edgeagent/porch/forecast", lambda message: message["provisional"])
        client.publish("sensors/porch/air", {"pm25": 180, "humidity": 50})
        wait_for(lambda: f"<b>{Settings(epa_correction=True).correct(180, 50):.0f}</b>" in fetch(url, "/")[1])
        assert "That is by the latest reading, and" in fetch(url, "/stations/porch?past=year")[1]

        steps = json.loads(fetch(url, "/api/stations/porch/history")[1])["steps"]
        assert [step["time"] for step in steps] == [format_time(t) for t, _ in [*past, (START, {})]]
        assert steps[0] == {
            "time": format_time(past[0][0]),
            "pm25": pytest.approx(8.776, abs=0.01),
            "humidity": 50,
        }
        (feature,) = json.loads(fetch(url, "/api/stations.geojson")[1])["features"]
        assert feature["geometry"]["coordinates"] == [19.9, 50.1]
        daemon.stop()


def test_people_see_a_name_that_no_id_can_spell(tmp_path, broker):
    name = "客厅 <b>"
    id = station_id(name)
    with Daemon(tmp_path, broker, "--http", ":0") as daemon, Client(broker, "homeassistant/#") as client:
        url = re.search(r"http://127\.0\.0\.1:\d+/", daemon.log)[0]
        client.publish(f"zigbee2mqtt/{name}", {"pm25": 14.6})
        assert client.wait_json("homeassistant/device/+/config")["device"]["name"] == f"{name} forecast"
        assert listed(fetch(url, f"/?search={quote('客')}")[1]) == [id]
        for path in ("/", f"/stations/{id}", f"/stations/{quote(name)}"):
            assert "客厅 &lt;b&gt;" in fetch(url, path)[1]
        assert f"{name} ({id})" in edgeagent("status", "--state-dir", daemon.state).stdout
