"""Runs an agent's TUI on a pseudo-terminal: type keys, wait for text."""

from __future__ import annotations

import os
import select
import subprocess
import termios
import time
from pathlib import Path
from typing import Self

import procs
from screen import Screen

ROWS, COLUMNS = 40, 120
_PROBE = "§"
_PROBE_SECONDS = 0.02
_CLEAR_LINE = "\x15"  # Ctrl+U


class Terminal:
    """Methods that return a time give it on the `time.monotonic()` clock."""

    def __init__(self, argv: list[str], env: dict[str, str], cwd: Path, timeout: float) -> None:
        self.screen = Screen(ROWS, COLUMNS)
        self.bytes_written = 0
        self._timeout = timeout
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        self.started = self._last_output = time.monotonic()
        command = ["setsid", "--ctty", *argv]
        self.process = subprocess.Popen(command, env=env, cwd=cwd, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Let it exit by itself first, or a lock it leaves behind could delay the next run.
        self.process.terminate()
        try:
            self.pause(2)
        except EOFError:
            pass
        self.process.kill()
        self.process.wait()
        procs.kill_descendants()
        os.close(self._master)

    def send(self, keys: str) -> float:
        sent = time.monotonic()
        os.write(self._master, keys.encode())
        return sent

    def resize(self, rows: int, columns: int) -> None:
        """The screen starts blank, so what shows on it afterwards was drawn at the new size."""
        self.screen = Screen(rows, columns)
        termios.tcsetwinsize(self._master, (rows, columns))

    def shows(self, text: str) -> bool:
        return not self.screen.mid_frame and text in self.screen.text()

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._pump(left)

    def wait_for(self, text: str, present: bool = True) -> float:
        """When the output arrived that put `text` on screen (or took it off)."""
        deadline = time.monotonic() + self._timeout
        while self.screen.mid_frame or self.shows(text) != present:
            self._check(deadline, f"{text!r} {'not' if present else 'still'} on screen")
            self._pump(0.1)
        return self._last_output

    def wait_for_editor(self) -> float:
        """When the editor first echoed a key.

        Keys sent during start-up may be dropped, so the key is repeated; and it is sent only in raw
        mode, since until then the kernel would echo it.
        """
        deadline, next_probe = time.monotonic() + self._timeout, 0.0
        while not self.shows(_PROBE):
            self._check(deadline, "no key echoed")
            raw = not termios.tcgetattr(self._master)[3] & (termios.ECHO | termios.ICANON)
            if raw and time.monotonic() >= next_probe:
                next_probe = self.send(_PROBE) + _PROBE_SECONDS
            self._pump(0.001)
        return self._last_output

    def clear_editor(self) -> None:
        """Empty the editor and wait until that shows."""
        self.pause(0.2)
        self.send(_PROBE)
        self.wait_for(_PROBE)
        deadline = time.monotonic() + self._timeout
        while self.screen.mid_frame or self.shows(_PROBE):
            self._check(deadline, "editor not cleared")
            self.send(_CLEAR_LINE)
            self.pause(0.1)

    def submit(self, prompt: str) -> float:
        self.send(prompt)
        self.wait_for(prompt)
        self.pause(0.3)  # Enter straight after a burst of keys may be taken as part of a paste
        return self.send("\r")

    def _check(self, deadline: float, problem: str) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError(f"{problem} after {self._timeout:g} s; {self._summary()}")

    def _summary(self) -> str:
        return "screen ends: " + " ".join(self.screen.text().split())[-300:]

    def _pump(self, seconds: float) -> None:
        if not select.select([self._master], [], [], seconds)[0]:
            return
        try:
            data = os.read(self._master, 1 << 16)
        except OSError:
            raise EOFError(f"the agent exited; {self._summary()}") from None
        self._last_output = time.monotonic()
        self.bytes_written += len(data)
        if answers := self.screen.feed(data):
            os.write(self._master, answers)
