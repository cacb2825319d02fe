"""Deterministic inputs: a long markdown reply, big Pi sessions and a big git repository."""

from __future__ import annotations

import itertools
import json
import random
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agents import MODEL

SESSION_END = "ENDOFSESSION"
# What is typed after `@`, and the only file that matches it well.
PICKER_TARGETS = {"zebrafinch": "pkg37/mod12/zebrafinch_ledger.rs", "quokkajump": "pkg81/mod03/quokkajump_table.rs"}

_WORDS = [
    "the",
    "a",
    "parser",
    "returns",
    "when",
    "buffer",
    "cache",
    "index",
    "token",
    "stream",
    "handler",
    "error",
    "value",
    "state",
    "config",
    "request",
    "of",
    "to",
    "and",
    "session",
    "line",
    "range",
    "input",
    "output",
    "retry",
    "limit",
    "path",
    "module",
    "test",
    "is",
    "with",
    "for",
    "each",
    "entry",
]
_EPOCH_MS = 1_750_000_000_000


def _sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(_WORDS, k=words)).capitalize() + "."


def _code(rng: random.Random, functions: int) -> str:
    names = ("_".join(rng.choices(_WORDS, k=3)) for _ in range(functions))
    return "".join(
        f"fn {name}(input: &str) -> Result<usize, Error> {{\n"
        f"    // {_sentence(rng, 7)}\n"
        f'    let count = input.split("{rng.choice(_WORDS)}").count();\n'
        f"    Ok(count * {rng.randrange(1000)})\n}}\n"
        for name in names
    )


def _section(rng: random.Random) -> str:
    bullets = "".join(f"- **{rng.choice(_WORDS)}**: `{rng.choice(_WORDS)}()` {_sentence(rng, 10)}\n" for _ in range(3))
    return f"## {_sentence(rng, 4)}\n\n{_sentence(rng, 50)}\n\n{bullets}\n```rust\n{_code(rng, 3)}```\n\n"


def markdown(size: int) -> str:
    rng, text = random.Random(1), ""
    while len(text) < size:
        text += _section(rng)
    return text


def _assistant(content: list[dict[str, Any]], stop_reason: str) -> dict[str, Any]:
    tokens = {"input": 2000, "output": 200, "cacheRead": 0, "cacheWrite": 0}
    usage = {**tokens, "totalTokens": 2200, "cost": dict.fromkeys([*tokens, "total"], 0)}
    source = {"api": "openai-completions", "provider": "mock", "model": MODEL}
    return {"role": "assistant", "content": content, **source, "usage": usage, "stopReason": stop_reason}


def _exchange(rng: random.Random, last: bool) -> Iterator[dict[str, Any]]:
    """Ten messages: a prompt, four tool calls with their results, and an answer."""
    yield {"role": "user", "content": [{"type": "text", "text": _sentence(rng, 30)}]}
    for name in ("read", "bash", "read", "bash"):
        word, call_id = rng.choice(_WORDS), f"call_{rng.getrandbits(64):x}"
        arguments = {"path": f"src/{word}.rs"} if name == "read" else {"command": f"rg -n {word} src"}
        call = {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}
        yield _assistant([{"type": "text", "text": _sentence(rng, 15)}, call], "toolUse")
        output = [{"type": "text", "text": _code(rng, rng.choice((1, 2, 4, 10, 20, 60)))}]
        yield {"role": "toolResult", "toolCallId": call_id, "toolName": name, "content": output, "isError": False}
    yield _assistant([{"type": "text", "text": _section(rng) + (SESSION_END if last else _sentence(rng, 8))}], "stop")


def write_session(path: Path, cwd: Path, messages: int, compact_every: int | None) -> None:
    """A version 3 Pi session whose last reply ends in SESSION_END. Both counts are multiples of ten."""
    rng, ids = random.Random(2), itertools.count(1)

    def stamp(number: int) -> str:
        moment = datetime.fromtimestamp(_EPOCH_MS / 1000 + number, UTC)
        return moment.strftime("%Y-%m-%dT%H:%M:%S.000Z")

    with path.open("w") as file:

        def append(number: int, kind: str, **fields: Any) -> None:
            links = {"id": f"{number:08x}", "parentId": f"{number - 1:08x}" if number > 1 else None}
            print(
                json.dumps({"type": kind, **links, "timestamp": stamp(number), **fields}, separators=(",", ":")),
                file=file,
            )

        session_id = "00000000-0000-4000-8000-000000000000"
        print(
            json.dumps({"type": "session", "version": 3, "id": session_id, "timestamp": stamp(0), "cwd": str(cwd)}),
            file=file,
        )
        for written in range(0, messages, 10):
            if compact_every and written and written % compact_every == 0:
                number = next(ids)
                kept = f"{number - 40:08x}"
                append(number, "compaction", summary=_section(rng) * 4, firstKeptEntryId=kept, tokensBefore=200_000)
            for message in _exchange(rng, last=written + 10 >= messages):
                number = next(ids)
                append(number, "message", message={**message, "timestamp": _EPOCH_MS + number * 1000})


def write_repository(root: Path, files: int) -> None:
    """A committed git repository of empty files, fifty to a directory, plus the picker's targets."""
    rng = random.Random(3)
    names = (
        f"pkg{n // 1000:02}/mod{n // 50 % 20:02}/{'_'.join(rng.choices(_WORDS, k=2))}_{n}.rs" for n in range(files)
    )
    for name in itertools.chain(names, PICKER_TARGETS.values()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-verify", "-m", "Fixture"]):
        subprocess.run([*git, *arguments], cwd=root, check=True, capture_output=True)
