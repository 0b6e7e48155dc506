"""A bug in one part must not stop the others, nor be blamed on anything but the agent."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

_REMEMBERED = 1000

_log = logging.getLogger(__name__)


class Bugs:
    """Counts the errors that are survived. One is logged the first time that it comes by its way."""

    def __init__(self) -> None:
        self.count = 0
        self._logged: set[object] = set()

    @contextmanager
    def contained(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.report(error, what)

    def report(self, error: Exception, what: str) -> None:
        self.count += 1
        way = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        bug = type(error), *way
        if bug not in self._logged:
            if len(self._logged) >= _REMEMBERED:
                self._logged.clear()
            self._logged.add(bug)
            _log.error("%s met a bug in edgeagent; please report this", what, exc_info=error)
