"""Removing a station: its history and model, its retained topics and its Home Assistant device."""

from edgeagent.admin.survey import visit
from edgeagent.config.schema import Config
from edgeagent.errors import EdgeagentError
from edgeagent.home.switches import FACT, Switches
from edgeagent.mqtt.topics import retained
from edgeagent.store.writer import Writer

_PATIENCE_SECONDS = 10.0


def remove_station(store: Writer, config: Config, station: str) -> list[str]:
    """Delete a station, and return the topics that are to be cleared.

    The clearing is also left in the store's outbox, for the daemon's next start. That reaches the right
    broker even if `config` names another, or this one is down now.
    """
    prefix = store.fact("prefix")  # None where no daemon has run, and so nothing was published
    discovery = store.fact("discovery_prefix") or config.home_assistant.prefix
    topics = retained(prefix, discovery, station) if prefix else []
    first = max((number for number, _, _ in store.outbox()), default=0) + 1
    for number, topic in enumerate(topics, start=first):
        store.post(number, topic, b"")
    if memory := store.fact(FACT):
        switches = Switches(memory)
        switches.forget(station)
        store.put_fact(FACT, switches.take_memory() or "")
    store.remove(station)
    store.commit()
    return topics


def clear_topics(config: Config, topics: list[str]) -> None:
    """Raises EdgeagentError if the broker cannot be reached, or refuses."""
    with visit(config) as link:
        for topic in topics:
            link.publish(topic, b"")
        if not link.flush(_PATIENCE_SECONDS):
            raise EdgeagentError(link.problem or f"the broker at {link.broker} does not answer")
        if refusals := list(link.sender.refused.values()):
            raise EdgeagentError(f"the broker refused to clear {refusals[0]}")
