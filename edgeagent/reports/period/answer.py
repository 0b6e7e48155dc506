"""A period's report in a few sentences."""

from datetime import datetime, time

import numpy as np

from edgeagent.reports.period.limits import LEAST_HOURS, LIMITS
from edgeagent.reports.period.survey import COMPLETE, Survey
from edgeagent.words.language import N_, number, tr, trn
from edgeagent.words.wording import dated, percent, tenths

DISCLAIMER = N_(
    "These are not regulatory measurements, so they cannot show that a legal limit was kept or broken. "
    "Low-cost sensors can be off by a factor of two, above all in damp air."
)
_ALIKE = 0.1
_WHO = LIMITS["pm25"]["who"]


def headline(survey: Survey) -> str:
    pm25 = survey.figures["pm25"]
    if not pm25.hours:
        return tr("There are no sound measurements for this period.")
    if not pm25.valid_days:
        return tr("No day has the {hours} measured hours that a daily mean needs.", hours=LEAST_HOURS)
    if not pm25.days_over["who"]:
        return tr("The air was within the WHO's daily guideline on every measured day.")
    return trn(
        "The air was over the WHO's daily guideline on {over} of {count} measured day.",
        "The air was over the WHO's daily guideline on {over} of {count} measured days.",
        pm25.valid_days,
        over=pm25.days_over["who"],
    )


def sentences(survey: Survey) -> list[str]:
    """What follows the headline."""
    pm25, ranked, said = survey.figures["pm25"], survey.ranked, []
    if pm25.mean is None or _WHO.year is None:
        return []
    said.append(tr("Fine dust (PM2.5) averaged {mean} µg/m³.", mean=tenths(pm25.mean)))
    if survey.completeness < COMPLETE:
        said.append(tr("Only {share} of the period was measured.", share=percent(survey.completeness)))
    elif not (survey.period.month or survey.is_running) and pm25.mean > (1 + _ALIKE) * _WHO.year:
        times = number(f"{pm25.mean / _WHO.year:.1f}")
        said.append(tr("That is {times} times the WHO's guideline for a year.", times=times))
    if pm25.valid_days > 1:
        worst = int(np.nanargmax(survey.days))
        day = dated(datetime.combine(survey.period.days[worst], time()), tr("%-d %B"))
        said.append(tr("The worst day was {day}, at {mean}.", day=day, mean=tenths(survey.days[worst])))
    if len(ranked) > 1:
        highest, lowest = (f"{one.subject.name} ({tenths(one.pm25.mean)})" for one in (ranked[0], ranked[-1]))
        said.append(tr("It was worst at {worst} and best at {best}.", worst=highest, best=lowest))
    if change := survey.change:
        said.append(_against(*change))
    if survey.is_running:
        said.append(tr("The period is not over yet."))
    return said


def _against(before: float, now: float) -> str:
    if abs(now - before) <= _ALIKE * before or not before:
        return tr("It was about the same as a year before.")
    if now > before:
        return tr("PM2.5 was {share} higher than a year before.", share=percent(now / before - 1))
    return tr("PM2.5 was {share} lower than a year before.", share=percent(1 - now / before))
