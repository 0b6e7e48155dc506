"""Writing a file whole or not at all, through a draft that takes its name once it is on the disk."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from edgeagent.errors import EdgeagentError

PRIVATE_FILE = 0o640
"""The mode of the state's files. The service's group may read them, for `status` and `history`."""
_MAX_LINKS = 40


def write_file(path: Path, content: bytes, mode: int = 0o666) -> None:
    """As `writing`, for content that is at hand."""
    with writing(path, mode) as file:
        file.buffer.write(content)


@contextlib.contextmanager
def writing(path: Path, mode: int = 0o666) -> Iterator[TextIO]:
    """Open a path that a user named, for UTF-8 text. Raises EdgeagentError if it cannot be written.

    A link is followed. A pipe, a device or /dev/stdout cannot be replaced, and is written to directly.
    """
    kept = ""
    try:
        with contextlib.ExitStack() as stack:
            target: int | Path
            if (descriptor := _descriptor(path)) is not None:
                target = os.dup(descriptor)
            elif path.exists() and not path.is_file():
                target = path
            else:
                kept = ". The file that was there is unchanged" if path.exists() else ""
                target = stack.enter_context(replacing(Path(os.path.realpath(path)), mode))
            yield stack.enter_context(open(target, "w", encoding="utf-8", newline=""))  # noqa: PTH123
    except BrokenPipeError:
        raise  # the reader has had enough, which is no failure
    except OSError as error:
        raise EdgeagentError(f"cannot write {path}: {error.strerror or error}{kept}") from error


@contextlib.contextmanager
def replacing(path: Path, mode: int = 0o666, *, draft: Path | None = None) -> Iterator[Path]:
    """An empty draft, which takes the place of `path` if the block succeeds. Raises OSError.

    An existing file keeps its mode and owner. A new one gets `mode` less the umask, and its folder's owner,
    so that what is written under sudo stays usable. The only writer of a folder should name its `draft`:
    what a power cut leaves of it is then cleared by the next write.
    """
    draft = draft or path.with_name(f".edgeagent-{os.urandom(4).hex()}.tmp")
    old = path.stat() if path.is_file() else None
    owner = old or path.parent.stat()
    draft.unlink(missing_ok=True)
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else mode)
    try:
        yield draft
        with contextlib.suppress(OSError):  # only root may give a file away
            os.fchown(descriptor, owner.st_uid, owner.st_gid)
        if old:
            with contextlib.suppress(OSError):  # FAT has no modes
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
        os.fsync(descriptor)
        draft.replace(path)
    finally:
        os.close(descriptor)
        with contextlib.suppress(OSError):
            draft.unlink()
    _sync_folder(path.parent)


def make_folder(folder: Path) -> None:
    """Make a private folder, unless it is there. Like a new file, it gets its parent's owner."""
    if not folder.is_dir():
        folder.mkdir(0o750)
        owner = folder.parent.stat()
        with contextlib.suppress(OSError):
            os.chown(folder, owner.st_uid, owner.st_gid)


def _sync_folder(folder: Path) -> None:
    """Make a new name outlast a power cut, where the file system can."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _descriptor(path: Path) -> int | None:
    """The open file of ours that a path such as /dev/stdout stands for."""
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
