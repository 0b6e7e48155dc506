"""Does for `import` and `remove` what only the state's one writer may."""

import logging
import time

import msgspec

from edgeagent.bugs import Bugs
from edgeagent.daemon.dispatcher import Dispatcher
from edgeagent.daemon.redating import Redating
from edgeagent.daemon.saving.backups import Backups
from edgeagent.daemon.saving.saver import Saver
from edgeagent.daemon.stations import Stations
from edgeagent.errors import EdgeagentError
from edgeagent.store.importing import Addition, Imported
from edgeagent.store.requests import answer_one
from edgeagent.store.sqlite.erasing import Removal
from edgeagent.store.writer import Writer

_LOOK_SECONDS = 0.5

_log = logging.getLogger(__name__)


class Answer(msgspec.Struct):
    imported: Imported | None = None
    leftovers: list[str] = []
    """The files that may still hold what was removed."""
    error: str | None = None


class Requests:
    """One at a time, so that readings are taken in between."""

    def __init__(
        self,
        store: Writer,
        stations: Stations,
        saver: Saver,
        dispatcher: Dispatcher,
        backups: Backups,
        redating: Redating,
        bugs: Bugs,
    ) -> None:
        self._store, self._stations, self._bugs = store, stations, bugs
        self._backups, self._redating = backups, redating
        self._saver, self._dispatcher = saver, dispatcher
        self._looked = self._served = 0.0

    def tend(self) -> None:
        elapsed = time.monotonic()
        # An import of many stations sends the next at once.
        if elapsed - self._looked >= _LOOK_SECONDS or elapsed - self._served < _LOOK_SECONDS:
            self._looked = elapsed
            if answer_one(self._store.folder, lambda request: msgspec.json.encode(self._answer(request))):
                self._served = time.monotonic()

    def _answer(self, request: bytes) -> Answer:
        try:
            return self._serve(msgspec.msgpack.decode(request, type=Addition | Removal))
        except msgspec.DecodeError:
            return Answer(error="the daemon is of another version than this command: restart it")
        except EdgeagentError as error:
            return Answer(error=str(error))
        except Exception as error:
            self._bugs.report(error, "an import or a removal")
            return Answer(error=f"the daemon met a bug, which its log shows: {error!r}")

    def _serve(self, request: Addition | Removal) -> Answer:
        self._dispatcher.save()
        if trouble := self._saver.trouble.text:
            return Answer(error=f"nothing was changed. The daemon says: {trouble}")
        answer = Answer()
        self._redating.trust()
        if isinstance(request, Removal):
            self._backups.cancel()
            self._stations.erase(request, time.time())
            self._dispatcher.deliver()  # the topics that it clears are saved until then
            answer.leftovers = self._store.sweep(request)
            _log.info("%s %s: removed, as asked", "hours of" if request.span else "station", request.station)
        else:
            done = answer.imported = self._stations.add_history(request, time.time())
            _log.info(
                "station %s: imported %d hours, and replaced %d", done.station, done.added, done.replaced
            )
        self._dispatcher.save()
        if trouble := self._saver.trouble.text:
            return Answer(error=f"the change is not saved yet. The daemon says: {trouble}")
        return answer
