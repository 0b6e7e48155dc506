"""Whether Home Assistant's API answers, and has PM2.5 sensors."""

from edgeagent.cli.admin.doctor.finding import Finding, failed, passed
from edgeagent.config.schema import Config
from edgeagent.sources.http import CallError


def check(config: Config) -> tuple[list[Finding], bool]:
    """The findings, and whether a sensor would be read. Nothing is called unless an address is set."""
    home = config.home_assistant
    if not (home.url and home.token):
        return [], False
    from edgeagent.sources.home_assistant.client import Client
    from edgeagent.sources.home_assistant.poller import Poller

    poller = Poller(Client(home.url, home.token), sensors=home.sensors and config.clock == "live")
    try:
        poller.poll()
    except CallError as error:
        fix = f"Check the {'token' if error.refused else 'url'} under [home_assistant]"
        return [failed("home", f"cannot read from Home Assistant: {error}", fix)], False
    count = len(poller.snapshot.sensors) if poller.snapshot else 0
    return [passed("home", f"Home Assistant answers; PM2.5 sensors read through it: {count}")], count > 0
