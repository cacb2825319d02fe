"""Whether a long session leaks: `python3 benches/wide/endurance.py target/release/pim`.

One session with default settings and a window of 64,000 tokens reads, edits, searches and runs commands in a git
repository: over RPC, in the terminal, with a web page open, and through Telegram. The first half of its turns come ten
to a prompt (a hundred in Telegram), and the rest from a single prompt. Handles, threads and children must not grow,
and memory only by what the index of the entries takes.
"""

from __future__ import annotations

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "peers"))

import fixtures
import procs
from agents import Pi, pim_alone
from mock_llm import MockLLM, Reply, Request, Step, ToolCall
from telegram_way import Telegram
from terminal import Terminal
from way import Launch, Way
from web_way import Web

WINDOW = 64_000
TURNS_PER_PROMPT = 10
# A chat takes one message a second.
TURNS_PER_TELEGRAM_PROMPT = 100
SAMPLES = 100
# A turn adds about 4,000 bytes to the history.
MOST_BYTES_PER_TURN = 600
# Longer than an idle thread stays in its pool.
REST_SECONDS = 12
TIMEOUT = 1800


@dataclass(frozen=True)
class Sample:
    handles: int
    threads: int
    children: int
    rss: int
    peak_rss: int
    cpu: float

    @staticmethod
    def of(pid: int) -> Sample:
        status = procs.status(pid)
        handles, children = len(os.listdir(f"/proc/{pid}/fd")), len(procs.descendants()) - 1
        rss, peak_rss = (1024 * status[name] for name in ("VmRSS", "VmHWM"))
        return Sample(handles, status["Threads"], children, rss, peak_rss, procs.cpu_seconds())


class Model(MockLLM):
    """Keeps no request, and samples pim while that waits for a reply."""

    def __init__(self, turns: int) -> None:
        super().__init__()
        self.turns, self.turn, self.pid = turns, 0, 0
        self.samples: list[Sample] = []
        # The last turn of each prompt.
        self.ends = [*range(TURNS_PER_PROMPT, turns // 2 + 1, TURNS_PER_PROMPT), turns]
        self._prose = fixtures.markdown(1)

    def step_for(self, request: Request) -> Step:
        if b'"tools":' not in request.raw:
            return Reply(f"A summary up to turn {self.turn}.\n\n{self._prose}")
        self.turn += 1
        if self.turn in (self.turns // 5, self.turns):
            time.sleep(REST_SECONDS)
        if self.turn % (self.turns // SAMPLES) == 0:
            self.samples.append(Sample.of(self.pid))
        text, tokens = f"Turn {self.turn}.\n\n{self._prose}", len(request.raw) // 4
        if self.turn in self.ends:
            return Reply(f"{text}Finished {self.turn}.", chunk=400, input_tokens=tokens)
        return Reply(text, [self._call()], chunk=400, input_tokens=tokens)

    def _call(self) -> ToolCall:
        turn = self.turn
        edit = {"oldText": f"first {turn - 1}\n", "newText": f"edited {turn}\n"}
        return [
            ToolCall("grep", {"pattern": "^line 1", "path": "notes.txt"}),
            ToolCall("write", {"path": "notes.txt", "content": f"first {turn}\n" + numbered(turn)}),
            ToolCall("edit", {"path": "notes.txt", "edits": [edit]}),
            ToolCall("read", {"path": "notes.txt"}),
            ToolCall("bash", {"command": f"echo {turn} > stamp.txt && cat notes.txt"}),
        ][turn % 5]


def numbered(turn: int) -> str:
    return "".join(f"line {line} of turn {turn}\n" for line in range(120))


def over_rpc(agent: Pi, project: Path, model: Model) -> Sample:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*agent.command, "--mode", "rpc"], env=agent.env, cwd=project, stdin=pipe, stdout=pipe
    ) as pim:
        assert pim.stdin and pim.stdout
        model.pid, reported = pim.pid, 0
        for end in model.ends:
            pim.stdin.write(b'{"type":"prompt","message":"Go on."}\n')
            pim.stdin.flush()
            for line in itertools.takewhile(lambda line: not line.startswith(b'{"type":"agent_settled"'), pim.stdout):
                reported += line.count(b'"role":"assistant"') if line.startswith(b'{"type":"agent_end"') else 0
            if not model.turn == reported == end:
                sys.exit(f"the run up to turn {end} stopped at {model.turn}, and agent_end has told of {reported}")
        return Sample.of(pim.pid)


def in_terminal(agent: Pi, project: Path, model: Model) -> Sample:
    with Terminal(agent.tui(), agent.env, project, TIMEOUT) as terminal:
        model.pid = terminal.process.pid
        terminal.wait_for_editor()
        terminal.clear_editor()
        for end in model.ends:
            terminal.send("\x1b[200~Go on.\x1b[201~\r")
            terminal.wait_for(f"Finished {end}.")
        terminal.pause(1)
        return Sample.of(model.pid)


def served(kind: type[Way], agent: Pi, project: Path, model: Model) -> Sample:
    if kind is Telegram:
        model.ends = [end for end in model.ends if end % TURNS_PER_TELEGRAM_PROMPT == 0]
    with closing(kind(Launch(agent.command[0], agent.env, agent.home, project, None, TIMEOUT))) as way:
        model.pid = way.pid
        for end in model.ends:
            way.command("Go on.", f"Finished {end}.")
        time.sleep(1)
        return Sample.of(model.pid)


def check_work(home: Path, turns: int) -> tuple[int, int]:
    """The size of the session's file and its number of compactions, if every turn did what it was meant to."""
    [session] = home.glob(".pi/agent/sessions/*/*.jsonl")
    history = session.read_bytes()
    replies, compactions = history.count(b'"role":"assistant"'), history.count(b'{"type":"compaction"')
    failures = history.count(b'"isError":true')
    recorded = sum(record.read_text().count("stamp.txt") for record in home.glob(".pim/checkpoints/prompts/*"))
    if (replies, failures, recorded) != (turns, 0, turns // 5) or not compactions:
        sys.exit(f"{replies} replies, {failures} failed calls, {recorded} checkpoints and {compactions} compactions")
    return len(history), compactions


def endures(pim: Path, drive: Callable[[Pi, Path, Model], Sample], turns: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch, Model(turns) as model:
        project = Path(scratch, "project")
        fixtures.write_repository(project, files=50)
        agent = pim_alone([str(pim)], Path(scratch), model.base_url, contextWindow=WINDOW, maxTokens=8192)
        last = drive(agent, project, model)
        procs.kill_descendants()
        size, compactions = check_work(agent.home, turns)

    # The second tenth, when all has warmed up, and the last. Each ends with a rest.
    tenth = SAMPLES // 10
    early, late = model.samples[tenth : 2 * tenth], model.samples[-tenth:]
    print(f"{turns} turns, {compactions} compactions, {size / 2**20:.1f} MB of history")
    misses = 0
    for name in ("handles", "threads", "children"):
        before, after = getattr(early[-1], name), getattr(late[-1], name)
        print(f"  {name:9} early {before}, late {after}")
        misses += after > before
    cpu = [1000 * (samples[-1].cpu - samples[0].cpu) / ((tenth - 1) * (turns // SAMPLES)) for samples in (early, late)]
    print(f"  CPU ms    early {cpu[0]:.2f} a turn, late {cpu[1]:.2f}")
    print("  RSS MB   ", *(f"{sample.rss / 2**20:.1f}" for sample in model.samples[tenth - 1 :: tenth]))
    growth = (last.peak_rss - early[-1].peak_rss) / (0.8 * turns)
    peaks = f"early {early[-1].peak_rss / 2**20:.1f}, at the end {last.peak_rss / 2**20:.1f}"
    print(f"  peak MB   {peaks}: {growth:.0f} bytes a turn; the limit is {MOST_BYTES_PER_TURN}")
    return not misses and growth <= MOST_BYTES_PER_TURN


def main() -> None:
    ways: dict[str, Callable[[Pi, Path, Model], Sample]] = {
        "rpc": over_rpc,
        "terminal": in_terminal,
        "web": partial(served, Web),
        "telegram": partial(served, Telegram),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pim", type=Path)
    parser.add_argument("--turns", type=int, default=10_000, help="a multiple of 1,000")
    parser.add_argument("--only", choices=ways)
    given = parser.parse_args()
    if given.turns <= 0 or given.turns % 1000:
        parser.error("--turns must be a multiple of 1,000")
    procs.adopt_orphans()
    passed = True
    for name in [given.only] if given.only else ways:
        print(f"{name}: ", end="", flush=True)
        passed &= endures(given.pim.resolve(), ways[name], given.turns)
    sys.exit(0 if passed else "something grew with the history")


if __name__ == "__main__":
    main()
