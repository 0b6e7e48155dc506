"""On-device 24-hour PM2.5 forecasts for MQTT air-quality sensors.

The public Python surface is `edgeagent.models`. Every other module is private.
"""

import os

__version__ = "0.1.0"

# onnxruntime reads this once, at import, and otherwise sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
