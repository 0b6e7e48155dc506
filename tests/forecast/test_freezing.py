import logging
import os
import subprocess
import sys

import numpy as np
import pytest

from edgeagent.forecast import trainer
from edgeagent.forecast.serving import stages
from edgeagent.models.gram import Gram
from tests.feeds import air, sane
from tests.station.stations import Driven, with_model


def unsolvable(self, ridge):
    raise np.linalg.LinAlgError("singular")


def not_finite(self, ridge):
    return np.full_like(self.cross, np.nan)


def disagreeing(*tensors, honest=stages.predict):
    return [result + 1 for result in honest(*tensors)]


@pytest.mark.parametrize(
    "fault",
    [(Gram, "solve", unsolvable), (Gram, "solve", not_finite), (stages, "predict", disagreeing)],
)
def test_a_bad_freeze_leaves_the_last_good_model_serving(fault, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    rows, driven = air(80), Driven()
    good = driven.feed(rows[:40]).station.frozen()
    with monkeypatch.context() as patch:
        patch.setattr(*fault)
        driven.feed(rows[40:65])
    assert driven.station.frozen() is good
    assert driven.station.summary().freezes_failed >= 3
    assert all(map(sane, driven.messages()))
    assert driven.feed(rows[65:]).station.frozen() is not good
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]


def scn_differs_from_factory(driven):
    members = next(f.members for f in reversed(driven.forecasts) if f.members is not None)
    return not np.array_equal(members[2], members[4])


def test_a_refit_gives_the_same_forecasts_whenever_it_is_done():
    rows, prompt = air(200), Driven("live")
    for row in rows:
        prompt.feed([row]).station.trainer.finish_refit()
    assert scn_differs_from_factory(prompt)
    assert prompt.messages() == Driven("live").feed(rows).messages()


def test_a_failed_refit_is_counted_and_asked_for_again(monkeypatch):
    rows, driven = air(240), Driven("live")
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "refit", lambda *_: 1 / 0)
        assert not scn_differs_from_factory(driven.feed(rows[:120]))
    assert scn_differs_from_factory(driven.feed(rows[120:]))
    assert driven.station.summary().freezes_failed == 1
    assert all(map(sane, driven.messages()))


@pytest.mark.parametrize("steps", [5, 24])
def test_a_grown_station_freezes_at_the_set_interval(steps):
    rows, driven = air(540), Driven(settings=with_model(freeze_steps=steps))
    before = driven.feed(rows[:420]).station.freezes
    assert driven.feed(rows[420:]).station.freezes - before == 120 // steps


def test_telemetry_is_off_before_onnxruntime_is_imported():
    watch = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'onnxruntime'"
        " and print(os.environ.get('ORT_DISABLE_TELEMETRY')))\n"
        "import edgeagent\n"
        "edgeagent.Forecaster().learn({'time': ['2026-03-04T10:00Z'], 'pm25': [9]}).forecast()"
    )
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", watch], env=env, text=True).split() == ["1"]
