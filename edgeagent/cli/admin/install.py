"""Installing and removing the service, as plans that can be shown before they are carried out.

Every plan can be run again: what is already in place is kept.
"""

import os
import pwd
import shlex
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edgeagent.cli.admin import unit
from edgeagent.config.locations import SERVICE_CONFIG, SERVICE_STATE
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.files import replacing

UNIT = Path("/etc/systemd/system/edgeagent.service")
_USER = "edgeagent"
_FIXES = {"restart": "See why with: journalctl -u edgeagent -n 20"}


class Action(NamedTuple):
    """One change to the system."""

    description: str
    do: Callable[[], object]


def check_can_change() -> None:
    """Raise EdgeagentError unless this process may manage systemd's services."""
    if os.geteuid() != 0:
        raise EdgeagentError("this changes the system: run it again with sudo")
    if not shutil.which("systemctl") or subprocess.run(["systemctl", "show"], capture_output=True).returncode:
        raise EdgeagentError("systemd does not run here: have your own supervisor start `edgeagent run`")


def plan_install(source: Path | None, admin: str | None) -> list[Action]:
    """Set up the user, config, state folder and unit, and start the service.

    `source` is a config to copy in. `admin` is a user who should be able to read the config and state.
    """
    actions = []
    if not _service_user():
        # A group outlives its user while it has members, and useradd will not make it twice.
        options = ("--system", "--gid", _USER, "--no-create-home", "--shell", "/usr/sbin/nologin")
        actions += [
            _command("groupadd", "--system", "--force", _USER),
            _command("useradd", *options, "--home-dir", str(SERVICE_STATE), _USER),
        ]
    if admin and admin != "root":
        actions.append(_command("usermod", "--append", "--groups", _USER, admin))
    actions += _plan_config(source)
    if not SERVICE_STATE.exists():
        actions.append(Action(f"create {SERVICE_STATE}", partial(SERVICE_STATE.mkdir, 0o750, parents=True)))
    return [
        *actions,
        _command("chown", "--recursive", f"{_USER}:{_USER}", f"{SERVICE_STATE}/"),
        Action(f"write {UNIT}", partial(_write, UNIT, unit.render().encode(), 0o644)),
        _command("systemctl", "daemon-reload"),
        _command("systemctl", "enable", UNIT.name),
        _command("systemctl", "restart", UNIT.name),
    ]


def plan_removal(*, purge: bool) -> list[Action]:
    """Stop and remove the unit. Only `purge` also deletes the state, config and user."""
    actions = []
    if UNIT.exists():
        actions += [
            _command("systemctl", "disable", "--now", UNIT.name),
            Action(f"delete {UNIT}", UNIT.unlink),
            _command("systemctl", "daemon-reload"),
        ]
    if purge:
        for folder, what in ((SERVICE_STATE, "all history"), (SERVICE_CONFIG.parent, "the config")):
            if folder.exists():
                actions.append(Action(f"delete {folder}, with {what}", partial(_delete, folder)))
        if _service_user():
            actions.append(_command("userdel", _USER))
    return actions


def _plan_config(source: Path | None) -> list[Action]:
    from edgeagent.config import schema, starter  # only installing needs them, and they load NumPy

    present = os.path.lexists(SERVICE_CONFIG)
    if source is None and not present:
        text = starter.render(schema.Config(state_dir=SERVICE_STATE), SERVICE_CONFIG.parent)
        return [_place(f"write {SERVICE_CONFIG}, with the defaults", SERVICE_CONFIG, text.encode)]
    source = (source or SERVICE_CONFIG).absolute()
    companions = _companions(source)
    if present and source.samefile(SERVICE_CONFIG):
        paths = [SERVICE_CONFIG, *(SERVICE_CONFIG.parent / name for name in companions)]
        return [Action(f"keep {path}, and let the service read it", partial(_share, path)) for path in paths]
    actions = []
    copies = [(source.parent / name, SERVICE_CONFIG.parent / name) for name in companions]
    for origin, target in [*copies, (source, SERVICE_CONFIG)]:
        if target.exists() and target.read_bytes() != origin.read_bytes():
            old = target.with_name(f"{target.name}.old")
            actions.append(_place(f"keep the present {target} as {old.name}", old, target.read_bytes))
        actions.append(_place(f"copy {origin} to {target}", target, origin.read_bytes))
    return actions


def _companions(source: Path) -> list[Path]:
    """Check that a config can serve the service, and list the files beside it that must go with it."""
    from edgeagent.config.loading import load_config, named_paths

    load_config(source)
    paths = named_paths(source)
    if paths.pop("state_dir", SERVICE_STATE) != SERVICE_STATE:
        raise UsageError(
            f"{source}: the service keeps its state in {SERVICE_STATE}: remove state_dir. "
            "To use another disk, mount it there"
        )
    companions = []
    for key, path in paths.items():
        if not (source.parent / path.expanduser()).is_file():
            raise UsageError(f"{source}: {key}: there is no file {path}")
        if not (path.is_absolute() or path.parts[0].startswith("~") or ".." in path.parts):
            companions.append(path)
        elif not (path.is_absolute() and _readable_by_service(path)):
            raise UsageError(
                f"{source}: {key}: the service could not read {path}. Put the file beside the config and "
                f'write {key} = "{path.name}", and it is copied along'
            )
    return list(dict.fromkeys(companions))


def _readable_by_service(path: Path) -> bool:
    real = path.resolve()
    if unit.is_hidden(path) or unit.is_hidden(real):
        return False
    user = _service_user()

    def allows(place: Path, right: int) -> bool:
        status = place.stat()
        if user and status.st_uid == user.pw_uid:
            right <<= 6
        elif user and status.st_gid == user.pw_gid:
            right <<= 3
        return bool(status.st_mode & right)

    return allows(real, os.R_OK) and all(allows(folder, os.X_OK) for folder in real.parents)


def _service_user() -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(_USER)
    except KeyError:
        return None


def _place(description: str, path: Path, content: Callable[[], bytes]) -> Action:
    def do() -> None:
        _write(path, content(), 0o600)
        _share(path)

    return Action(description, do)


def _share(path: Path) -> None:
    """It may hold a password: the service's group may read it, and nobody else."""
    _run("chown", f"root:{_USER}", str(path))
    path.chmod(0o640)


def _write(path: Path, content: bytes, mode: int) -> None:
    umask = os.umask(0o022)  # a stricter one would lock the service out of its folders
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, mode) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise EdgeagentError(f"cannot write {path}: {error.strerror}") from error
    finally:
        os.umask(umask)


def _delete(folder: Path) -> None:
    """A mount point, or the far end of a link, is emptied and stays."""
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    if folder.is_symlink():
        folder.unlink()
    elif not folder.is_mount():
        folder.rmdir()


def _command(*words: str) -> Action:
    return Action(f"run: {shlex.join(words)}", partial(_run, *words))


def _run(*words: str) -> None:
    done = subprocess.run(words, capture_output=True, text=True, errors="replace")
    if done.returncode:
        fix = _FIXES.get(words[1], "Mend that and run this again: what is done is kept.")
        raise EdgeagentError(f"`{shlex.join(words)}` failed: {done.stderr.strip()}\n{fix}")
