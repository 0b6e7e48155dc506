"""The broker link against Mosquitto: logins, TLS, WebSockets, versions and sessions."""

import contextlib
import os
import re
import signal
import ssl
import subprocess
import time

import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from edgeagent.config.schema import Config, Limits
from edgeagent.daemon.broker.link import Link
from edgeagent.daemon.broker.sender import Outgoing, Refusal
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.outlets.mqtt import topics
from tests.daemon.broker.relay import cluster_node
from tests.mosquitto import Client, Mosquitto, free_port, program, wait_for, without_mqtt5

MARKER = topics.agent_probe("edgeagent", "none")


@pytest.fixture
def link_to(tmp_path):
    with contextlib.ExitStack() as stack:

        def link_to(url, options=None, **settings):
            config = Config(broker=url, state_dir=tmp_path, **settings)
            return stack.enter_context(Link(config, "tester", ["t/#"], **options or {}))

        yield link_to


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """An authority, and certificates from it for 127.0.0.1 and for a client."""
    folder = tmp_path_factory.mktemp("pki")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    for name, extra in {
        "ca": ["-addext", "keyUsage=keyCertSign"],
        "server": [*signed, "-addext", "subjectAltName=IP:127.0.0.1"],
        "client": signed,
    }.items():
        command = [program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(command + extra, cwd=folder, check=True, capture_output=True)
    return folder


def tls_lines(pki):
    return f"cafile {pki}/ca.pem", f"certfile {pki}/server.pem", f"keyfile {pki}/server.key"


def until(link, condition):
    def polled():
        link.poll(0.02)
        return condition()

    wait_for(polled, lambda: f"the link ({link.problem})")


def echoes(link, payload=b"x" * 100_000):
    link.wait_until_ready()
    link.publish("t/echo", payload, retain=False)
    until(link, lambda: link.inbox)
    return link.inbox.take().payload == payload


def test_a_password_lets_in_and_a_wrong_one_is_named(tmp_path, link_to):
    users = tmp_path / "users"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", users, "me", "s3cret"], check=True)
    with Mosquitto(tmp_path, f"password_file {users}", anonymous=False) as broker:
        assert echoes(link_to(broker.url, username="me", password="s3cret"))
        with pytest.raises(EdgeagentError, match="check the password of user 'me'") as raised:
            link_to(broker.url, username="me", password="wr0ng").wait_until_ready()
        assert "wr0ng" not in str(raised.value)
        with pytest.raises(EdgeagentError, match="no password set"):
            link_to(broker.url, username="me").wait_until_ready()
        with pytest.raises(EdgeagentError, match="set username"):
            link_to(broker.url).wait_until_ready()


def test_tls_verifies_the_authority_and_the_name(tmp_path, link_to, pki):
    with Mosquitto(tmp_path, *tls_lines(pki)) as broker:
        url = f"mqtts://127.0.0.1:{broker.port}"
        assert echoes(link_to(url, ca_file=pki / "ca.pem"))
        with pytest.raises(EdgeagentError, match=r"not trusted.*Set ca_file"):
            link_to(url).wait_until_ready()
        with pytest.raises(EdgeagentError, match="mismatch"):
            link_to(url.replace("127.0.0.1", "localhost"), ca_file=pki / "ca.pem").wait_until_ready()
        with pytest.raises(EdgeagentError, match="without TLS"):
            link_to(broker.url).wait_until_ready()


def test_an_authority_made_as_mosquittos_manual_says_is_trusted_and_checked(
    tmp_path, link_to, pki, monkeypatch
):
    def as_strict_as_python_313(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    usual = ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", as_strict_as_python_313)
    for command in (
        "req -new -x509 -days 9 -extensions v3_ca -keyout ca.key -out ca.pem -nodes -subj /CN=home",
        "genrsa -out server.key 2048",
        "req -out server.csr -key server.key -new -subj /CN=localhost",
        "x509 -req -in server.csr -CA ca.pem -CAkey ca.key -CAcreateserial -out server.pem -days 9",
    ):
        subprocess.run([program("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    with Mosquitto(tmp_path, *tls_lines(tmp_path)) as broker:
        url = f"mqtts://localhost:{broker.port}"
        assert echoes(link_to(url, ca_file=tmp_path / "ca.pem"))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))  # as if among the system's own
        assert echoes(link_to(url))
        with pytest.raises(EdgeagentError, match="Set ca_file"):
            link_to(url, ca_file=pki / "ca.pem").wait_until_ready()
        with pytest.raises(EdgeagentError, match="Use the host name"):
            link_to(url.replace("localhost", "127.0.0.1"), ca_file=tmp_path / "ca.pem").wait_until_ready()


def test_a_client_certificate_lets_in_and_its_lack_is_named(tmp_path, link_to, pki):
    with Mosquitto(tmp_path, *tls_lines(pki), "require_certificate true") as broker:
        url, ca = f"mqtts://127.0.0.1:{broker.port}", pki / "ca.pem"
        assert echoes(link_to(url, ca_file=ca, cert_file=pki / "client.pem", key_file=pki / "client.key"))
        with pytest.raises(EdgeagentError, match="client certificate"):
            link_to(url, ca_file=ca).wait_until_ready()
        with pytest.raises(UsageError, match="matching pair"):
            link_to(url, ca_file=ca, cert_file=pki / "client.pem", key_file=pki / "server.key")


@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_websockets(tmp_path, link_to, pki, scheme):
    port, secure = free_port(), scheme == "wss"
    lines = [f"listener {port} 127.0.0.1", "socket_domain ipv4", "protocol websockets"]
    with Mosquitto(tmp_path, *lines, *(tls_lines(pki) if secure else ())):
        assert echoes(link_to(f"{scheme}://127.0.0.1:{port}", ca_file=pki / "ca.pem" if secure else None))


@pytest.mark.parametrize("answer", [b"", b"\x20\x02\x00\x01", b"\x20\x03\x00\x84\x00"])
def test_mqtt5_falls_back_to_311(broker, link_to, answer):
    with without_mqtt5(broker, answer) as url:
        link = link_to(url)
        assert echoes(link)
        assert link.version == 4


def test_a_session_keeps_what_was_not_acknowledged(broker, link_to):
    link = link_to(broker.url, {"session_seconds": 60})
    link.wait_until_ready()
    with Client(broker) as sensor:
        sensor.publish_all([("t/a", "1"), ("t/a", "2")])
        until(link, lambda: len(link.inbox) == 2)
        link.inbox.take()
        link.acknowledge()
        link.close()
        sensor.publish("t/a", "3")
    link = link_to(broker.url, {"session_seconds": 60})
    until(link, lambda: len(link.inbox) == 2)
    assert (link.resumed, link.inbox.take().payload, link.inbox.take().payload) == (True, b"2", b"3")


def test_a_connection_that_hangs_is_given_up_and_made_anew(broker, link_to):
    link = link_to(broker.url, keepalive_seconds=2)
    link.wait_until_ready()
    broker.process.send_signal(signal.SIGSTOP)
    link.publish("t/kept", b"1")
    until(link, lambda: not link.ready)
    assert "stopped answering" in link.problem
    until(link, lambda: link.version == 4)  # it thaws just as the older version is tried
    broker.process.send_signal(signal.SIGCONT)
    until(link, lambda: link.inbox)
    assert (link.inbox.take().topic, link.version) == ("t/kept", 5)


@pytest.mark.parametrize(
    "where", ["paho.mqtt.client.Client.loop_misc", "edgeagent.daemon.broker.inbox.Inbox.put"]
)
def test_a_bug_costs_one_connection_and_is_not_blamed_on_the_broker(
    broker, link_to, monkeypatch, caplog, where
):
    link = link_to(broker.url, {"will": Outgoing("t/will", b"gone"), "session_seconds": 60})
    link.wait_until_ready()
    with monkeypatch.context() as patch:
        patch.setattr(where, lambda *_: 1 / 0)
        link.publish("t/x", b"1")
        until(link, lambda: not link.ready)
    assert link.problem.startswith("a bug in edgeagent")
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError]
    until(link, lambda: link.ready and link.inbox and link.inbox.take().payload == b"gone")
    assert link.connections == 2


@pytest.fixture(params=[5, 4])
def url(request, broker):
    """The broker, by MQTT 5 and by 3.1.1."""
    with without_mqtt5(broker) as old:
        yield broker.url if request.param == 5 else old


def taken(link, last):
    """All messages up to the one with this payload."""
    return taken_until(link, lambda messages: messages and messages[-1].payload == last)


def taken_until(link, condition):
    """Without the link's own marker."""
    messages = []

    def complete():
        arrived = [link.inbox.take() for _ in range(len(link.inbox))]
        messages.extend(message for message in arrived if message.topic != MARKER)
        link.acknowledge()
        return condition(messages)

    until(link, complete)
    return messages


def test_oversized_messages_are_refused_or_withheld_and_stop_nothing(broker, link_to, url):
    link = link_to(url, limits=Limits(payload_bytes=300))
    link.wait_until_ready()
    with Client(broker) as sensor:
        sensor.publish_all(("t/a", b"x" * size) for size in [300, 301, *[1_100_000] * 25, 1])
    refused = 1 if link.version == 5 else 26
    assert [m.refusal for m in taken(link, b"x")] == [None, *["too_large"] * refused, None]
    assert link.connections == 1


@pytest.mark.parametrize("qos", [0, 1])
def test_a_burst_of_two_years_of_hours_arrives_whole(broker, link_to, qos):
    link = link_to(broker.url, {"shed": False})
    link.wait_until_ready()
    lines = [b"%0100d" % n for n in range(17_520)]
    command = [program("mosquitto_pub"), "-h", "127.0.0.1", "-p", str(broker.port), "-t", "t/a", "-l"]
    subprocess.run([*command, "-q", str(qos)], input=b"\n".join(lines) + b"\n", check=True)
    assert [message.payload for message in taken(link, lines[-1])] == lines


@pytest.mark.parametrize(("away", "count"), [(300, 30), (7200, 0), (7200, 40), (7200, 205), (-7200, 1)])
def test_only_what_waited_out_a_long_absence_is_queued(broker, link_to, url, away, count):
    with link_to(url, {"session_seconds": 60}) as link:
        link.wait_until_ready()
    with Client(broker) as sensor:
        sensor.publish_all(("t/a", b"old") for _ in range(count))
        link = link_to(url, {"session_seconds": 60, "heard": time.time() - away})
        messages = taken_until(
            link, lambda some: link.ready and len(some) == count and not link.backlog.awaits_save
        )
        sensor.publish("t/a", b"new")
        messages += taken(link, b"new")
        assert [m.queued for m in messages] == [away != 300] * count + [False]
        assert all(m.backlog for m in messages[:count])
    assert abs(link.heard - time.time()) < 100


def test_the_queue_ends_amid_steady_traffic_and_with_no_right_to_publish(tmp_path, link_to):
    (tmp_path / "acl").write_text("topic read t/#\nuser sensor\ntopic t/#\n")
    with (
        Mosquitto(tmp_path, f"acl_file {tmp_path}/acl") as broker,
        without_mqtt5(broker) as url,
        Client(broker, login=("sensor", "")) as sensor,
    ):
        with link_to(url, {"session_seconds": 60}) as link:
            link.wait_until_ready()
        sensor.publish_all(("t/a", b"old") for _ in range(100))
        link = link_to(url, {"session_seconds": 60, "heard": 0})
        messages = taken_until(
            link, lambda _: link.ready or (link.resumed and sensor.publish("t/a", b"meanwhile"))
        )
        sensor.publish("t/a", b"new")
        messages += taken(link, b"new")
    assert [m.queued for m in messages if m.payload != b"meanwhile"] == [True] * 100 + [False]


def back_after_hours(link_to, broker, url, sensor, qos=1, window=10):
    """A link for which 30 messages have waited."""
    with link_to(url, {"session_seconds": 60}) as link:
        link.wait_until_ready()
    wait_for(lambda: re.search("tester.* (disconnected|closed)", broker.log.read_text()), "the link's end")
    sensor.publish_all([("t/a", b"old")] * 30, qos=qos)
    sensor.publish("elsewhere", b"by now the broker has them all")
    return link_to(url, {"session_seconds": 60, "heard": 0}, limits=Limits(waiting_messages=window))


def queued_until_new(link, sensor):
    messages = taken_until(link, lambda _: link.ready)
    sensor.publish("t/a", b"new")
    return [message.queued for message in messages + taken(link, b"new")]


@pytest.mark.parametrize(("qos", "window"), [(0, 100), (1, 10)])
def test_a_queue_that_the_brokers_answers_overtake_is_old_to_its_end(tmp_path, link_to, qos, window):
    with (
        Mosquitto(tmp_path, "queue_qos0_messages true") as broker,
        cluster_node(broker, lag=0.1) as url,
        Client(broker) as sensor,
    ):
        link = back_after_hours(link_to, broker, url, sensor, qos, window)
        assert queued_until_new(link, sensor) == [True] * 30 + [False]


@pytest.mark.parametrize(("right", "seconds"), [("read", 3600), ("write", 0.5)])
def test_a_marker_that_is_denied_or_withheld_does_not_hold_the_link_up(
    tmp_path, link_to, monkeypatch, right, seconds
):
    monkeypatch.setattr("edgeagent.daemon.broker.backlog._MARKER_SECONDS", seconds)
    (tmp_path / "acl").write_text(f"topic t/#\ntopic {right} edgeagent/#\n")
    with Mosquitto(tmp_path, f"acl_file {tmp_path}/acl") as broker, Client(broker) as sensor:
        link = back_after_hours(link_to, broker, broker.url, sensor)
        assert queued_until_new(link, sensor) == [True] * 30 + [False]


def test_a_broker_that_hangs_up_on_the_marker_is_not_sent_another(broker, link_to):
    def is_marker(_, packet):
        return packet[0] >> 4 == PacketTypes.PUBLISH and MARKER.encode() in packet

    with cluster_node(broker, hangs_up=is_marker) as url, Client(broker) as sensor:
        link = back_after_hours(link_to, broker, url, sensor)
        assert queued_until_new(link, sensor) == [True] * 30 + [False]


def test_a_node_that_dies_as_we_connect_is_not_taken_for_an_old_broker(broker, link_to):
    with cluster_node(broker, hangs_up=lambda connection, _: connection == 0) as url:
        link = link_to(url)
        assert echoes(link)
        assert link.version == 5


@pytest.mark.parametrize(("stall", "queued"), [(0, False), (5, True)])
def test_a_frozen_agent_is_told_from_a_clock_that_was_set(tmp_path, link_to, monkeypatch, stall, queued):
    with Mosquitto(tmp_path, "set_tcp_nodelay true") as broker, Client(broker) as sensor:
        link = link_to(broker.url, {"session_seconds": 60, "heard": 0})
        link.wait_until_ready()
        sensor.publish("t/a", b"1")
        sensor.publish("elsewhere", b"by now the first is in the link's socket")
        wall, elapsed, times = time.time, time.monotonic, os.times
        monkeypatch.setattr(time, "time", lambda: wall() + 7200)
        monkeypatch.setattr(time, "monotonic", lambda: elapsed() + 5)  # as under libfaketime, in either case
        monkeypatch.setattr(os, "times", lambda: os.times_result((0, 0, 0, 0, times().elapsed + stall)))
        assert [message.queued for message in taken(link, b"1")] == [queued]


def test_a_refused_publish_is_named(tmp_path, link_to):
    (tmp_path / "acl").write_text("topic read #\n")
    with Mosquitto(tmp_path, f"acl_file {tmp_path}/acl") as broker:
        link = link_to(broker.url)
        link.wait_until_ready()
        link.publish("t/x", b"1")
        assert link.flush(30)
        assert str(link.sender.refused["t/x"]) == "t/x (Not authorized): check its ACL"


def test_a_brokers_own_failure_is_not_blamed_on_its_acl():
    reason = ReasonCode(PacketTypes.PUBACK, "Implementation specific error")
    refusal = Refusal.answered(Outgoing("t/x", b"1"), reason)
    assert str(refusal) == "t/x (Implementation specific error): see the broker's log"


@pytest.mark.parametrize("line", ["max_qos 0", "retain_available false", "max_qos 0\nretain_available false"])
def test_a_broker_without_qos_or_retention_takes_our_messages_and_will(tmp_path, link_to, line):
    with Mosquitto(tmp_path, line) as broker, Client(broker, "t/#") as client:
        with link_to(broker.url, {"will": Outgoing("t/will", b"gone")}) as link:
            link.wait_until_ready()
            link.outbox.extend(Outgoing("t/a", b"%d" % n, number=n) for n in range(1, 51))
            until(link, lambda: len(client.messages) == 50)
            assert (link.flush(30), link.delivered, link.connections) == (True, 50, 1)
        wait_for(lambda: client.payloads("t/will") == [b"gone"])


def test_the_brokers_keep_alive_wins(tmp_path, link_to, monkeypatch):
    with Mosquitto(tmp_path, "max_keepalive 10", "log_type all") as broker:
        link = link_to(broker.url, keepalive_seconds=3600)
        link.wait_until_ready()
        monkeypatch.setattr("paho.mqtt.client.time_func", lambda: time.monotonic() + 11)
        until(link, lambda: "PINGREQ" in broker.log.read_text())
        assert link.connections == 1


@pytest.mark.parametrize(
    ("line", "old", "connections"),
    [
        ("max_packet_size 4096", False, 1),
        ("max_packet_size 4096", True, 4),
        ("message_size_limit 4096", False, 4),
    ],
)
def test_a_message_that_is_too_large_is_named_and_costs_no_other(tmp_path, link_to, line, old, connections):
    with Mosquitto(tmp_path, line) as broker, without_mqtt5(broker) as url, Client(broker, "t/#") as client:
        link = link_to(url if old else broker.url)
        for topic, size in [("t/a", 1), ("t/big", 5000), ("t/b", 4000), ("t/big", 5001), ("t/c", 1)]:
            link.publish(topic, b"x" * size)
        until(link, lambda: client.payloads("t/c") and not link.unsent)
        assert {topic for topic, _, _ in client.messages} == {"t/a", "t/b", "t/c"}
        (refusal,) = map(str, link.sender.refused.values())
        assert refusal.startswith("t/big (5,015 bytes") and "max_packet_size" in refusal
        link.publish("t/big", b"small")
        assert (link.flush(30), link.sender.refused, link.connections) == (True, {}, connections)


def test_a_twin_is_suspected(broker, link_to):
    links = [link_to(broker.url), link_to(broker.url)]
    until(links[0], lambda: links[1].poll(0.02) or "same id" in (links[0].problem or ""))


def test_nobody_listening_is_named(link_to):
    with pytest.raises(EdgeagentError, match="Check that the broker is running"):
        link_to(f"mqtt://127.0.0.1:{free_port()}").wait_until_ready()


@pytest.mark.parametrize("drops", [2, 3])
def test_dropped_connections_cost_a_message_nothing_for_long(broker, link_to, monkeypatch, drops):
    monkeypatch.setattr("edgeagent.daemon.broker.sender._FIRST_WAIT_SECONDS", 0.2)
    link = link_to(broker.url, {"shorten": lambda topic, payload, room: b"short"})
    link.wait_until_ready()
    link.publish("t/big", b"x" * 5000)
    for _ in range(drops):
        broker.process.send_signal(signal.SIGSTOP)
        until(link, lambda: link.sender.in_flight)
        broker.process.kill()
        broker.process.wait()
        until(link, lambda: not link.ready)
        broker.start()
        link.wait_until_ready()
    taken(link, b"short")
    link.publish("t/big", b"y" * 5000)
    assert taken(link, b"y" * 5000)
