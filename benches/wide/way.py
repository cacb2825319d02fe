"""What a case can do through any way in."""

from __future__ import annotations

import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import procs
from workspace import Failed

END = "ENDOFREPLY"


def expect(holds: object, fault: str) -> None:
    if not holds:
        raise Failed(fault)


@dataclass(frozen=True)
class Launch:
    pim: str
    env: dict[str, str]
    home: Path
    project: Path
    session: Path | None  # the project's only one
    timeout: float

    def command(self, *arguments: str) -> list[str]:
        return [self.pim, *arguments, *(["--continue"] if self.session else [])]

    def spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, env=self.env, cwd=self.project, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )


class Way(ABC):
    """Starts pim. Each wait raises TimeoutError, EOFError or Failed if what it waits for does not come."""

    pid: int

    def __init__(self, launch: Launch) -> None:
        self.launch = launch

    @abstractmethod
    def prompt(self, text: str) -> None:
        """Waits until END has reached the user, and the run is over."""

    @abstractmethod
    def command(self, text: str, until: str) -> None:
        """Runs a slash command, and waits until `until` has reached the user."""

    def choose_first(self, until: str) -> None:
        """Answers the open question."""
        raise Failed("a script is asked no questions")

    def peak_mb(self) -> float:
        return procs.peak_rss_mb(self.pid)

    @abstractmethod
    def close(self) -> None: ...


def stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
