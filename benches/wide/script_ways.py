"""The ways in for programs: `pim -p`, and RPC."""

from __future__ import annotations

import json
import threading
from typing import Any

from way import END, Launch, Way, expect, stop

import headless


class Print(Way):
    """Each step is a process of its own, which continues the session."""

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._peak_mb = 0.0

    def prompt(self, text: str) -> None:
        self.command(text, END)

    def command(self, text: str, until: str) -> None:
        launch, piped = self.launch, self.launch.home / "prompt.txt"
        piped.write_text(text)
        command = ["sh", "-c", 'exec "$@" <"$0"', str(piped), launch.pim, "--continue", "-p"]
        done = headless.run(command, launch.env, launch.project, launch.timeout)
        expect(done.status == 0 and until in done.stdout, f"exit {done.status}: {(done.stdout + done.stderr)[-300:]}")
        self._peak_mb = max(self._peak_mb, done.peak_rss_mb)

    def peak_mb(self) -> float:
        return self._peak_mb

    def close(self) -> None:
        pass


class Rpc(Way):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._process = launch.spawn(launch.command("--mode", "rpc"))
        self.pid = self._process.pid

    def prompt(self, text: str) -> None:
        self.request({"type": "prompt", "message": text})
        expect(END.encode() in self._read_until("agent_end"), "the run ended without the reply")
        self._read_until("agent_settled")

    def command(self, text: str, until: str) -> None:
        expect(until.encode() in self.request({"type": "prompt", "message": text}), f"no {until!r} in the response")

    def request(self, fields: dict[str, Any]) -> bytes:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(fields).encode() + b"\n")
        self._process.stdin.flush()
        response = self._read_until("response")
        expect(b'"success":true' in response[:100], response[:300].decode(errors="replace"))
        return response

    def close(self) -> None:
        stop(self._process)

    def _read_until(self, kind: str) -> bytes:
        assert self._process.stdout
        start, alarm = f'{{"type":"{kind}"'.encode(), threading.Timer(self.launch.timeout, self._process.kill)
        alarm.start()
        try:
            for record in self._process.stdout:
                if record.startswith(start):
                    return record
        finally:
            alarm.cancel()
        raise EOFError(f"pim exited or timed out before {kind}")
