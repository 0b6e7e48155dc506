from pathlib import Path

import pytest

from edgeagent.config.schema import Config
from edgeagent.daemon.broker.inbox import Message
from edgeagent.daemon.broker.subscriptions import Subscriptions
from edgeagent.outlets.mqtt.topics import retained


@pytest.mark.parametrize("prefix", ["sensors", "home", "my.air/out"])
def test_sensors_may_share_the_prefix_and_the_agents_own_topics_are_never_read(prefix):
    subscriptions = Subscriptions(Config(state_dir=Path(), prefix=prefix, topics=("#",)))
    own = [f"{prefix}/_agent/pi/status", *retained(prefix, "homeassistant", "porch")]
    sensors = [f"{prefix}/{rest}" for rest in ("porch", "porch/air", "porch/pm25", "hall/BTtoMQTT/02C0FFEE")]
    wanted = [topic for topic in own + sensors if subscriptions.wanted(Message(topic, b"", False, 0), 0)]
    assert wanted == sensors
