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
@click.option("--http", metavar="HOST:PORT", help="Serve the status page there. Off by default.")
@click.option("--shard", metavar="I/N", help="Serve one of N shares of the stations; I is from 0 to N-1.")
@click.option("--prefix", metavar="TOPIC", help="Publish under this topic. Default: edgeagent.")
@click.option(
    "--agent-id", metavar="ID", help="This agent's id. Default: made once, and kept with the state."
)
@click.option(
    "--supervisor", metavar="URL", help="Run as a Home Assistant app: ask its Supervisor for what is not set."
)
def command(**flags: Any) -> None:
    """Run the daemon: readings in, forecasts out."""
    # Until the daemon has something to save. A container's first process would ignore the signal.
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
