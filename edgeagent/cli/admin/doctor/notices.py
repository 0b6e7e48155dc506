"""Whether the notices' addresses can be used. Nothing is sent."""

from collections.abc import Iterator

from msgspec.structs import replace

from edgeagent.cli.admin.doctor.finding import Finding, passed, raised, warned
from edgeagent.config.schema import Config
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.store.reader import NOTICES_FACT, Reader

_TRY = "`edgeagent notify --test` sends a sample."


def check(config: Config) -> Iterator[Finding]:
    if not config.notify.everyone():
        yield passed("notices", "none are sent; urls under [notify] would bring warnings to a phone")
        return
    from edgeagent.outlets.phones.address import addresses

    try:
        found = addresses(config)
    except UsageError as error:
        yield raised("notices", error)
        return
    yield passed("notices", "\n".join([*(f"{one.label} is a valid address" for one in found), _TRY]))
    for one in found:
        if one.is_public_topic:
            text = f"{one.label} is a topic on the public ntfy.sh, which anyone who guesses it can read"
            yield warned("notices", text, "Make its name long and random, or name your own server.")
    if config.clock != "live":
        yield warned("notices", "a replay sends none", "Run on the live clock to get them.")
    yield from _check_state(config)


def _check_state(config: Config) -> Iterator[Finding]:
    try:
        with Reader(config.state_dir) as store:
            failures = store.fact(NOTICES_FACT)
            names = {id: config.name(id) or store.settings(id).name or id for id in store.stations()}
    except EdgeagentError:
        return  # the state has a check of its own
    if failures:
        yield warned("notices", failures, f"Check the address and the network. {_TRY}")
    for table, recipient in config.notify.everyone().items():
        for name in recipient.stations:
            if not any(replace(recipient, stations=(name,)).follows(*known) for known in names.items()):
                text = f"{table}.stations: no station is called {name!r}, so it gives no notices"
                yield warned("notices", text, "Use a name that `edgeagent status` shows.")
