"""A frozen predictor as one self-contained ONNX file, features included."""

from typing import NamedTuple

import numpy as np

from edgeagent import __version__
from edgeagent.forecast.ring import WINDOW
from edgeagent.forecast.serving import graphs
from edgeagent.forecast.serving import neighbours as near
from edgeagent.forecast.serving.features import Layout, layout_of
from edgeagent.forecast.serving.neighbours import NeighbourView, with_neighbours
from edgeagent.forecast.serving.predictor import Frozen, Weights, predict
from edgeagent.forecast.serving.session import open_session, require_agreement
from edgeagent.forecast.serving.stages import LAYOUT_INPUTS, WEIGHT_INPUTS, Inputs
from edgeagent.forecast.serving.trace import Tensor, trace
from edgeagent.forecast.serving.weather import with_weather
from edgeagent.readings import HORIZONS, STEP_SECONDS, format_time
from edgeagent.sources.weather.issue import WEATHER
from edgeagent.sources.weather.view import HOURS
from edgeagent.steps import NEIGHBOURS
from edgeagent_export.template import fill


class Form(NamedTuple):
    """What a file takes and gives."""

    horizons: int = HORIZONS
    weather: bool = False
    """Whether it takes the weather forecast as a further input."""
    neighbours: NeighbourView | None = None
    """Who they are and what is usual, if it takes their last hours as a further input."""


_PLAIN = Form()
_REACHES = [2**power for power in range(WINDOW.bit_length())]
_ROWS = {"pm25": 1, "low": 0, "high": 2}
"""By output: its row among the points."""


def to_onnx(frozen: Frozen, station: str, form: Form = _PLAIN) -> bytes:
    """The file, checked against NumPy. Raises FreezeError where they disagree."""
    model = assemble(frozen, station, form)
    check_onnx(model, frozen, form)
    return model


def build_template(form: Form = _PLAIN, frozen: Frozen | None = None) -> bytes:
    """It serves any columns and weights. Only the corrections' weights are built in, from `frozen`."""
    from edgeagent_export.model import make_template  # imports onnx, which the daemon does without

    def forecast(*symbols: Tensor) -> list[Tensor]:
        named = dict(zip(inputs, symbols, strict=True))
        layout = Layout(*(named.pop(name) for name in LAYOUT_INPUTS))
        weights = Weights(*(named.pop(name) for name in WEIGHT_INPUTS))
        return _forecast(named, layout, weights, form, frozen)

    inputs = _inputs(form, "columns") | LAYOUT_INPUTS | WEIGHT_INPUTS
    return make_template(trace(forecast, inputs, dict.fromkeys(_ROWS, ("batch", form.horizons))))


def assemble(frozen: Frozen, station: str, form: Form = _PLAIN) -> bytes:
    """The file, unchecked. In the plain form that takes no longer than copying its bytes."""
    template = graphs.read(graphs.TEMPLATE) if form == _PLAIN else build_template(form, frozen)
    outputs = dict.fromkeys(_ROWS if frozen.model == "blend" else ["pm25"], ("batch", form.horizons))
    weights = layout_of(frozen.columns)._asdict() | frozen.weights._asdict()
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
    return fill(template, _inputs(form, len(frozen.columns)), outputs, weights, metadata)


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
    expected = _forecast(feed, layout_of(frozen.columns), frozen.weights, form, frozen)
    for output, numbers in zip(served, expected, strict=False):  # only the blend has an interval
        require_agreement(output, numbers)


def _inputs(form: Form, columns: int | str) -> Inputs:
    inputs: Inputs = {
        "history": (np.float32, ("batch", WINDOW, columns)),
        "origin": (np.int64, ("batch",)),
    }
    if form.weather:
        inputs["weather"] = (np.float32, ("batch", HOURS, len(WEATHER)))
    if form.neighbours:
        inputs["neighbours"] = (np.float32, ("batch", near.HOURS, NEIGHBOURS))
    return inputs


def _forecast(
    inputs: dict[str, Tensor], layout: Layout, weights: Weights, form: Form, frozen: Frozen | None
) -> list[Tensor]:
    window, origin = _without_gaps(inputs["history"].mT), inputs["origin"]
    points, _, _, situation = predict(window, origin, layout, weights)
    if frozen and form.neighbours:
        own, theirs = window[:, :1, -near.HOURS :], inputs["neighbours"].mT
        usual = form.neighbours.usual
        points, _ = with_neighbours(points, situation, origin, own, theirs, usual, frozen.neighbours)
    if frozen and form.weather:
        points, *_ = with_weather(points, situation, origin, inputs["weather"].mT, frozen.weather)
    return [points.take(np.array(row), axis=1)[:, : form.horizons] for row in _ROWS.values()]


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
