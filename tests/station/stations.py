"""Stations to test with, and a store that is a dict."""

import msgspec

from edgeagent.advice.judgement import next_outlook
from edgeagent.advice.outlook import Wishes
from edgeagent.advice.switches import Switches
from edgeagent.forecast.settings import ModelSettings, Settings
from edgeagent.outlets.mqtt import payloads
from edgeagent.readings import Reading
from edgeagent.reports.backtest import Collector
from edgeagent.station.restore import STATIONS, Relearning, Saved, restore
from edgeagent.steps import Step


def with_model(**model):
    return Settings(model=ModelSettings(**model))


def backtest_of(forecasts, settings=None, horizons=24):
    collector = Collector(settings or Settings(), horizons)
    for forecast in forecasts:
        collector.add(forecast)
    return collector.backtest("porch")


def outlooks_of(forecasts):
    """The payload of each one's outlook."""
    outlook, switches, said = None, Switches(None), []
    for forecast in forecasts:
        outlook = next_outlook(forecast, outlook, Wishes(), switches)
        said.append(msgspec.to_builtins(payloads.outlook(outlook)))
    return said


class Driven:
    """A station with its published forecasts and what a driver would have saved of it."""

    def __init__(self, clock="replay", settings=None, weather=None):
        self.clock, self.settings = clock, settings or Settings()
        self.station = STATIONS[clock]("porch", self.settings, weather=weather)
        self.forecasts = []
        self.checkpoint = None
        self._saved = {}

    @property
    def last(self):
        return self.forecasts[-1]

    @property
    def steps(self):
        """By start time."""
        self.save()
        return {i * 3600: msgspec.msgpack.decode(blob, type=Step) for i, blob in sorted(self._saved.items())}

    def mean(self, start, quantity="pm25"):
        step = self.steps[start]
        mean = step.means().get(quantity)
        return mean and (step.corrected(mean, self.settings.correct) if quantity == "pm25" else mean)

    def feed(self, rows, **fields):
        """Each (time, values) arrives at its own time."""
        for time, values in rows:
            self.send(time, values, time=time, **fields)
        return self

    def send(self, now, values, *, time=None, retained=False, **fields):
        self.tick(now)
        self.forecasts += self.station.add(
            Reading("porch", time, values, **fields), now, "retained" if retained else None
        )
        return self.tick(now)

    def tick(self, now):
        if self.station.clock.displaced(now):
            self.restart(now)
            self.forecasts += [self.station.forecast] if self.station.forecast else []
        self.forecasts += self.station.tick(now)
        return self

    def finish(self):
        self.forecasts += self.station.finish()
        return self

    def save(self):
        self._saved |= {step.index: msgspec.msgpack.encode(step) for step in self.station.take_steps()}

    def restart(self, now=0.0, *, state=True, relearn=True):
        self.save()
        saved = Saved(self.history, self.station.state() if state else None, self.checkpoint)
        self.station = restore(
            STATIONS[self.clock],
            "porch",
            self.settings,
            saved,
            now,
            weather=self.station.trainer.weather,
            wait=False,
        )
        return self.relearn() if relearn else self

    def relearn(self):
        if self.station.to_relearn:
            relearning = Relearning(self.station, self.history)
            while relearning.advance():
                pass
            self.station.repeat()
        return self

    def history(self, since, until):
        return (step for step in self.steps.values() if since <= step.index < until)

    def messages(self):
        return [forecast.message() for forecast in self.forecasts]
