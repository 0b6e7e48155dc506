"""Removing a station: its history and model, its retained topics and its Home Assistant device."""

from edgeagent.advice.switches import FACT, Switches
from edgeagent.cli.admin.survey import visit
from edgeagent.config.schema import Config
from edgeagent.errors import EdgeagentError
from edgeagent.outlets.mqtt.topics import agent_status, retained
from edgeagent.store.removing import put_removal
from edgeagent.store.sqlite.erasing import Removal
from edgeagent.store.writer import Writer

_PATIENCE_SECONDS = 10.0


def remove(store: Writer, config: Config, removal: Removal) -> tuple[list[str], EdgeagentError | None]:
    """Returns the files that may still hold it, and why its topics could not be cleared."""
    failure = None
    if memory := store.fact(FACT):
        switches = Switches(memory)
        switches.forget(removal.station)
        store.put_fact(FACT, switches.take_memory() or "")
    if not removal.span:
        failure = _retract(store, config, removal.station)
        store.remove(removal.station)
    put_removal(store, removal, config.settings, config.links.references)
    return store.sweep(removal), failure


def _retract(store: Writer, config: Config, station: str) -> EdgeagentError | None:
    """Clear a station's topics. Unless that has reached the daemon's broker, leave it for its next start."""
    if (prefix := store.fact("prefix")) is None:  # no daemon has run, and so nothing was published
        return None
    topics = retained(prefix, store.fact("discovery_prefix") or config.home_assistant.prefix, station)
    failure, done = None, False
    try:
        done = _clear(config, topics, agent_status(prefix, store.fact("agent_id") or "none"))
    except EdgeagentError as error:
        failure = error
    if not done:
        first = max((number for number, _, _ in store.outbox()), default=0) + 1
        for number, topic in enumerate(topics, start=first):
            store.post(number, topic, b"")
    return failure


def _clear(config: Config, topics: list[str], status: str) -> bool:
    """True if the broker is the daemon's, whose `status` it holds. Raises EdgeagentError if that fails."""
    with visit(config, [status]) as link:
        for topic in topics:
            link.publish(topic, b"")
        if not link.flush(_PATIENCE_SECONDS):
            raise EdgeagentError(link.problem or f"the broker at {link.broker} does not answer")
        if refusals := list(link.sender.refused.values()):
            raise EdgeagentError(f"the broker refused to clear {refusals[0]}")
        return bool(link.inbox)
