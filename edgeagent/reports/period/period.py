"""A month or a year in the local time zone. An hour belongs to the day on which it starts."""

import math
import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edgeagent.readings import STEP_SECONDS
from edgeagent.words.language import tr
from edgeagent.words.wording import dated


class Period(NamedTuple):
    year: int
    month: int | None = None

    @classmethod
    def parse(cls, month: str | None, year: str | None) -> Self:
        """From one of the two. Raises ValueError."""
        pattern = r"(19[7-9]\d|2\d\d\d)" + ("" if month is None else r"-(0?[1-9]|1[0-2])")
        if (month is None) == (year is None) or not (found := re.fullmatch(pattern, month or year or "")):
            raise ValueError(tr("Give either a month such as 2026-03, or a year such as 2026."))
        return cls(*map(int, found.groups()))

    def __str__(self) -> str:
        return f"{self.year}-{self.month:02}" if self.month else str(self.year)

    @property
    def name(self) -> str:
        return dated(datetime.combine(self.first_day, time()), tr("%OB %Y")) if self.month else str(self.year)

    @property
    def query(self) -> str:
        return f"{'month' if self.month else 'year'}={self}"

    @property
    def first_day(self) -> date:
        return date(self.year, self.month or 1, 1)

    @property
    def days(self) -> list[date]:
        return [self.first_day + timedelta(n) for n in range((self.moved(1).first_day - self.first_day).days)]

    def moved(self, periods: int) -> "Period":
        if self.month is None:
            return Period(self.year + periods)
        year, month = divmod(12 * self.year + self.month - 1 + periods, 12)
        return Period(year, month + 1)

    def edges(self) -> NDArray[np.int64]:
        """The first step of each day, and the one after the last."""
        midnights = (datetime.combine(day, time()) for day in (*self.days, self.moved(1).first_day))
        return np.array([math.ceil(midnight.timestamp() / STEP_SECONDS) for midnight in midnights])
