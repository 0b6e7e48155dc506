"""A command's way to change the state: by itself, or through the daemon that holds it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from edgeagent.daemon.command_socket import ask
from edgeagent.daemon.requests import Answer
from edgeagent.errors import EdgeagentError
from edgeagent.store.importing import Addition
from edgeagent.store.lock import InUseError, is_locked
from edgeagent.store.reader import Reader
from edgeagent.store.sqlite.erasing import Removal
from edgeagent.store.writer import Writer


class Access:
    """If no daemon has locked the folder, this locks it until `close`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.writer: Writer | None = None
        self.abandoned = False
        """A daemon stopped before it answered, and may have made that change already."""

    def close(self) -> None:
        if self.writer:
            self.writer.close()

    @contextlib.contextmanager
    def reading(self) -> Iterator[Reader]:
        if writer := self._take():
            yield writer
        else:
            with Reader(self._folder) as reader:
                yield reader

    def request(self, change: Addition | Removal) -> Answer | Writer:
        """The answer of the daemon that has made the change, or else the writer to make it with.

        Raises EdgeagentError.
        """
        while (writer := self._take()) is None:
            if (line := ask(self._folder, msgspec.msgpack.encode(change))) is not None:
                answer = msgspec.json.decode(line, type=Answer)
                if answer.error:
                    raise EdgeagentError(answer.error)
                return answer
            self.abandoned = True
        return writer

    def _take(self) -> Writer | None:
        with contextlib.suppress(OSError):  # the writer creates the folder, or says what is wrong with it
            if self.writer is None and is_locked(self._folder):
                return None
        with contextlib.suppress(InUseError):
            self.writer = self.writer or Writer(self._folder)
        return self.writer
