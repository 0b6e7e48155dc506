"""An emulated Cortex-A53 with 512 MB and no network, and the shell of its sudo user on a serial console."""

import contextlib
import re
import socket
import subprocess
import time

from edgeagent.readings import format_time

PATIENCE = 1200
WRITES_A_SECOND = 100
"""A slow card keeps a save open for long enough to be hit by a power cut."""


class Board:
    """It starts with a fresh copy of the image. All that its console shows is added to `console.log`."""

    def __init__(self, folder):
        self.folder, self.shown, self._qemu = folder, "", None
        subprocess.run(["cp", "--sparse=always", "base.img", "card.img"], cwd=folder, check=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._qemu:
            self.cut_power()

    def boot(self, at):
        """Switch it on with its clock at this time, and wait for the shell."""
        self._console, far_end = socket.socketpair()
        command = f"""qemu-system-aarch64 -M virt -cpu cortex-a53 -smp 2 -m 512 -nic none -display none
            -no-reboot -rtc base={format_time(at).removesuffix("Z")} -kernel vmlinuz -initrd initrd
            -drive file=card.img,format=raw,if=none,id=card,throttling.iops-write={WRITES_A_SECOND}
            -drive file=kit.img,format=raw,if=none,id=kit,readonly=on
            -device virtio-blk-device,drive=kit -device virtio-blk-device,drive=card
            -chardev socket,id=console,fd={far_end.fileno()} -serial chardev:console"""
        kernel = "console=ttyAMA0 panic=1 loglevel=1 systemd.show_status=no"
        with far_end:
            self._qemu = subprocess.Popen(
                [*command.split(), "-append", kernel], cwd=self.folder, pass_fds=[far_end.fileno()]
            )
        self.shown, self._read_to = "", 0
        self.expect(r"pi@board:~\$ ")
        self.run("stty -echo cols 2000; PS1=; set +H +m -o pipefail; export PAGER=cat")

    def cut_power(self):
        self._qemu.kill()
        self.wait_until_off()

    def wait_until_off(self):
        with contextlib.suppress(ConnectionResetError):
            while self._read(time.monotonic() + PATIENCE):
                pass
        self._qemu.wait()
        self._console.close()
        self._qemu = None

    def type(self, line):
        self._log(f"\n$ {line}\n")
        self._console.sendall(f"{line}\n".encode())

    def run(self, line, answers=None):
        """What a command prints. It must succeed. `answers` has what to type at each question."""
        begin, answers = self._read_to, answers or {}
        self.type(f'{line}; echo "<status $?>"')
        while not (found := self.expect("|".join([r"<status (\d+)>\n", *map(re.escape, answers)])))[1]:
            time.sleep(1)  # a program may drop what is typed while it switches the echo off
            self.type(answers[found[0]])
        printed = self.shown[begin : found.start()].strip()
        assert found[1] == "0", f"`{line}` ended with status {found[1]}:\n{printed}"
        return printed

    def wait_until(self, condition, seconds=300):
        """Repeat a command until it succeeds."""
        self.run(
            f"(SECONDS=0; until {{ {condition}; }} >/dev/null 2>&1; "
            f"do ((SECONDS < {seconds})) || exit; sleep 1; done)"
        )

    def expect(self, pattern, seconds=PATIENCE):
        """Read on to the next match in what the console shows."""
        deadline = time.monotonic() + seconds
        while not (found := re.compile(pattern).search(self.shown, self._read_to)):
            assert self._read(deadline), f"the board went off before it showed {pattern}"
        self._read_to = found.end()
        return found

    def _read(self, deadline):
        self._console.settimeout(max(deadline - time.monotonic(), 0.001))
        text = self._console.recv(65536).decode("ascii", "replace")
        self.shown += text.replace("\r", "")
        self._log(text.replace("\r", ""))
        return text

    def _log(self, text):
        with (self.folder / "console.log").open("a", encoding="utf-8") as log:
            log.write(text)
