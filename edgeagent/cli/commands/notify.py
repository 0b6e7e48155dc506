"""`edgeagent notify`: try the notices' addresses."""

from pathlib import Path

import click

from edgeagent.cli import options
from edgeagent.errors import EdgeagentError, UsageError


@click.command("notify")
@click.option("--test", is_flag=True, help="Send a sample notice to each address.")
@options.config
def command(test: bool, config_path: Path | None) -> None:
    """List the addresses that notices are sent to, without showing their secrets."""
    config = options.load_config(config_path)
    if not config.notify.everyone():
        raise UsageError(
            'no notices are set up: put urls = ["ntfys://HOST/TOPIC"] under [notify] in the config'
        )

    from edgeagent.outlets.phones.address import addresses
    from edgeagent.outlets.phones.courier import SEND_SECONDS
    from edgeagent.words.language import speaking
    from edgeagent.words.notices import sample

    failures = []
    for address in addresses(config):
        if not test:
            click.echo(address.label)
            continue
        with speaking(address.recipient.language):
            sending = address.send(sample())
        try:
            sending.result(SEND_SECONDS)
            click.echo(f"Sent a sample to {address.label}.")
        except EdgeagentError as error:
            failures.append(str(error))
        except TimeoutError:
            failures.append(address.failure("it takes too long"))
    if failures:
        raise EdgeagentError("\n".join(failures))
