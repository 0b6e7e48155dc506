"""Removing a station: its history and model, its retained topics and its Home Assistant device."""

from edgeagent.admin.survey import visit
from edgeagent.config.schema import Broker, Config
from edgeagent.errors import EdgeagentError
from edgeagent.home.switches import FACT, Switches
from edgeagent.mqtt.topics import retained
from edgeagent.store.removing import put_removal
from edgeagent.store.sqlite.erasing import Removal
from edgeagent.store.writer import Writer

_PATIENCE_SECONDS = 10.0


def remove(store: Writer, config: Config, removal: Removal) -> tuple[list[str], EdgeagentError | None]:
    """Returns the files that may still hold it, and why its topics could not be cleared."""
    failure = None
    if not removal.span:
        failure = _retract(store, config, removal.station)
        if memory := store.fact(FACT):
            switches = Switches(memory)
            switches.forget(removal.station)
            store.put_fact(FACT, switches.take_memory() or "")
        store.remove(removal.station)
    put_removal(store, removal, config.settings, config.links.references)
    return store.sweep(removal), failure


def _retract(store: Writer, config: Config, station: str) -> EdgeagentError | None:
    """Clear a station's topics. Unless that has reached the daemon's broker, leave it for its next start."""
    if (prefix := store.fact("prefix")) is None:  # no daemon has run, and so nothing was published
        return None
    topics = retained(prefix, store.fact("discovery_prefix") or config.home_assistant.prefix, station)
    failure, broker = None, str(Broker.parse(config.broker))
    try:
        _clear(config, topics)
    except EdgeagentError as error:
        failure = error
    if failure or store.fact("broker") != broker:
        first = max((number for number, _, _ in store.outbox()), default=0) + 1
        for number, topic in enumerate(topics, start=first):
            store.post(number, topic, b"")
    return failure


def _clear(config: Config, topics: list[str]) -> None:
    """Raises EdgeagentError if the broker cannot be reached, or refuses."""
    with visit(config) as link:
        for topic in topics:
            link.publish(topic, b"")
        if not link.flush(_PATIENCE_SECONDS):
            raise EdgeagentError(link.problem or f"the broker at {link.broker} does not answer")
        if refusals := list(link.sender.refused.values()):
            raise EdgeagentError(f"the broker refused to clear {refusals[0]}")
