#!/usr/bin/env python3
"""Times pim's features through each way in, on an input and on one ten times its size. See README.md."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "peers"))

import growth
import isolation
import procs
import reply_cases
import session_cases
import tool_cases
from mock_llm import MockLLM
from script_ways import Print, Rpc
from telegram_way import Telegram
from terminal_way import Tui
from trial import Bench, Case, Cost
from way import Way
from web_way import Web
from workspace import Failed

WAYS: dict[str, type[Way]] = {"terminal": Tui, "print": Print, "rpc": Rpc, "web": Web, "telegram": Telegram}
CASES = {case.name: case for module in (reply_cases, tool_cases, session_cases) for case in module.CASES}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pim", type=Path, help="a release build")
    add("--only", action="append", choices=CASES, metavar="CASE", help=f"repeatable: {', '.join(CASES)}")
    add("--way", action="append", choices=WAYS, help="repeatable")
    add("--timeout", type=float, default=60, help="seconds allowed for each wait (default: %(default)s)")
    return parser.parse_args()


def measure(bench: Bench, case: Case, way: str, empty: Cost) -> growth.Row:
    try:
        small, large = (bench.run(case, WAYS[way], size) for size in (case.size // growth.SCALE, case.size))
    except (Failed, TimeoutError, EOFError) as error:
        return growth.failed(case, way, error)
    return growth.judged(case, way, empty, small, large)


def main() -> int:
    args = parse_arguments()
    if not isolation.enter():
        sys.exit("cannot create a network namespace here; run as root, or allow user namespaces")
    procs.adopt_orphans()
    ways, passed = args.way or list(WAYS), True
    with tempfile.TemporaryDirectory(prefix="pim-wide-") as scratch, MockLLM() as mock:
        bench = Bench(args.pim.resolve(), Path(scratch).resolve(), mock, args.timeout)
        print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}.\n\n{growth.HEAD}")
        empty = {way: bench.run(reply_cases.EMPTY, WAYS[way], 0) for way in ways}
        for way, cost in empty.items():
            print(growth.alone(reply_cases.EMPTY, way, cost).text, flush=True)
        for case in (CASES[name] for name in args.only or CASES):
            for way in (way for way in ways if case.ways is None or way in case.ways):
                row = measure(bench, case, way, empty[way])
                print(row.text, flush=True)
                passed &= row.passed
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
