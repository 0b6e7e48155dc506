from pathlib import Path

import pytest

from edgeagent.service.config import Config
from edgeagent.service.home_assistant import retained_topics
from edgeagent.service.inbox import Message
from edgeagent.service.subscriptions import Subscriptions


@pytest.mark.parametrize("prefix", ["sensors", "home", "my.air/out"])
def test_sensors_may_share_the_prefix_and_the_agents_own_topics_are_never_read(prefix):
    subscriptions = Subscriptions(Config(state_dir=Path(), prefix=prefix, topics=("#",)))
    own = [f"{prefix}/_agent/pi/status", *retained_topics(prefix, "homeassistant", "porch")]
    sensors = [f"{prefix}/{rest}" for rest in ("porch", "porch/air", "porch/pm25", "hall/BTtoMQTT/02C0FFEE")]
    wanted = [topic for topic in own + sensors if subscriptions.wanted(Message(topic, b"", False, 0), 0)]
    assert wanted == sensors
