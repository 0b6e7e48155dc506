"""On-device 48-hour PM2.5 forecasts for MQTT air-quality sensors.

The public Python surface is `Forecaster`, `Forecast` and `edgeagent.models`. Every other module is private.
"""

from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = ["Forecast", "Forecaster"]

if TYPE_CHECKING:
    from edgeagent.forecaster import Forecast, Forecaster
else:

    def __getattr__(name: str) -> object:
        """Import them on first use: every command comes through here, and must not load NumPy yet."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from edgeagent import forecaster

        return getattr(forecaster, name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
