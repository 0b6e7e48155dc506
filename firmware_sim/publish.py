"""Send simulated messages to a broker at their pace."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from firmware_sim.firmwares import Message

MAX_UNACKNOWLEDGED = 100
TIMEOUT_SECONDS = 30


def paced(messages: Iterable[Message], speed: float) -> Iterator[Message]:
    """Each message when it is due, with `speed` simulated seconds passing in one; 0 never waits."""
    began, first = time.monotonic(), None
    for message in messages:
        if first is None:
            first = message.time
        if speed and (wait := began + (message.time - first) / speed - time.monotonic()) > 0:
            time.sleep(wait)
        yield message


def publish(messages: Iterable[Message], url: str) -> int:
    """Publish at QoS 1, and return the count once the broker has them all. Raises OSError or ValueError."""
    client = _connect(url)
    waiting: deque[MQTTMessageInfo] = deque()
    count = 0
    try:
        for message in messages:
            waiting.append(client.publish(message.topic, message.payload, qos=1, retain=message.retain))
            count += 1
            if len(waiting) >= MAX_UNACKNOWLEDGED:
                _await(waiting.popleft())
        for sent in waiting:
            _await(sent)
    finally:
        leave(client)
    return count


def leave(client: Client) -> None:
    """Disconnect, and wait for the client's thread to end."""
    client.disconnect()
    with suppress(AttributeError):  # paho 2.1 raises it if the thread ends during the call.
        client.loop_stop()


def _await(sent: MQTTMessageInfo) -> None:
    try:
        sent.wait_for_publish(TIMEOUT_SECONDS)
    except RuntimeError:
        raise ConnectionError("the connection was lost") from None
    if not sent.is_published():
        raise TimeoutError("the broker stopped acknowledging messages")


def _connect(url: str) -> Client:
    parts = urlsplit(url)
    if parts.scheme != "mqtt" or not parts.hostname:
        raise ValueError("write the broker as mqtt://[USER:PASSWORD@]HOST[:PORT]")
    client = Client(CallbackAPIVersion.VERSION2)
    if parts.username:
        client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
    answered, answers = threading.Event(), []

    def on_connect(
        client: Client, userdata: object, flags: object, reason: object, properties: object
    ) -> None:
        answers.append(reason)
        answered.set()

    client.on_connect = on_connect
    client.connect(parts.hostname, parts.port or 1883)
    client.loop_start()
    if not answered.wait(TIMEOUT_SECONDS) or answers[0] != 0:
        leave(client)
        raise ConnectionError(f"it answered {answers[0] if answers else 'nothing'}")
    return client
