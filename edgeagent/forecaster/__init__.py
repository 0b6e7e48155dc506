"""`edgeagent.Forecaster`: the core for a notebook or another program. See docs/python.md."""

from edgeagent.forecaster.forecaster import Forecaster
from edgeagent.forecaster.result import Forecast

__all__ = ["Forecast", "Forecaster"]
