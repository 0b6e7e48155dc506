import logging
import os
import subprocess
import sys
from concurrent.futures import Future

import numpy as np
import pytest

from edgeagent.forecast.serving import stages
from edgeagent.forecast.serving.runtime import Runtime
from edgeagent.forecast.serving.worker import InlineWorker
from edgeagent.models.gram import Gram
from edgeagent.station.station import Station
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


class Unfinished(InlineWorker):
    """Builds the serving model, and leaves each refit to the test."""

    def __init__(self):
        self.refits = []

    def submit(self, function, /, *args):
        if not args:
            return super().submit(function)
        self.refits.append((Future(), function, args))
        return self.refits[-1][0]


def live_on(worker):
    driven = Driven("live")
    driven.station = Station("porch", driven.settings, Runtime(worker), "live")
    return driven


def scn_differs_from_factory(driven):
    members = next(f.members for f in reversed(driven.forecasts) if f.members is not None)
    return not np.array_equal(members[2], members[4])


def test_the_live_clock_does_not_wait_for_a_refit():
    worker, rows = Unfinished(), air(200)
    driven = live_on(worker).feed(rows[:170])
    ((job, function, args),) = worker.refits
    assert not scn_differs_from_factory(driven)
    job.set_result(function(*args))
    assert scn_differs_from_factory(driven.feed(rows[170:]))


def test_a_failed_refit_is_counted_and_asked_for_again():
    worker, rows = Unfinished(), air(240)
    driven = live_on(worker).feed(rows[:100])
    worker.refits[0][0].set_exception(RuntimeError("the worker died"))
    driven.feed(rows[100:])
    assert driven.station.summary().freezes_failed == 1
    assert len(worker.refits) == 2
    assert all(map(sane, driven.messages()))


@pytest.mark.parametrize("steps", [5, 24])
def test_a_grown_station_freezes_at_the_set_interval(steps):
    rows, driven = air(360), Driven(settings=with_model(freeze_steps=steps))
    before = driven.feed(rows[:240]).station.freezes
    assert driven.feed(rows[240:]).station.freezes - before == 120 // steps


def test_telemetry_is_off_before_onnxruntime_is_imported():
    watch = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'onnxruntime'"
        " and print(os.environ.get('ORT_DISABLE_TELEMETRY')))\n"
        "from edgeagent.forecast.serving.runtime import Runtime\n"
        "from edgeagent.forecast.serving.worker import InlineWorker\n"
        "Runtime(InlineWorker())"
    )
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", watch], env=env, text=True).split() == ["1"]
