"""The scenarios. Each does one run of one agent, checks that the work was done, and returns its figures.

Lower is better for every figure.
"""

from __future__ import annotations

import json
import random
import statistics
import string
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import fixtures
import procs
from agents import Agent, Pi
from mock_llm import Reply, Request
from terminal import Terminal
from workspace import Failed, Workspace

import headless

Figures = dict[str, float]

PROMPT = "say the word"
REPLY = "ENDOFREPLY"
TURNS = 200
SETTLE_SECONDS = 3
IDLE_SECONDS = 3
KEY_ROUNDS, KEYS_PER_ROUND = 3, 34
STREAM_BYTES, STREAM_CHUNK, STREAM_INTERVAL = 200_000, 20, 0.001
COMPACT_EVERY = 500


class Skipped(Exception):
    """The scenario does not apply to this agent."""


def _ms(seconds: float) -> float:
    return seconds * 1000


def _answered(request: Request) -> float:
    if request.answered is None:
        raise Failed("the mock never answered")
    return request.answered


def _run_headless(agent: Agent, space: Workspace, replies: list[Reply]) -> tuple[headless.Finished, list[Request]]:
    requests = space.script([*replies, Reply(REPLY)])
    done = headless.run(agent.headless(PROMPT), agent.env, space.project, space.timeout)
    if done.status or REPLY not in done.stdout or len(requests) != len(replies) + 1:
        raise Failed(f"exit {done.status} after {len(requests)} requests: {(done.stdout + done.stderr)[-300:]!r}")
    if PROMPT.encode() not in requests[0].raw:
        raise Failed("the prompt did not reach the model")
    return done, requests


def _open(agent: Agent, space: Workspace, argv: list[str] | None = None) -> Terminal:
    return Terminal(argv or agent.tui(), agent.env, space.project, space.timeout)


def _resume(agent: Agent, space: Workspace, messages: int, compact_every: int | None) -> Terminal:
    if not isinstance(agent, Pi):
        raise Skipped("does not read Pi sessions")
    return _open(agent, space, agent.resume(space.session(messages, compact_every)))


def _settle(terminal: Terminal) -> None:
    terminal.wait_for_editor()
    terminal.clear_editor()
    terminal.pause(SETTLE_SECONDS)


def _key_latency(terminal: Terminal) -> Figures:
    rng, latencies = random.Random(4), []
    for _ in range(KEY_ROUNDS):
        typed = "qzx"  # unlike anything else on screen
        terminal.send(typed)
        terminal.wait_for(typed)
        for key in rng.choices(string.ascii_lowercase, k=KEYS_PER_ROUND):
            terminal.pause(rng.uniform(0.03, 0.06))  # uneven, so as not to fall in step with a frame timer
            typed += key
            sent = terminal.send(key)
            latencies.append(_ms(terminal.wait_for(typed) - sent))
        terminal.clear_editor()
    return {
        "p50 ms": statistics.median(latencies),
        "p99 ms": statistics.quantiles(latencies, n=100, method="inclusive")[98],
    }


def oneshot(agent: Agent, space: Workspace) -> Figures:
    done, _ = _run_headless(agent, space, [])
    return {"wall ms": _ms(done.wall), "cpu ms": _ms(done.cpu), "peak rss MB": done.peak_rss_mb}


def startup(agent: Agent, space: Workspace) -> Figures:
    cpu_at_spawn = procs.cpu_seconds()
    with _open(agent, space) as terminal:
        echoed = terminal.wait_for_editor()
        _settle(terminal)
        cpu_settled = procs.cpu_seconds()
        terminal.pause(IDLE_SECONDS)
        return {
            "first echo ms": _ms(echoed - terminal.started),
            "cpu until settled ms": _ms(cpu_settled - cpu_at_spawn),
            "idle rss MB": procs.rss_mb(),
            "idle cpu ms/s": _ms(procs.cpu_seconds() - cpu_settled) / IDLE_SECONDS,
        }


def first_reply(agent: Agent, space: Workspace) -> Figures:
    space.script([Reply(REPLY)])
    with _open(agent, space, agent.tui_with_prompt(PROMPT)) as terminal:
        return {"spawn to reply ms": _ms(terminal.wait_for(REPLY) - terminal.started)}


def keys(agent: Agent, space: Workspace) -> Figures:
    with _open(agent, space) as terminal:
        _settle(terminal)
        return _key_latency(terminal)


def keys_long(agent: Agent, space: Workspace) -> Figures:
    with _resume(agent, space, 5_000, compact_every=None) as terminal:
        terminal.wait_for(fixtures.SESSION_END)
        _settle(terminal)
        return _key_latency(terminal)


def turns(agent: Agent, space: Workspace) -> Figures:
    # The shell has to do the sum, so the expected output is not in the command.
    calls = [Reply(calls=[agent.shell_call(f"echo out-$((1000+{turn}))")]) for turn in range(TURNS)]
    done, requests = _run_headless(agent, space, calls)
    for turn, request in enumerate(requests[1:]):
        if f"out-{1000 + turn}" not in "".join(request.tool_results()[-1:]):
            raise Failed(f"the output of tool call {turn} did not reach the model")
    gaps = [after.arrived - _answered(before) for before, after in pairwise(requests)]
    return {
        "per turn ms": _ms(statistics.mean(gaps)),
        "wall ms": _ms(done.wall),
        "cpu ms": _ms(done.cpu),
        "peak rss MB": done.peak_rss_mb,
    }


def stream(agent: Agent, space: Workspace) -> Figures:
    text = fixtures.markdown(STREAM_BYTES) + REPLY + "\n"
    requests = space.script([Reply(text, chunk=STREAM_CHUNK, interval=STREAM_INTERVAL)])
    with _open(agent, space) as terminal:
        _settle(terminal)
        cpu_before, bytes_before = procs.cpu_seconds(), terminal.bytes_written
        entered = terminal.submit(PROMPT)
        visible = terminal.wait_for(REPLY)
        terminal.pause(1)  # work put off until the message ends counts too
        last_delta = requests[0].arrived + len(text) / STREAM_CHUNK * STREAM_INTERVAL
        return {
            "enter to last token ms": _ms(visible - entered),
            # Against the schedule, not the actual send, which a slow reader can hold back.
            "lag behind model ms": _ms(visible - last_delta),
            "cpu ms": _ms(procs.cpu_seconds() - cpu_before),
            "terminal output KB": (terminal.bytes_written - bytes_before) / 1024,
            "rss after MB": procs.rss_mb(),
        }


def resume(messages: int, compact_every: int | None, agent: Agent, space: Workspace) -> Figures:
    requests = space.script([Reply(REPLY)])
    cpu_at_spawn = procs.cpu_seconds()
    with _resume(agent, space, messages, compact_every) as terminal:
        terminal.wait_for(fixtures.SESSION_END)
        usable = terminal.wait_for_editor()
        figures = {"usable ms": _ms(usable - terminal.started), "cpu ms": _ms(procs.cpu_seconds() - cpu_at_spawn)}
        terminal.clear_editor()
        figures["rss MB"] = procs.rss_mb()
        entered = terminal.submit(PROMPT)
        figures["next reply ms"] = _ms(terminal.wait_for(REPLY) - entered)
    if fixtures.SESSION_END.encode() not in requests[0].raw:
        raise Failed("the resumed history did not reach the model")
    return figures


def picker(agent: Agent, space: Workspace) -> Figures:
    figures = {}
    project = space.big_project
    cpu_at_spawn = procs.cpu_seconds()
    with Terminal(agent.tui(), agent.env, project, space.timeout) as terminal:
        _settle(terminal)
        for name, (query, path) in zip(
            ("first query ms", "second query ms"), fixtures.PICKER_TARGETS.items(), strict=True
        ):
            typed = terminal.send(f"@{query}")
            figures[name] = _ms(terminal.wait_for(path.rpartition("/")[2]) - typed)
            terminal.clear_editor()
        return {**figures, "cpu since spawn ms": _ms(procs.cpu_seconds() - cpu_at_spawn), "rss MB": procs.rss_mb()}


def dirty_repo(agent: Agent, space: Workspace) -> Figures:
    """Typing starts at once, while the agent is still looking at the repository."""
    changed = [space.big_project / path for path in fixtures.PICKER_TARGETS.values()]
    for path in changed:
        path.write_text("changed\n")
    try:
        with Terminal(agent.tui(), agent.env, space.big_project, space.timeout) as terminal:
            echoed = terminal.wait_for_editor()
            terminal.clear_editor()
            figures = {"first echo ms": _ms(echoed - terminal.started), **_key_latency(terminal)}
            cpu_settled = procs.cpu_seconds()
            terminal.pause(IDLE_SECONDS)
            return {**figures, "idle cpu ms/s": _ms(procs.cpu_seconds() - cpu_settled) / IDLE_SECONDS}
    finally:
        for path in changed:
            path.write_text("")


def prompt_size(agent: Agent, space: Workspace) -> Figures:
    _, (request,) = _run_headless(agent, space, [])
    body = request.body
    contents = [body.get("instructions") or ""] + [item["content"] for item in body.get("messages") or body["input"]]
    text = "".join(part if isinstance(part, str) else "".join(block["text"] for block in part) for part in contents)
    system = len(text.replace(PROMPT, "").encode())
    tools = len(json.dumps(body["tools"], separators=(",", ":"), ensure_ascii=False).encode())
    return {"system bytes": system, "tool schema bytes": tools, "total bytes": system + tools}


SCENARIOS: dict[str, Callable[[Agent, Workspace], Figures]] = {
    "oneshot": oneshot,
    "startup": startup,
    "first-reply": first_reply,
    "keys": keys,
    "keys-long": keys_long,
    "turns": turns,
    "stream": stream,
    "resume-5k": partial(resume, 5_000, COMPACT_EVERY),
    "resume-50k": partial(resume, 50_000, COMPACT_EVERY),
    "resume-5k-flat": partial(resume, 5_000, None),
    "picker": picker,
    "dirty-repo": dirty_repo,
    "prompt-size": prompt_size,
}
