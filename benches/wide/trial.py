"""One run of one case through one way in, in a home and a project of its own."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import fixtures
import procs
from agents import pim_alone
from mock_llm import MockLLM, Reply, Request, ToolCall
from way import END, Launch, Way, expect
from workspace import converse

PROMPT = "do the work"
# Room for the largest input, so that nothing is compacted unasked.
_CONTEXT_WINDOW = 10_000_000


class Cost(NamedTuple):
    wall_ms: float
    cpu_ms: float
    peak_mb: float


@dataclass(frozen=True)
class Case:
    name: str
    about: str  # with {} for the size
    size: int
    run: Callable[[Trial, int], None]
    ways: Collection[str] | None = None  # None for all


@dataclass(frozen=True)
class Bench:
    pim: Path
    root: Path
    mock: MockLLM
    timeout: float

    def run(self, case: Case, way: type[Way], size: int) -> Cost:
        trial = Trial(self, way)
        try:
            case.run(trial, size)
            return trial.cost()
        finally:
            trial.close()


class Trial:
    """A case sets up files and the model's script, and then uses `way`, which starts pim and the clock."""

    def __init__(self, bench: Bench, way: type[Way]) -> None:
        self._bench, self._way, self._root = bench, way, bench.root / "trial"
        self._session: Path | None = None
        self.project = self._root / "project"
        self.project.mkdir(parents=True)
        model = {"contextWindow": _CONTEXT_WINDOW, "input": ["text", "image"]}
        agent = pim_alone([str(bench.pim)], self._root, bench.mock.base_url, **model)
        self.home, self.env, self.write = agent.home, agent.env | {"PIM_NO_LOCAL_SCAN": "1"}, agent.write

    def resume(self, messages: int, compact_every: int | None) -> Path:
        """Gives the project a session to continue."""
        original = self._bench.root / f"session-{messages}-{compact_every}.jsonl"
        if not original.exists():
            fixtures.write_session(original, self.project, messages, compact_every)
        folder = self.home / f".pi/agent/sessions/-{str(self.project).replace('/', '-')}--"
        folder.mkdir(parents=True)
        self._session = Path(shutil.copyfile(original, folder / "long.jsonl"))
        return self._session

    def script(self, *replies: Reply) -> list[Request]:
        return converse(self._bench.mock, replies)

    def call(self, *calls: ToolCall) -> list[str]:
        """Runs a prompt to which the model answers with `calls`, and gives their results."""
        requests = self.script(Reply(calls=calls, chunk=500), Reply(END))
        self.way.prompt(PROMPT)
        results = requests[-1].tool_results()
        expect(len(results) == len(calls), f"{len(results)} results for {len(calls)} calls")
        return results

    @cached_property
    def way(self) -> Way:
        self.restart_clock()
        bench = self._bench
        return self._way(Launch(str(bench.pim), self.env, self.home, self.project, self._session, bench.timeout))

    def restart_clock(self) -> None:
        """Leaves out the time so far. Peak memory still counts from the start."""
        self._cpu, self._wall = procs.cpu_seconds(), time.monotonic()

    def cost(self) -> Cost:
        wall, cpu = time.monotonic() - self._wall, procs.cpu_seconds() - self._cpu
        return Cost(wall * 1000, cpu * 1000, self.way.peak_mb())

    def close(self) -> None:
        if "way" in vars(self):
            self.way.close()
        procs.kill_descendants()
        shutil.rmtree(self._root)
