"""Lists the functions that run as pim starts and takes a turn, for the linker to put side by side.

It needs valgrind, and a release build that has its symbols:

    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
    python3 benches/peers/hot_code.py target/release/pim > src/hot_code.ld
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from agents import Pi
from mock_llm import MockLLM, Reply, Request, Step, ToolCall
from terminal import Terminal

ANSWER = "It printed."


class Model(MockLLM):
    def step_for(self, request: Request) -> Step:
        return Reply(ANSWER) if request.tool_results() else Reply(calls=[ToolCall("bash", {"command": "echo hi"})])


def trace(pim: Path) -> list[set[str]]:
    """The functions that the server, a script and the terminal run, each without the hash that ends its name."""
    with tempfile.TemporaryDirectory() as scratch, Model() as model:
        project, profile = Path(scratch, "project"), Path(scratch, "profile")
        project.mkdir()
        traced = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={profile}", str(pim)]
        agent = Pi("pim", "pim", traced, Path(scratch))
        agent.configure(model.base_url, [project])

        def functions() -> set[str]:
            return set(re.findall(r"(?m)^c?fn=\(\d+\) (_ZN\S+17h)[0-9a-f]{16}E", profile.read_text()))

        def run(argv: list[str]) -> set[str]:
            subprocess.run(argv, env=agent.env, cwd=project, input=b"", stdout=subprocess.DEVNULL, check=False)
            return functions()

        runs = [run(["timeout", "8", *traced, "serve", "--port", "0", "--no-open"]), run(agent.headless("go"))]
        profile.unlink()
        with Terminal(agent.tui_with_prompt("go"), agent.env, project, 120) as terminal:
            terminal.wait_for(ANSWER)
            terminal.wait_for_editor()
            terminal.clear_editor()
            terminal.send("\x04")
            terminal.process.wait(60)
        return [*runs, functions()]


def sizes_by_name(pim: Path) -> dict[str, tuple[int, int]]:
    """How many functions have each name, and their bytes together."""
    sizes: dict[str, tuple[int, int]] = defaultdict(lambda: (0, 0))
    for size, name in re.findall(r" (\w+) [tT] (_ZN\S+17h)", subprocess.check_output(["nm", "-S", pim], text=True)):
        sizes[name] = (sizes[name][0] + 1, sizes[name][1] + int(size, 16))
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pim", type=Path)
    pim = parser.parse_args().pim.resolve()
    runs, sizes = trace(pim), sizes_by_name(pim)
    groups = [functions.difference(*runs[:at]) for at, functions in enumerate(runs)]
    # A generic function's name matches all its copies, most of which never run. Those go last.
    bulky = {name for name in set.union(*runs) if sizes[name][0] > 8 and sizes[name][1] > 32_000}
    print("/* Made by benches/peers/hot_code.py. A name that no longer exists does no harm. */")
    print("SECTIONS { .text.hot : {\n*(.text._R*)")
    for group in [*(group - bulky for group in groups), bulky & groups[0]]:
        print("*(", *(f".text.{name}*" for name in sorted(group)), ")", sep="\n")
    print("} } INSERT BEFORE .text;")


if __name__ == "__main__":
    main()
