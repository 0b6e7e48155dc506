"""The app's entry point: turns its options into settings, gives up root, and becomes `edgeagent`."""

import json
import os
import pwd
import sys
from pathlib import Path

OPTIONS = Path("/data/options.json")
CONFIG = Path("/config/edgeagent.toml")


def main() -> None:
    for key, value in json.loads(OPTIONS.read_bytes()).items():
        text = ",".join(value) if isinstance(value, list) else value
        os.environ[f"EDGEAGENT_{key.upper()}"] = text if isinstance(text, str) else json.dumps(text)
    if CONFIG.exists():
        os.environ["EDGEAGENT_CONFIG"] = str(CONFIG)

    user, state = pwd.getpwnam("edgeagent"), Path(os.environ["EDGEAGENT_STATE_DIR"])
    state.mkdir(exist_ok=True)
    for path in (state, *state.rglob("*")):  # a restored backup may belong to root
        os.lchown(path, user.pw_uid, user.pw_gid)
    os.environ["HOME"] = str(state)
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.execvp("edgeagent", ["edgeagent", *sys.argv[1:]])


if __name__ == "__main__":
    main()
