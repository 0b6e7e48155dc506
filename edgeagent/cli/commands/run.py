"""`edgeagent run`."""

import signal
import sys
from typing import Any

import click

from edgeagent.cli import options


@click.command()
@options.config
@options.broker
@options.topics
@options.state_dir
@options.clock
@options.places
@click.option("--http", metavar="HOST:PORT", help="Serve the status page at this address. Default: no page.")
@click.option(
    "--shard", metavar="I/N", help="Split the stations over N agents. This is agent I, from 0 to N-1."
)
@click.option("--prefix", metavar="TOPIC", help="The first part of the published topics. Default: edgeagent.")
@click.option(
    "--agent-id",
    metavar="ID",
    help="The id of this agent. Default: a generated id, stored in the state folder.",
)
@click.option(
    "--supervisor",
    metavar="URL",
    help="Run as a Home Assistant app, and get missing settings from the Supervisor at this address.",
)
def command(**flags: Any) -> None:
    """Run the agent, which reads sensors from the MQTT broker and publishes forecasts."""
    # A container's first process ignores SIGTERM by default. The daemon later sets its own handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    config = options.load_config(**flags)

    from edgeagent.daemon import wiring
    from edgeagent.daemon.process import logs

    logs.start_logging()
    if config.supervisor:
        from edgeagent.config.loading import given_keys
        from edgeagent.config.supervisor import supervised
        from edgeagent.daemon.waiting import waiting_page

        with waiting_page(config):
            config = supervised(config, given_keys(flags.pop("config_path"), **flags))
    wiring.run(config)
