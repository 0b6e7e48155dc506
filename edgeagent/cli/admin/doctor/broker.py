"""Checks of the broker: the login, the rights to publish and subscribe, and whether PM2.5 arrives.

A broker need not admit to a denial. Mosquitto grants a subscription that it will never serve, and on
MQTT 3.1.1 a denied message looks accepted. So rights are judged by what arrives, including a probe of
our own: an empty message, which leaves nothing retained, on a topic that nothing else reads.
"""

import secrets
import time
from collections.abc import Iterator

from paho.mqtt.client import MQTTv5

from edgeagent.cli.admin.doctor.finding import Finding, failed, passed, raised, warned
from edgeagent.cli.admin.survey import Survey, visit
from edgeagent.config.schema import Config
from edgeagent.daemon.broker.link import Link
from edgeagent.daemon.broker.login import credentials
from edgeagent.daemon.broker.sender import Outgoing, Refusal
from edgeagent.errors import EdgeagentError
from edgeagent.outlets.mqtt import topics

_ANSWER_SECONDS = 30.0
_LEAST_BYTES, _AMPLE_BYTES = 3000, 8192
"""Room for a forecast of one day, and for a device with all its entities."""
_ECHO_SECONDS = 1.0
_SHOWN = 5


def check(config: Config, seconds: float, served: list[str], has_entities: bool) -> Iterator[Finding]:
    """`served` are the stations that a running daemon hears, so a slow sensor need not be waited for.

    Where Home Assistant `has_entities` with PM2.5, none need come over MQTT.
    """
    token = f"doctor-{secrets.token_hex(3)}"  # some brokers take client ids of only 23 characters
    # Each probe, and the filter that an ACL must allow for the messages it stands for.
    probes = {topics.agent_probe(config.prefix, token): f"{config.prefix}/#"}
    if config.home_assistant.discovery:
        home = config.home_assistant.prefix
        probes[topics.device_probe(home, token)] = f"{topics.devices(home)}/#"
    survey = Survey(config)
    try:
        yield from _connect_as_daemon(config, token)
        with visit(config, [*config.filters(), *probes]) as link:
            refused = [topic for topic in probes if _refusal(link, topic)]
            survey.listen(link, _ECHO_SECONDS, lambda: survey.own_topics >= probes.keys() - refused)
            for topic, rights in probes.items():
                yield _publishing(link, rights, topic in refused, topic in survey.own_topics)
            survey.listen(link, seconds, lambda: served or survey.stations())
    except EdgeagentError as error:
        yield raised("broker", error)
        return
    subscribing = _subscribing(config, link, survey, bool(served), len(refused) < len(probes))
    yield subscribing
    if subscribing.level != "FAIL" and (survey.stations() or not has_entities):
        yield from _sensors(config, survey, seconds, served)


def _connect_as_daemon(config: Config, token: str) -> Iterator[Finding]:
    """Connect with a retained will and a session, and send messages of the daemon's sizes."""
    topic, client_id = topics.agent_probe(config.prefix, token), f"edgeagent-{token}"
    with Link(config, client_id, will=Outgoing(topic, b""), session_seconds=1) as link:
        link.wait_until_ready()
        username, _ = credentials(config)
        login = f"as {username}" if username else "without a login"
        yield passed("broker", f"{link.broker}, MQTT {'5' if link.version == MQTTv5 else '3.1.1'}, {login}")
        if not link.sender.terms.retain:
            text = "it retains nothing, so a new subscriber has to wait for the next forecast"
            yield warned("broker", text, "For Mosquitto, set retain_available true")
        if not link.sender.terms.qos:
            text = "it allows only QoS 0, so messages are lost whenever a connection is"
            yield warned("broker", text, "For Mosquitto, set max_qos 1")
        if _refusal(link, topic) is None:
            fix = f"For Mosquitto, raise max_packet_size and message_size_limit to {2 * _AMPLE_BYTES}"
            if _refusal(link, topic, _LEAST_BYTES):
                yield failed("broker", f"it takes no message of {_LEAST_BYTES:,} bytes, so no forecast", fix)
            elif _refusal(link, topic, _AMPLE_BYTES):
                text = f"it takes no message of {_AMPLE_BYTES:,} bytes, so the largest may be shortened"
                yield warned("broker", text, fix)
        link.bid_farewell(_ANSWER_SECONDS)
    with Link(config, client_id) as link:  # MQTT 3.1.1 would keep the session for ever
        link.wait_until_ready()


def _refusal(link: Link, topic: str, size: int = 0) -> Refusal | None:
    """Publish, through the reconnects of a broker that refuses by hanging up. Nothing stays retained."""
    link.publish(topic, b" " * size, retain=not size)
    deadline = time.monotonic() + _ANSWER_SECONDS
    while link.unsent:
        link.poll(0.05)
        if time.monotonic() > deadline:
            raise EdgeagentError(link.problem or f"the broker did not confirm a message on {topic}")
    return link.sender.refused.pop(topic, None)


def _grant(right: str, allowed: str) -> str:
    return (
        f"Allow it in the broker's ACL. For Mosquitto, under this user in acl_file: topic {right} {allowed}"
    )


def _publishing(link: Link, rights: str, refused: bool, echoed: bool) -> Finding:
    if refused:
        other = "\nOr set discovery = false under [home_assistant]" if rights.endswith("/device/#") else ""
        return failed("publish", f"the broker denies publishing to {rights}", _grant("write", rights) + other)
    if echoed or link.told:
        return passed("publish", f"allowed on {rights}")
    text = f"a message on {rights} did not come back: publishing or reading is denied there"
    return warned("publish", text, _grant("readwrite", rights))


def _subscribing(config: Config, link: Link, survey: Survey, served: bool, probed: bool) -> Finding:
    filters = config.filters()
    if denied := [text for text in filters if text in link.refused_filters]:
        # The default filters are broad, and a careful ACL allows only some of them.
        finding = failed if config.topics or denied == filters else warned
        return finding("subscribe", f"the broker denies {_some(denied)}", _grant("read", denied[0]))
    if survey.messages or served:
        return passed("subscribe", "messages arrive")
    if survey.own_topics:
        return passed("subscribe", "our test message came back; only a sensor's can prove its own topic")
    text = "nothing arrived, not even our own test message: reading seems to be denied"
    fix = _grant("read", f"{filters[0]} (and {config.prefix}/#, for this test)")
    return failed("subscribe", text, fix) if probed else warned("subscribe", "nothing arrived", fix)


def _sensors(config: Config, survey: Survey, seconds: float, served: list[str]) -> Iterator[Finding]:
    stations = survey.stations()
    heard = set(survey.unread).union(*(device.topics for device in survey.devices.values()))
    slow = "If the sensor reports only every few minutes, use --seconds 330"
    if stations or served:
        yield passed("sensors", f"PM2.5 from {_some(served or sorted(device.name for device in stations))}")
    elif others := sorted(heard):
        fix = "Run `edgeagent discover` to find its topic, then add that to `topics`, or write a [[mapping]]"
        text = f"no PM2.5 in {seconds:g} s, only messages on {_some(others)}"
        yield failed("sensors", text, f"{fix}\n{slow}")
    else:
        fix = "Look on all topics with `edgeagent discover`, and check that the broker's ACL lets you read"
        yield warned("sensors", f"no PM2.5 in {seconds:g} s", f"{fix}\n{slow}")
    if config.clock == "live":
        for device in stations[:_SHOWN]:
            if device.lead is not None:
                gap = f"{abs(device.lead) / 3600:,.1f} h {'ahead of' if device.lead > 0 else 'behind'}"
                text = f"{device.name} stamps its readings {gap} this machine's clock"
                yield warned("clock", text, "Correct the time or the zone on whichever of the two is wrong")


def _some(names: list[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")
