"""The `--model` option of `backtest` and `export`."""

from typing import get_args

import click
import msgspec

from edgeagent.forecast.settings import ModelName, Settings

model_option = click.option(
    "--model",
    type=click.Choice(get_args(ModelName)),
    metavar="NAME",
    help=f"One of {', '.join(get_args(ModelName))}. Default: the configured one, which is blend.",
)


def with_model(settings: Settings, name: ModelName | None) -> Settings:
    """The settings, with the model that the option names."""
    if name is None:
        return settings
    return msgspec.structs.replace(settings, model=msgspec.structs.replace(settings.model, name=name))
