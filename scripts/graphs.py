"""Builds the ONNX graphs that the package ships, from the NumPy code that they record."""

from edgeagent.forecast.serving import graphs
from edgeagent.forecast.serving.export import build_template
from edgeagent.forecast.serving.stages import STAGES
from edgeagent.forecast.serving.trace import trace
from edgeagent_export.model import serialize


def build() -> dict[str, bytes]:
    stages = {name: serialize(trace(*stage)) for name, stage in STAGES.items()}
    return stages | {graphs.TEMPLATE: build_template()}


if __name__ == "__main__":
    for name, model in build().items():
        graphs.path(name).write_bytes(model)
