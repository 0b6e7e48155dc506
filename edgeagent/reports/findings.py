"""What one backtest shows, as the figures and the sentence of its report."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from edgeagent.forecast.risk import SPANS
from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS, format_time
from edgeagent.reports.backtest import Backtest
from edgeagent.reports.episodes import WarningScore, likely, score_warnings
from edgeagent.reports.scores import coverage_by_horizon, error_by_horizon, exceeded
from edgeagent.sources.weather.credits import CREDITS
from edgeagent.sources.weather.rows import HINDSIGHT
from edgeagent.sources.wording import counted, listed
from edgeagent.words import problems
from edgeagent.words.wording import percent, ratio, versus_persistence

CHARTED_STATIONS = 12
"""Every station is in the report's first table, and this many have their charts and claims too."""

_FEWEST_HOURS = 7 * 24
_CLEAR_GAIN, _SLIGHT_GAIN = 0.9, 0.98
_DOUBTED_SHARE, _THROUGHOUT = 0.1, 0.75
_RISK_GROUPS = 5
_FEWEST_EVENTS = 3
"""Fewer warnings, or episodes, say nothing of the next."""


class Errors(NamedTuple):
    """A predictor's mean absolute error by horizon, its ratios to persistence's, and each day's mean."""

    name: str
    by_horizon: Array
    ratios: Array
    ratio: float | None
    second_day: float | None


class RiskGroup(NamedTuple):
    """Forecasts that gave a like risk: how many, their mean risk, and how often the threshold was passed."""

    forecasts: int
    said: float
    happened: float


class Findings(msgspec.Struct, frozen=True, kw_only=True):
    """The figures of one station."""

    backtest: Backtest
    scored: int
    """The forecasts that have at least one known outcome."""
    model: Errors
    persistence: Errors
    unaided: Errors | None
    """The model's without the weather, where it had any."""
    members: list[Errors]
    coverage_by_horizon: Array
    coverage: float | None
    second_day_coverage: float | None
    episodes: WarningScore
    risks: dict[int, list[RiskGroup]]
    """By the steps that the risk looks ahead."""

    @property
    def judged(self) -> bool:
        """Whether there is enough data, and it ever changed."""
        return self.scored >= _FEWEST_HOURS and self.model.ratio is not None

    @property
    def helps(self) -> bool:
        """Whether there is enough data, and the model beat persistence on it."""
        return self.judged and (self.model.ratio or 0) < _SLIGHT_GAIN

    @property
    def warns_badly(self) -> bool:
        """Whether most warnings were false, or under a third of the episodes had one."""
        episodes, caught, _, warnings, false = self.episodes
        mostly_false = warnings >= _FEWEST_EVENTS and 2 * false > warnings
        return mostly_false or (episodes >= _FEWEST_EVENTS and 3 * caught < episodes)

    @property
    def is_doubted(self) -> bool:
        """Whether it disagreed with its neighbours for so long that its outcomes are not the air's."""
        if not (spells := self.backtest.spells):
            return False
        first, last = self.backtest.origins.item(0), self.backtest.origins.item(-1)
        doubted = sum((spell.end or last) - spell.start for spell in spells)
        return spells[-1].end is None or bool(doubted > _DOUBTED_SHARE * (last - first))

    @property
    def bad_share(self) -> float:
        """Of the measured hours."""
        current = self.backtest.current
        return float((current > self.backtest.threshold).sum() / max(np.isfinite(current).sum(), 1))

    @property
    def convinces(self) -> bool:
        """Whether the forecasts helped, and warnings were seen to work."""
        return self.helps and self.episodes.caught > 0 and not (self.warns_badly or self.is_doubted)

    @property
    def verdict(self) -> tuple[str, str]:
        """The answer to "would this work on my air?" in a few words, and the sentence behind it."""
        ratio = self.model.ratio
        if self.scored < _FEWEST_HOURS:
            hours = counted(self.scored, "hour")
            return "Too early to tell", f"Only {hours} could be scored, and it takes a week or more."
        if ratio is None:
            return "Nothing to forecast", "PM2.5 never changed, so repeating the last value was exact."
        if self.backtest.model == "persistence":
            return "This is the baseline", "Persistence repeats the last value. Try the blend to see a gain."
        answer = "Yes" if ratio < _CLEAR_GAIN else "A little" if self.helps else "No"
        reason = (
            f"Over {self.scored / 24:,.0f} days of data, the forecasts had {versus_persistence(ratio)}, "
            "which repeats the last value"
        )
        if self.coverage is not None:
            reason += f", and their 80% interval held {percent(self.coverage)} of the outcomes"
        episodes, caught, _, warnings, false = self.episodes
        if self.is_doubted:
            return "Check this sensor first", f"It disagreed with its neighbours. {reason}."
        if self.helps and (self.warns_badly or (episodes and not caught)):
            answer = "For the usual level, but not for warnings"
        elif self.helps and not caught:
            answer = "For the usual level, with warnings untested"
        if episodes:
            reason += f". A warning came before {caught:,} of {counted(episodes, 'episode')} of bad air"
        else:
            reason += f". {self._without_episodes.removesuffix('.')}"
        if warnings:
            reason += f". Of {counted(warnings, 'warning')}, {warnings - false or 'none'} came true"
        return answer, f"{reason}."

    @property
    def _without_episodes(self) -> str:
        limit, share = f"{self.backtest.threshold:g} µg/m³", self.bad_share
        if share > _THROUGHOUT:
            return f"The air was bad throughout, over {limit} in {percent(share)} of the hours."
        if share:
            return (
                f"The air was over {limit} in {percent(share)} of the hours, but no start of that was seen."
            )
        return f"The air never passed {limit}, so there was nothing to warn of."

    @property
    def hindsight(self) -> bool:
        """Whether the weather was what happened, not what had been forecast."""
        return self.backtest.weather is not None and HINDSIGHT in self.backtest.weather.sources

    @property
    def on_weather(self) -> str | None:
        """What the weather was worth, in sentences. None where there was none."""
        weather = self.backtest.weather
        if weather is None or self.unaided is None:
            return None
        text = (
            f"With the weather the error ratio was {ratio(self.model.ratio)}, and without it "
            f"{ratio(self.unaided.ratio)}. It was known for "
            f"{percent(weather.forecasts / len(self.backtest.origins))} of the forecasts."
        )
        if self.hindsight:
            text += " The weather has no times of issue, so it is hindsight, and these figures flatter."
        credits = (f"{CREDITS[source]}." for source in sorted(weather.sources & CREDITS.keys()))
        return " ".join([text, *credits])

    @property
    def on_neighbours(self) -> list[str]:
        """A sentence for each time that it disagreed with them."""
        return [
            f"Warning, from {format_time(spell.start)} "
            f"until {format_time(spell.end) if spell.end else 'the end'}: "
            f"{problems.line(spell.notice.problem)}."
            for spell in self.backtest.spells
        ]

    @property
    def on_warnings(self) -> str:
        """How well bad air was foreseen, in sentences."""
        episodes, caught, hours_ahead, warnings, false = self.episodes
        limit = f"{self.backtest.threshold:g} µg/m³"
        text = self._without_episodes
        if episodes:
            text = f"Of {counted(episodes, 'episode')} over {limit}, a warning was on before {caught:,}"
            text += (
                "." if hours_ahead is None else f", typically {counted(round(hours_ahead), 'hour')} ahead."
            )
        if not warnings:
            return text
        return f"{text} Of {counted(warnings, 'warning')}, {false:,} proved false."


def on_network(stations: Sequence[Findings]) -> list[str]:
    """What several stations show together, in sentences. A sensor that others speak against is left out."""
    sound = [one for one in stations if not one.is_doubted]
    judged = [one for one in sound if one.judged]
    said = ["Too early to tell. No sound station has a week of changing PM2.5 to score."]
    if judged:
        episodes, caught, warnings, false = (
            sum(getattr(one.episodes, name) for one in judged)
            for name in ("episodes", "caught", "warnings", "false")
        )
        if episodes:
            said = [f"A warning came before {caught:,} of {counted(episodes, 'episode')} of bad air."]
        elif all(one.bad_share > _THROUGHOUT for one in judged):
            said = ["The air was bad throughout, so warnings could not be tested."]
        else:
            said = ["No start of bad air was seen, so warnings could not be tested."]
        if warnings:
            said.append(f"Of {counted(warnings, 'warning')}, {warnings - false or 'none'} came true.")
        said.append(
            "The forecasts did better than persistence, which repeats the last value, "
            f"at {sum(one.helps for one in judged)} of {counted(len(judged), 'station')}."
        )
        if unreliable := sum(one.helps and one.warns_badly for one in judged):
            said.append(f"At {unreliable} of those, the warnings could not be relied on.")
        if young := len(sound) - len(judged):
            said.append(f"It is too early to tell for {young} more.")
    if doubted := [one.backtest.title for one in stations if one.is_doubted]:
        said.append(f"Left out, since the neighbours disagree: {listed(doubted)}.")
    return said


def examine(backtest: Backtest) -> Findings:
    """Score a backtest from its first forecast on, so that the days of learning count too."""
    persistence = np.broadcast_to(backtest.current[:, None], backtest.outcomes.shape)
    baseline = error_by_horizon(backtest, persistence)

    def errors(name: str, medians: Array) -> Errors:
        by_horizon = error_by_horizon(backtest, medians)
        ratios = by_horizon / np.where(baseline > 0, baseline, np.nan)[: len(by_horizon)]
        return Errors(name, by_horizon, ratios, _mean(ratios[:HORIZONS]), _mean(ratios[HORIZONS:]))

    coverage = coverage_by_horizon(backtest)
    return Findings(
        backtest=backtest,
        scored=int(np.isfinite(backtest.outcomes).any(axis=1).sum()),
        model=errors(backtest.model, backtest.points[:, :, 1]),
        persistence=errors("persistence", persistence),
        unaided=backtest.weather and errors(f"{backtest.model} without weather", backtest.weather.unaided),
        members=[
            errors(name, medians)
            for name, medians in backtest.members.items()
            if name not in (backtest.model, "persistence")
        ],
        coverage_by_horizon=coverage,
        coverage=_mean(coverage[:HORIZONS]),
        second_day_coverage=_mean(coverage[HORIZONS:]),
        episodes=score_warnings(backtest, likely(backtest)),
        risks={
            steps: _risk_groups(risk, exceeded(backtest, steps))
            for steps, risk in zip(SPANS, backtest.risk.T, strict=True)
        },
    )


def _mean(values: Array) -> float | None:
    known = [value for value in values.tolist() if math.isfinite(value)]
    return sum(known) / len(known) if known else None


def _risk_groups(risk: Array, happened: Array) -> list[RiskGroup]:
    known = np.isfinite(risk) & np.isfinite(happened)
    risk, happened = risk[known], happened[known]
    groups = np.minimum((risk * _RISK_GROUPS).astype(int), _RISK_GROUPS - 1)
    masks = [groups == group for group in np.unique(groups)]
    return [
        RiskGroup(int(mask.sum()), float(risk[mask].mean()), float(happened[mask].mean())) for mask in masks
    ]
