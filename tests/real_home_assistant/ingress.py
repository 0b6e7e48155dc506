"""The app's page through ingress: a browser asks the real core, which asks the stand-in Supervisor.

The app knows ingress by the Supervisor's address, so this needs a network namespace of its own.
"""

import csv
import json
import subprocess
from contextlib import closing
from html.parser import HTMLParser
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin, urlsplit

from tests.mosquitto import PATIENCE, Client, Daemon, Mosquitto, wait_for
from tests.supervisor import INGRESS_SESSION, INGRESS_TOKEN, TOKEN, Supervisor

SUPERVISOR, APP, OTHER_APP = "172.30.32.2", "172.30.33.1", "172.30.33.7"
APP_PORT = 8099
PREFIX = f"/api/hassio_ingress/{INGRESS_TOKEN}"
LOGGED_IN = {"Cookie": f"ingress_session={INGRESS_SESSION}"}
INGRESS_HEADERS = LOGGED_IN | {
    "X-Ingress-Path": PREFIX,
    "X-Forwarded-Prefix": PREFIX,
    "X-Forwarded-For": SUPERVISOR,
    "X-Hass-Source": "core.ingress",
    "X-Remote-User-Id": "owner",
}
CONFIG = """
home_assistant = {discovery = false, weather = false}
stations.street = {latitude = 52.52, longitude = 13.41}
stations.backyard = {latitude = 52.53, longitude = 13.41, public = false}
stations.nursery = {name = "Léa's room", outdoor = "street"}
"""
HIDDEN = {"backyard", "nursery", "living_room"}  # the last is Home Assistant's own sensor, which has no place


class Reply(NamedTuple):
    status: int
    headers: object
    text: str


def make_network():
    """Give this namespace's loopback the addresses of the Supervisor's network."""
    found = subprocess.check_output(["ip", "-oneline", "address"])
    assert not found, "run this by `make check-home-assistant`, which makes a network namespace"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for address in (SUPERVISOR, APP, OTHER_APP):
        subprocess.run(["ip", "address", "add", address, "dev", "lo"], check=True)


def get(url, headers, source="127.0.0.1"):
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=PATIENCE, source_address=(source, 0))) as connection:
        connection.request("GET", url.removeprefix(f"http://{parts.netloc}"), headers=headers)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode())


def stations_in(reply):
    assert reply.status == 200, reply
    return {one["station"]: one for one in json.loads(reply.text)["stations"]}


def links_in(html):
    """Everything that a browser would load or offer, except other sites and data in the page itself."""
    targets, parser = [], HTMLParser()
    parser.handle_starttag = lambda _, attributes: targets.extend(
        value for name, value in attributes if name in ("href", "src", "action")
    )
    parser.feed(html)
    return [target for target in targets if not target.startswith(("https://", "data:"))]


def crawl(home):
    """Follow every link from the first page. Each must stay under the ingress path, and be answered."""
    replies, waiting = {}, [home]
    while waiting:
        url = waiting.pop()
        if url in replies:
            continue
        assert url.startswith(home), f"{url} leaves the ingress path"
        replies[url] = reply = get(url, LOGGED_IN)
        assert reply.status == 200, (url, reply)
        # A report links to the one before it without end, so links with a query are followed only once.
        if reply.headers.get_content_type() == "text/html" and not urlsplit(url).query:
            waiting += [urldefrag(urljoin(url, link)).url for link in links_in(reply.text)]
    return {url.removeprefix(home).partition("?")[0]: reply for url, reply in replies.items()}, len(replies)


def check_owner(home):
    stations = stations_in(get(f"{home}api/stations", LOGGED_IN))
    assert stations.keys() == {"street", *HIDDEN} and stations["nursery"]["ventilation"], stations
    print("ok   ingress shows the private, indoor and unplaced stations, and a room's advice")

    pages, count = crawl(home)
    assert {"map", "report", "metrics", *(f"stations/{id}" for id in stations)} <= pages.keys(), list(pages)
    # Ingress drops the charset from Content-Type, so the page must name its own.
    assert '<meta charset="utf-8">' in pages[""].text and "Léa" in pages[""].text
    assert "<style>" in pages[""].text and "style-src 'self'" in pages[""].headers["Content-Security-Policy"]
    for name, kind in (("leaflet.css", "css"), ("page.js", "javascript"), ("map.js", "javascript")):
        assert pages[f"static/{name}"].headers.get_content_type() == f"text/{kind}"
    # Home Assistant shows the page in a frame.
    assert pages[""].headers.get("X-Frame-Options", "SAMEORIGIN") == "SAMEORIGIN"
    assert "frame-ancestors" not in pages[""].headers["Content-Security-Policy"]
    download = pages["stations/living_room/history.csv"]
    assert download.headers.get_filename() == "living_room-week.csv"
    assert sum(bool(row["pm25"]) for row in csv.DictReader(download.text.splitlines())) >= 6 * 24
    print(f"ok   all {count} links, styles, scripts and downloads work under the ingress path")

    assert '<html lang="de">' in get(home, LOGGED_IN | {"Accept-Language": "de"}).text
    print("ok   the browser's language passes through ingress")


def check_others(home):
    for headers in ({}, {"Cookie": "ingress_session=expired"}):
        assert get(home, headers).status == 401
    for path in ("", "api/stations", "stations/backyard", "stations/nursery/history.csv", "healthz"):
        for headers in ({}, INGRESS_HEADERS):
            assert get(f"http://{APP}:{APP_PORT}/{path}", headers, OTHER_APP).status == 403
    print("ok   a browser without a session is refused, and so is another app, even with ingress's headers")

    inside = f"http://127.0.0.1:{APP_PORT}/"  # where the container's health check asks
    for headers in (INGRESS_HEADERS, {"X-Ingress-Path": PREFIX}):
        assert stations_in(get(f"{inside}api/stations", headers)).keys() == {"street"}
        for id in HIDDEN:
            assert id not in get(inside, headers).text
            assert get(f"{inside}stations/{id}/history.csv", headers).status == 404
    assert get(f"{inside}stations/backyard", {}).status == 404
    print("ok   on the app's own loopback, ingress's headers make a visitor")


def check_ingress(folder, core):
    folder.mkdir()
    home, flags = f"{core[0]}{PREFIX}/", ("--http", f"0.0.0.0:{APP_PORT}", "--supervisor")
    with (
        Mosquitto(folder) as broker,
        Supervisor(host=SUPERVISOR, port=80, real_core=core, app=(APP, APP_PORT)) as supervisor,
    ):
        daemon = Daemon(folder, None, *flags, supervisor.url, config=CONFIG, env={"SUPERVISOR_TOKEN": TOKEN})
        daemon.start(wait=False)
        try:
            daemon.wait_log("Start the Mosquitto broker app")
            assert "waiting for an MQTT broker" in get(home, LOGGED_IN).text
            print("ok   without a broker, the page says so through ingress")

            supervisor.mqtt = {"host": "127.0.0.1", "port": broker.port}
            daemon.wait_log("connected to")
            with Client(broker) as client:
                for id in ("street", "backyard", "nursery"):
                    client.publish(f"sensors/{id}/air", {"pm25": 9})
                    client.wait_json(f"edgeagent/{id}/forecast")
                client.wait_json("edgeagent/nursery/ventilation")
                client.wait_json("edgeagent/living_room/forecast", lambda m: m["skill"]["steps"])
            check_owner(home)
            check_others(home)

            broker.stop()
            address = f"127.0.0.1:{broker.port}"
            wait_for(lambda: address in get(f"{home}healthz", LOGGED_IN).text, lambda: daemon.log)
            outsider = get(f"http://127.0.0.1:{APP_PORT}/healthz", INGRESS_HEADERS)
            assert outsider.status == 503 and address not in outsider.text
            print("ok   the details of a problem are shown through ingress, and not to a visitor")
            daemon.stop()
        finally:
            daemon.kill()
