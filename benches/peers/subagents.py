"""How much memory subagents add: `python3 benches/peers/subagents.py target/release/pim`.

Each reads three files of 30 KB and runs a command, and none may answer until all have. pim's peak resident size is
compared with that of a session that does one such task itself.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import procs
from agents import pim_alone
from mock_llm import MockLLM, Reply, Request, Step, ToolCall

MOST_ADDED_MB = 64
FILES = ["a.py", "b.py", "c.py"]
WORK = [*(ToolCall("read", {"path": name}) for name in FILES), ToolCall("bash", {"command": "wc -l *.py"})]


class Model(MockLLM):
    """Plays the parent and every subagent, and reads pim's peak as the parent asks for its last reply."""

    def __init__(self, subagents: int) -> None:
        super().__init__()
        self.subagents = subagents
        self.all_loaded = threading.Barrier(max(subagents, 1), timeout=120)
        self.pid = 0
        self.peak_mb = 0.0

    def step_for(self, request: Request) -> Step:
        results = request.tool_results()
        is_parent = request.body["messages"][1]["content"] in ("go", [{"type": "text", "text": "go"}])
        if is_parent and self.subagents:
            if not results:
                return Reply(calls=[ToolCall("subagent", {"prompt": f"task {n}"}) for n in range(self.subagents)])
            assert results == ["Read them."] * self.subagents, results
        elif len(results) < len(WORK):
            return Reply(calls=[WORK[len(results)]])
        else:
            self.all_loaded.wait()
        if is_parent:
            self.peak_mb = procs.peak_rss_mb(self.pid)
        return Reply("Read them.")


def peak_mb(pim: Path, subagents: int) -> float:
    with tempfile.TemporaryDirectory() as scratch, Model(subagents) as model:
        project = Path(scratch, "project")
        project.mkdir()
        for name in FILES:
            (project / name).write_text("".join(f"value_{n} = compute({n}, 'some words')\n" for n in range(750)))
        agent = pim_alone([str(pim)], Path(scratch), model.base_url)
        agent.write(".pim/settings.json", {"maxSubagents": 32, "retry": {"enabled": False}})
        with subprocess.Popen(
            agent.headless("go"), env=agent.env, cwd=project, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        ) as process:
            model.pid = process.pid
        if process.returncode != 0:
            sys.exit(f"pim exited with {process.returncode}")
        return model.peak_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pim", type=Path)
    parser.add_argument("--count", type=int, default=32, choices=range(1, 33), metavar="1..32")
    arguments = parser.parse_args()
    alone, together = (peak_mb(arguments.pim.resolve(), count) for count in (0, arguments.count))
    print(f"alone {alone:.1f} MB; with {arguments.count} subagents {together:.1f} MB; added {together - alone:.1f} MB")
    sys.exit(together - alone >= MOST_ADDED_MB)


if __name__ == "__main__":
    main()
