"""Where the config and the state are, unless the owner says."""

import os
from pathlib import Path

SERVICE_CONFIG = Path("/etc/edgeagent/config.toml")
SERVICE_STATE = Path("/var/lib/edgeagent")


def find_config(named: Path | None = None) -> Path | None:
    """The file to read: the one named, else `EDGEAGENT_CONFIG`, the service's, or the user's."""
    if path := named or os.environ.get("EDGEAGENT_CONFIG"):
        return Path(path)
    for usual in (SERVICE_CONFIG, _user_folder("XDG_CONFIG_HOME", ".config") / "config.toml"):
        try:
            usual.stat()
        except PermissionError:
            if usual == SERVICE_CONFIG:
                return usual  # reading it will say which permission is missing
        except OSError:
            continue
        else:
            return usual
    return None


def usual_state_dir() -> Path:
    if folders := os.environ.get("STATE_DIRECTORY"):
        return Path(folders.split(":")[0])
    return SERVICE_STATE if os.path.lexists(SERVICE_STATE) else _user_folder("XDG_STATE_HOME", ".local/state")


def _user_folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(f"~/{usual}")) / "edgeagent"  # noqa: PTH111
