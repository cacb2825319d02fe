#!/usr/bin/env python3
"""Times pim's `grep` and `glob` tools beside `rg` and `fd`, in a generated repository.

A tool's time runs from the scripted model's call to the arrival of its result, so it includes the round trip. A
command's is its whole run, with its output read through a pipe. Each case has two commands: the plain one, and the one
that gives what the tool gives, the newest files first. Fails if a tool takes over 1.2 times as long as the second.
The model takes `--wait` seconds to make its call. With none, the tool shares the cores with the first checkpoint.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from mock_llm import MockLLM, Reply, ToolCall

LIMIT = 1.2
FD = shutil.which("fdfind") or "fd"
NEWEST = "| xargs -0r stat -c '%.9Y %n' | sort -rn | head -n 1000"
HITS_PER_FILE = 20


@dataclass(frozen=True)
class Case:
    name: str
    call: ToolCall
    plain: str
    alike: str
    results: int


def cases(files: int) -> list[Case]:
    few = len(range(0, files, 1000))

    def glob(name: str, pattern: str, results: int) -> Case:
        fd = f"{FD} --type f --glob '{pattern}'"
        return Case(name, ToolCall("glob", {"pattern": pattern}), fd, f"{fd} -0 {NEWEST}", results)

    def grep(name: str, pattern: str, mode: str, results: int) -> Case:
        call = ToolCall("grep", {"pattern": pattern, "outputMode": mode})
        if mode == "content":
            # Sorting would put rg on one thread, so here the plain command is the bar.
            return Case(name, call, f"rg -n '{pattern}' .", f"rg -n '{pattern}' .", results)
        return Case(name, call, f"rg -l '{pattern}' .", f"rg -l0 '{pattern}' . {NEWEST}", results)

    return [
        glob("glob, few files", "*_test.rs", few),
        glob("glob, every file", "*.rs", files),
        grep("grep, few lines", "rare_marker", "content", few),
        grep("grep, regex", r"fn \w+_marker\(", "content", few),
        grep("grep, every file", "total", "files_with_matches", files),
        grep("grep, 20 lines a file", "total", "content", files * HITS_PER_FILE),
    ]


def write_repository(root: Path, files: int) -> None:
    """Files of 1 KB, fifty to a folder, changed at random times."""
    rng = random.Random(5)
    body = "".join(f"    let total = add(left, {n});\n    emit(&queue, {n});\n" for n in range(HITS_PER_FILE))
    for number in range(files):
        is_rare = number % 1000 == 0
        path = root / f"pkg{number // 1000:02}/mod{number // 50 % 20:02}/file_{number}{'_test' * is_rare}.rs"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(body + "fn rare_marker() {}\n" * is_rare)
        os.utime(path, (changed := 1.7e9 + rng.random() * 1e7, changed))
    (root / ".gitignore").write_text("/target\n*.log\nnode_modules/\n")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)


def time_tool(pim: Path, case: Case, mock: MockLLM, root: Path, env: dict[str, str], wait: float) -> float:
    mock.load([Reply(calls=[case.call], delay=wait), Reply("Done.")])
    command = [str(pim), "--model", "mock/mock", "--no-session", "-p", "go"]
    subprocess.run(command, cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    asked, answered = mock.requests
    result = answered.tool_results()[0]
    if f" of {case.results} " not in result and len(result.splitlines()) != case.results:
        sys.exit(f"{case.name}: expected {case.results} results, but the tool's ended in {result[-200:]!r}")
    assert asked.answered
    return answered.arrived - asked.answered


def time_command(command: str, root: Path, env: dict[str, str]) -> float:
    start = time.monotonic()
    counted = subprocess.run(["sh", "-c", f"{command} | wc -l"], cwd=root, env=env, capture_output=True, check=True)
    if not int(counted.stdout):
        sys.exit(f"{command} found nothing: {counted.stderr.decode()}")
    return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pim", type=Path, help="a release build")
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--wait", type=float, default=1.0, help="seconds before the model's call")
    parser.add_argument("--repository", type=Path, help="where to keep the files between runs")
    args = parser.parse_args()
    slow = []
    with tempfile.TemporaryDirectory() as home, MockLLM() as mock:
        root = args.repository or Path(home, "repository")
        if not root.exists():
            write_repository(root, args.files)
        provider = {"baseUrl": mock.base_url, "api": "openai-completions", "apiKey": "none", "models": [{"id": "mock"}]}
        Path(home, ".pim").mkdir()
        Path(home, ".pim/models.json").write_text(json.dumps({"providers": {"mock": provider}}))
        env = {"HOME": home, "PATH": os.environ["PATH"], "PI_OFFLINE": "1", "PIM_NO_LOCAL_SCAN": "1"}
        print("| Case | pim ms | Plain ms | Ratio | Same result ms | Ratio |\n|---|--:|--:|--:|--:|--:|")
        for case in cases(args.files):
            rounds = []
            for _ in range(args.runs + 1):
                tool = time_tool(args.pim.resolve(), case, mock, root, env, args.wait)
                plain = time_command(case.plain, root, env)
                rounds.append((tool, plain, plain if case.alike == case.plain else time_command(case.alike, root, env)))
            # The first round fills the caches.
            ours, bare, alike = (1000 * statistics.median(runs) for runs in zip(*rounds[1:], strict=True))
            cells = f"{ours:.0f} | {bare:.0f} | {ours / bare:.2f} | {alike:.0f} | {ours / alike:.2f}"
            print(f"| {case.name} | {cells} |", flush=True)
            slow += [case.name] * (ours > alike * LIMIT)
    if slow:
        sys.exit(f"Over {LIMIT} times as long: {'; '.join(slow)}")


if __name__ == "__main__":
    main()
