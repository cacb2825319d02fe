"""Runs an agent to completion without a terminal, and measures it."""

from __future__ import annotations

import os
import select
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import procs

# Linux carries peak RSS across exec, so a child started straight from Python could never report less
# than Python's own size. A small shell forks the child instead, and holds it until the clock starts.
_LAUNCHER = 'exec 3<&0; { read -r _ <&3; out=$0; exec "$@" 3<&- </dev/null >"$out/stdout" 2>"$out/stderr"; } & echo $!'
_SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str
    wall: float
    cpu: float
    peak_rss_mb: float


def run(argv: list[str], env: dict[str, str], cwd: Path, timeout: float) -> Finished:
    """Needs `procs.adopt_orphans()`. Raises TimeoutError; leaves no process behind."""
    with tempfile.TemporaryDirectory() as out:
        command = ["sh", "-c", _LAUNCHER, out, *argv]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, bufsize=0, start_new_session=True
        ) as shell:
            assert shell.stdin and shell.stdout
            pid = int(shell.stdout.readline())
            shell.wait()
            exited = os.pidfd_open(pid)
            try:
                cpu_before, peak, start = procs.cpu_seconds(), 0.0, time.monotonic()
                shell.stdin.write(b"\n")
                while not select.select([exited], [], [], _SAMPLE_SECONDS)[0]:
                    if time.monotonic() - start > timeout:
                        raise TimeoutError(f"still running after {timeout:g} s")
                    peak = max(peak, procs.rss_mb())
                wall = time.monotonic() - start
                _, status, usage = os.wait4(pid, 0)
                cpu = procs.cpu_seconds() - cpu_before
            finally:
                os.close(exited)
                procs.kill_descendants()
        stdout, stderr = (Path(out, name).read_text(errors="replace") for name in ("stdout", "stderr"))
    return Finished(os.waitstatus_to_exitcode(status), stdout, stderr, wall, cpu, max(peak, usage.ru_maxrss / 1024))
