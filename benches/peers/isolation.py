"""Moves this program into a network namespace that has only loopback."""

from __future__ import annotations

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

_INSIDE = "PIM_BENCH_ISOLATED"
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def enter() -> bool:
    """Restart the program under `unshare`; True once inside, False if that is not possible here."""
    if os.environ.get(_INSIDE):
        with socket.socket() as sock:
            fcntl.ioctl(sock, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return True
    unshare = ["unshare", "--net"] + (["--map-root-user"] if os.geteuid() else [])
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode:
        return False
    os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], {**os.environ, _INSIDE: "1"})
