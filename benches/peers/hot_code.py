"""Lists the functions that run as pim starts and takes a turn, for the linker to put side by side.

It needs valgrind, binutils, and a release build that has its symbols. The last step only links again:

    cargo rustc --release --bin pim -- -C strip=none
    python3 benches/peers/hot_code.py target/release/pim > src/hot_code.ld
    cargo build --release
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import fixtures
from agents import pim_alone
from mock_llm import MockLLM, Reply, Request, Step, ToolCall
from terminal import Terminal

ANSWER = "It printed."
# LLVM numbers the names that it exports, and callgrind the depth of a recursion.
SUFFIX = r"(?:\.llvm\.\d+)?(?:'\d+)?"


class Section(NamedTuple):
    library: str
    name: str

    def unhashed(self) -> Section:
        """Matches in a build whose hashes differ too, but takes in every copy of a generic function."""
        return Section(self.library, re.sub(r"(?<=17h)[0-9a-f]{16}E.*|(?<=\._R).*", "", self.name))


class Model(MockLLM):
    def step_for(self, request: Request) -> Step:
        if b"just answer" in request.raw:
            return Reply(ANSWER)
        if request.tool_results():
            return Reply(fixtures.markdown(1) + ANSWER, chunk=20, interval=0.01)
        return Reply(calls=[ToolCall("bash", {"command": "echo $((1 + 1))"})])


def trace(pim: Path) -> list[set[str]]:
    """The functions that each way of using pim runs."""
    with tempfile.TemporaryDirectory() as scratch, Model() as model:
        project, profile = Path(scratch, "project"), Path(scratch, "profile")
        fixtures.write_repository(project, files=50)
        traced = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={profile}", str(pim)]
        agent = pim_alone(traced, Path(scratch), model.base_url)

        def functions() -> set[str]:
            found = re.findall(rf"(?m)^c?fn=\(\d+\) (\S+?){SUFFIX}$", profile.read_text())
            profile.unlink()
            return set(found)

        def script(argv: list[str]) -> set[str]:
            subprocess.run(argv, env=agent.env, cwd=project, input=b"", stdout=subprocess.DEVNULL, check=False)
            return functions()

        def screen(argv: list[str], awaited: str) -> set[str]:
            with Terminal(argv, agent.env, project, 120) as terminal:
                terminal.wait_for(awaited)
                terminal.wait_for_editor()
                terminal.send("typed")
                terminal.pause(3)
                terminal.clear_editor()
                terminal.send("\x04")
                terminal.process.wait(60)
            return functions()

        return [
            script(agent.headless("just answer")),
            screen(agent.tui(), "Recent"),
            script(["timeout", "8", *traced, "serve", "--port", "0", "--no-open"]),
            script(agent.headless("go")),
            screen([*agent.tui(), "--continue", "go on"], ANSWER) | screen(agent.tui_with_prompt("go"), ANSWER),
        ]


def read_libraries(pim: Path) -> dict[str, set[Section]]:
    """Where the code of each function comes from."""
    standard = Path(subprocess.check_output(["rustc", "--print", "target-libdir"], text=True).strip())
    sections: dict[str, set[Section]] = defaultdict(set)
    for archive in [*standard.glob("*.rlib"), *pim.parent.glob("deps/*.rlib")]:
        listing = subprocess.run(["objdump", "-hw", archive], capture_output=True, text=True, check=False).stdout
        for name, function in re.findall(rf" (\.text\.(?:unlikely\.|startup\.)?(\S+?)){SUFFIX} ", listing):
            sections[function].add(Section(archive.name.partition("-")[0], name))
    return sections


def print_in_groups(runs: list[set[Section]]) -> None:
    """Code lies together if the same runs use it."""
    groups = defaultdict(list)
    for section in set().union(*runs):
        groups[tuple(section not in run for run in runs), section.library].append(f"{section.name}*")
    for (_, library), names in sorted(groups.items()):
        print(f"*{library}-*.rlib:*(", *sorted(names), ")", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pim", type=Path)
    pim = parser.parse_args().pim.resolve()
    sections = read_libraries(pim)
    runs = [{section for function in run for section in sections[function]} for run in trace(pim)]
    copies = Counter(section.unhashed() for found in sections.values() for section in found)

    print("/* Made by benches/peers/hot_code.py. A name that no longer exists does no harm. */")
    print("SECTIONS { .text.hot : {\n*(.text.main .text._ZN3pim4main*)")
    print_in_groups([{it if copies[it.unhashed()] > 1 else it.unhashed() for it in run} for run in runs])
    print("/* The other copies of generic functions, for a build whose hashes differ. */")
    print_in_groups([{it.unhashed() for it in run if copies[it.unhashed()] > 1} for run in runs])
    print("} } INSERT BEFORE .text;")


if __name__ == "__main__":
    main()
