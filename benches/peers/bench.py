#!/usr/bin/env python3
"""Benchmarks terminal coding agents side by side against a scripted model. See README.md."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import isolation
import procs
import report
from agents import KINDS, Agent
from mock_llm import MockLLM
from scenarios import SCENARIOS, Skipped, first_reply, oneshot
from workspace import Failed, Workspace

RUN_ERRORS = (Failed, TimeoutError, EOFError)


def parse_agent(spec: str) -> tuple[str, str, list[str]]:
    name, _, command = spec.partition("=")
    kind, _, label = name.partition(":")
    words = shlex.split(command)
    if kind not in KINDS or not words:
        raise argparse.ArgumentTypeError(f"expected KIND=PATH, where KIND is one of {', '.join(KINDS)}")
    if not (program := shutil.which(words[0])):
        raise argparse.ArgumentTypeError(f"cannot run {words[0]}")
    # Agents run in another directory.
    arguments = [os.path.abspath(word) if os.path.isfile(word) else word for word in words[1:]]
    return kind, label or kind, [os.path.abspath(program), *arguments]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--agent", action="append", required=True, type=parse_agent, metavar="KIND[:LABEL]=PATH", help="repeatable")
    add("--only", action="append", choices=SCENARIOS, metavar="SCENARIO", help=f"repeatable: {', '.join(SCENARIOS)}")
    add("--runs", type=int, default=5, help="runs of each scenario by each agent (default: %(default)s)")
    add("--timeout", type=float, default=120, help="seconds allowed for each wait (default: %(default)s)")
    add("--json", action="store_true", help="print every sample as JSON; the table goes to stderr")
    add("--no-isolation", action="store_true", help="run without a private network namespace")
    args = parser.parse_args()
    if len({label for _, label, _ in args.agent}) < len(args.agent):
        parser.error("give agents of the same kind different labels: KIND:LABEL=PATH")
    return args


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warm_up(agent: Agent, space: Workspace) -> None:
    """Get first-run work (databases, compile caches) out of the way."""
    try:
        oneshot(agent, space)
        first_reply(agent, space)
    except RUN_ERRORS as error:
        log(f"warm-up of {agent.label} failed: {error}")


def measure(scenario: str, agents: list[Agent], space: Workspace, runs: int) -> dict[str, report.Outcome]:
    """Agents take turns, so that a change in machine load falls on all of them."""
    outcomes = {agent.label: report.Outcome() for agent in agents}
    for run in range(1, runs + 1):
        for agent in agents:
            outcome = outcomes[agent.label]
            if outcome.skipped or outcome.errors:
                continue
            try:
                figures = SCENARIOS[scenario](agent, space)
            except Skipped as reason:
                outcome.skipped = str(reason)
            except RUN_ERRORS as error:
                outcome.errors.append(f"run {run}: {type(error).__name__}: {error}")
                log(f"{scenario} {agent.label} {outcome.errors[-1]}")
            else:
                for figure, value in figures.items():
                    outcome.samples.setdefault(figure, []).append(value)
                log(f"{scenario} {agent.label} run {run}: " + ", ".join(f"{k} {v:.1f}" for k, v in figures.items()))
    return outcomes


def main() -> int:
    args = parse_arguments()
    if not args.no_isolation and not isolation.enter():
        sys.exit("cannot create a network namespace here; pass --no-isolation to run with the network reachable")
    procs.adopt_orphans()
    # Not the system's temporary directory: Codex does not fully set itself up in a home that is under it.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="pim-bench-", dir=cache) as scratch, MockLLM() as mock:
        space = Workspace(Path(scratch).resolve(), mock, args.timeout)
        agents = [
            KINDS[kind](kind, label, command, space.root / "agents" / label) for kind, label, command in args.agent
        ]
        for agent in agents:
            agent.configure(mock.base_url, space.project_paths)
            warm_up(agent, space)
        versions = {agent.label: agent.version() for agent in agents}
        results = {name: measure(name, agents, space, args.runs) for name in args.only or SCENARIOS}

    load = os.getloadavg()[1]
    heading = "; ".join(f"{label} {version}" for label, version in versions.items())
    table = report.table(results, list(versions), peers=[agent.label for agent in agents if agent.kind != "pim"])
    text = f"{heading}. {args.runs} runs, {os.cpu_count()} cores, load average {load:.1f}.\n\n{table}"
    if args.json:
        log(text)
        machine = {"cores": os.cpu_count(), "load": load, "isolated": not args.no_isolation}
        print(json.dumps({"versions": versions, "machine": machine, "scenarios": report.as_json(results)}, indent=2))
    else:
        print(text)
    return int(any(outcome.errors for outcomes in results.values() for outcome in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
