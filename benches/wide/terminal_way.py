"""The full-screen terminal."""

from __future__ import annotations

import contextlib

from terminal import Terminal
from way import END, Launch, Way

# A question takes no keys at first, lest one meant for the draft answer it.
_QUESTION_SECONDS = 0.8


class Tui(Way):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._closing = contextlib.ExitStack()
        self.terminal = Terminal(launch.command(), launch.env, launch.project, launch.timeout)
        self.pid = self._closing.enter_context(self.terminal).process.pid
        self.terminal.wait_for("Ask anything")

    def prompt(self, text: str) -> None:
        self.command(text, "Done in")
        self.terminal.wait_for(END)

    def command(self, text: str, until: str) -> None:
        self.press(f"\x1b[200~{text}\x1b[201~\r", until)

    def choose_first(self, until: str) -> None:
        self.terminal.pause(_QUESTION_SECONDS)
        self.press("\r", until)

    def press(self, keys: str, until: str) -> None:
        self.terminal.send(keys)
        self.terminal.wait_for(until)

    def close(self) -> None:
        self._closing.close()
