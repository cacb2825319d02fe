"""What checkpoints cost in a large repository: `python3 benches/peers/checkpoints.py target/release/pim`.

The model takes a while over its first reply, then changes one file in each of many commands. The time from a reply to
the request with its result is compared with that of the same session with `undo` turned off.
"""

from __future__ import annotations

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import procs
from agents import pim_alone
from mock_llm import MockLLM, Reply, ToolCall

import headless

MOST_HELD_MS = 200
COMMANDS = 30


def write_clone(root: Path, files: int) -> None:
    """As costly as a real one: no two files are alike, they are packed, and git may convert any of them."""
    texts = {f"pkg{n // 1000}/mod{n // 20 % 50}/file_{n}.rs": f"// {n}\n" + "fn main() {}\n" * 20 for n in range(files)}
    texts[".gitattributes"] = "* text=auto\n"
    commit = "commit refs/heads/main\ncommitter bench <bench@example.invalid> 1 +0000\ndata 0\n"
    commit += "".join(f"M 100644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in texts.items())
    root.mkdir()
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=root, check=True)
    subprocess.run(["git", "fast-import", "--quiet", "--depth=3"], cwd=root, check=True, input=commit.encode())
    subprocess.run(["git", "checkout", "-q", "main", "--", "."], cwd=root, check=True)


def session(pim: Path, project: Path, wait: float, is_on: bool, commands: int) -> dict[str, float]:
    """Starts from an empty store."""
    calls = [ToolCall("bash", {"command": f"echo {n} >> changed.txt"}) for n in range(commands)]
    steps = [Reply("" if call else "Done.", [call] if call else []) for call in [*calls, None]]
    steps[0] = Reply(steps[0].text, steps[0].calls, delay=wait)
    home = project.with_name("agent")
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    with MockLLM(steps) as model:
        agent = pim_alone([str(pim)], home, model.base_url)
        agent.write(".pim/settings.json", {"extensions": {"toggles": {"undo": is_on}}})
        done = headless.run(agent.headless("go"), agent.env, project, timeout=300)
        gaps = [1000 * (after.arrived - (before.answered or 0)) for before, after in pairwise(model.requests)]
    store = agent.home / ".pim/checkpoints"
    recorded = sum(record.read_text().count("changed.txt") for record in store.glob("prompts/*"))
    if done.status != 0 or recorded != commands * is_on:
        sys.exit(f"pim exited with {done.status}, and recorded {recorded} of {commands} changes: {done.stderr}")
    figures = {"first tool ms": gaps[0], "later tools ms": statistics.median(gaps[1:])} if gaps else {}
    copied = sum(copy.stat().st_size for copy in store.glob("objects/*/*")) / 1024
    return figures | {"cpu ms": 1000 * done.cpu, "peak rss MB": done.peak_rss_mb, "copied KB": copied}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pim", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--wait", type=float, default=1.0, help="seconds before the model's first reply")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    procs.adopt_orphans()
    held = []
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        write_clone(project, given.files)
        for wait, commands in [(given.wait, COMMANDS), (0, COMMANDS), (0, 0)]:
            print(f"{given.files} files, first reply after {wait:g} s, {commands} commands")
            runs = [
                [session(given.pim.resolve(), project, wait, is_on, commands) for is_on in (False, True)]
                for _ in range(given.runs)
            ]
            for name in runs[0][0]:
                off, on = (statistics.median(run[side][name] for run in runs) for side in (0, 1))
                print(f"  {name:15} off {off:8.1f}   on {on:8.1f}")
                held += [on - off] if name == "first tool ms" else []
    print(f"the first tool is held up by {held[0]:.0f} ms; the limit is {MOST_HELD_MS}")
    sys.exit(held[0] >= MOST_HELD_MS)


if __name__ == "__main__":
    main()
