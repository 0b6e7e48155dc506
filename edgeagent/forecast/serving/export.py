"""A frozen predictor as one self-contained ONNX file, features included."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from edgeagent import __version__
from edgeagent.forecast.ring import WINDOW
from edgeagent.forecast.serving import neighbours as near
from edgeagent.forecast.serving.features import layout_of
from edgeagent.forecast.serving.neighbours import NeighbourView, with_neighbours
from edgeagent.forecast.serving.predictor import Frozen, Weights, predict
from edgeagent.forecast.serving.session import open_session, require_agreement
from edgeagent.forecast.serving.stages import WEIGHT_SHAPES
from edgeagent.forecast.serving.trace import Tensor, trace
from edgeagent.forecast.serving.weather import with_weather
from edgeagent.readings import HORIZONS, STEP_SECONDS, format_time
from edgeagent.sources.weather.issue import WEATHER
from edgeagent.sources.weather.view import HOURS
from edgeagent.steps import NEIGHBOURS
from edgeagent_export.graph import Shape
from edgeagent_export.template import Template


class Form(NamedTuple):
    """What a file takes and gives."""

    horizons: int = HORIZONS
    weather: bool = False
    """Whether it takes the weather forecast as a further input."""
    neighbours: NeighbourView | None = None
    """Who they are and what is usual, if it takes their last hours as a further input."""


_PLAIN = Form()
_REACHES = [2**power for power in range(WINDOW.bit_length())]


def to_onnx(frozen: Frozen, station: str, form: Form = _PLAIN) -> bytes:
    """Build the file and check it against NumPy. Raises FreezeError where they disagree."""
    model = fill(build_template(frozen, form), frozen, station, form)
    check_onnx(model, frozen, form)
    return model


def kind_of(frozen: Frozen) -> Hashable:
    """Predictors of one kind share their template, in the plain form."""
    return frozen.columns, *_rows(frozen)


def build_template(frozen: Frozen, form: Form = _PLAIN) -> Template:
    """The part that needs onnx. The daemon's worker does only this, and so never loads onnxruntime."""
    from edgeagent_export.model import make_template  # imports onnx, which only the worker should hold

    def forecast(*symbols: Tensor) -> list[Tensor]:
        split = len(WEIGHT_SHAPES)
        return _forecast(frozen._replace(weights=Weights(*symbols[:split])), form, *symbols[split:])

    inputs: dict[str, tuple[type, Shape]] = {
        **{name: (np.float32, shape) for name, shape in WEIGHT_SHAPES.items()},
        "history": (np.float32, ("batch", WINDOW, len(frozen.columns))),
        "origin": (np.int64, ("batch",)),
    }
    if form.weather:
        inputs["weather"] = (np.float32, ("batch", HOURS, len(WEATHER)))
    if form.neighbours:
        inputs["neighbours"] = (np.float32, ("batch", near.HOURS, NEIGHBOURS))
    outputs = dict.fromkeys(_rows(frozen), ("batch", form.horizons))
    return make_template(trace(forecast, inputs, outputs), WEIGHT_SHAPES)


def fill(template: Template, frozen: Frozen, station: str, form: Form = _PLAIN) -> bytes:
    """The file."""
    metadata = {
        "columns": ",".join(frozen.columns),
        "step_seconds": str(STEP_SECONDS),
        "model": frozen.model,
        "station": station,
        "trained_until": format_time(frozen.origin * STEP_SECONDS),
        "edgeagent_version": __version__,
    }
    if form.weather:
        metadata["weather_columns"] = ",".join(WEATHER)
    if form.neighbours:
        metadata["neighbours"] = ",".join(form.neighbours.ids)
    return template.fill(dict(zip(WEIGHT_SHAPES, frozen.weights, strict=True)), metadata)


def check_onnx(model: bytes, frozen: Frozen, form: Form = _PLAIN) -> None:
    """Run the file in onnxruntime. Raises FreezeError unless it gives NumPy's numbers."""

    def wandering(*shape: int) -> Tensor:
        steps = np.random.default_rng(0).normal(0, 0.05, (2, *shape))
        return (20 * np.exp(steps.cumsum(axis=1))).astype(np.float32)

    origin = np.array([0, frozen.origin * STEP_SECONDS])
    feed = {"history": wandering(WINDOW, len(frozen.columns)), "origin": origin}
    if form.weather:
        feed["weather"] = wandering(HOURS, len(WEATHER))
    if form.neighbours:
        feed["neighbours"] = wandering(near.HOURS, NEIGHBOURS)
    served = open_session(model).run(None, feed)
    for output, expected in zip(served, _forecast(frozen, form, *feed.values()), strict=True):
        require_agreement(output, expected)


def _rows(frozen: Frozen) -> dict[str, int]:
    """By output: its row among the points."""
    return {"pm25": 1, "low": 0, "high": 2} if frozen.model == "blend" else {"pm25": 1}


def _forecast(frozen: Frozen, form: Form, history: Tensor, origin: Tensor, *further: Tensor) -> list[Tensor]:
    """The further inputs are the weather and then the neighbours, as far as the form has them."""
    window = _without_gaps(history.transpose(0, 2, 1))
    points, _, _, situation = predict(window, origin, layout_of(frozen.columns), frozen.weights)
    if form.neighbours:
        own, theirs, usual = (
            window[:, :1, -near.HOURS :],
            further[-1].transpose(0, 2, 1),
            form.neighbours.usual,
        )
        points, _ = with_neighbours(points, situation, origin, own, theirs, usual, frozen.neighbours)
    if form.weather:
        points, _, _ = with_weather(points, situation, origin, further[0].transpose(0, 2, 1), frozen.weather)
    return [points.take(np.array(row), axis=1)[:, : form.horizons] for row in _rows(frozen).values()]


def _without_gaps(window: Tensor) -> Tensor:
    """Fill NaN as a `Ring` does: from the step before, and at the start from the first that is known.

    A covariate whose latest value is NaN is absent. It becomes a constant, whose features are all zero.
    """
    filled = window
    for reach in _REACHES:  # each round doubles the longest gap that is closed
        earlier = np.concatenate([filled[:, :, :reach], filled[:, :, :-reach]], axis=2)
        filled = np.where(np.isnan(filled), earlier, filled)
    for reach in _REACHES:
        later = np.concatenate([filled[:, :, reach:], filled[:, :, -reach:]], axis=2)
        filled = np.where(np.isnan(filled), later, filled)
    pm25 = filled[:, :1]
    covariates = np.where(np.isnan(window[:, 1:, -1:]), pm25[:, :, -1:], filled[:, 1:])
    return np.concatenate([pm25, covariates], axis=1)
