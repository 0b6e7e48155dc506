"""Does for `import` and `remove` what only the state's one writer may."""

import logging
import time

import msgspec

from edgeagent.bugs import Bugs
from edgeagent.daemon.dispatcher import Dispatcher
from edgeagent.daemon.saving.backups import Backups
from edgeagent.daemon.saving.saver import Saver
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.timekeeping.timekeeper import Timekeeper
from edgeagent.errors import EdgeagentError
from edgeagent.store.importing import Addition, Imported
from edgeagent.store.sqlite.erasing import Removal
from edgeagent.store.writer import Writer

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
        timekeeper: Timekeeper,
        bugs: Bugs,
    ) -> None:
        self._store, self._stations, self._bugs = store, stations, bugs
        self._backups, self._timekeeper = backups, timekeeper
        self._saver, self._dispatcher = saver, dispatcher

    def serve(self, request: bytes) -> bytes:
        """Do what has come through the command socket."""
        return msgspec.json.encode(self._answer(request))

    def _answer(self, request: bytes) -> Answer:
        try:
            self._dispatcher.save()
            if not request:
                return Answer()
            return self._serve(msgspec.msgpack.decode(request, type=Addition | Removal))
        except msgspec.DecodeError:
            return Answer(error="the daemon is of another version than this command: restart it")
        except EdgeagentError as error:
            return Answer(error=str(error))
        except Exception as error:
            self._bugs.report(error, "an import or a removal")
            return Answer(error=f"the daemon met a bug, which its log shows: {error!r}")

    def _serve(self, request: Addition | Removal) -> Answer:
        if trouble := self._saver.trouble.text:
            return Answer(error=f"nothing was changed. The daemon says: {trouble}")
        answer = Answer()
        self._timekeeper.trust_clock()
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
