"""Large prompts, and large replies of each shape that Markdown is drawn differently for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import fixtures
from mock_llm import Reply
from trial import PROMPT, Case, Trial
from way import END, expect
from web_way import Web

# The pace is the same at both sizes, so a reply ten times as long is drawn in ten times as many frames.
_CHUNK, _INTERVAL = 500, 0.001


def _filled(line: str, kilobytes: int) -> str:
    return "".join(line.format(f"{number:06}") for number in range(kilobytes * 1000 // len(line.format("000000"))))


def _fence(kilobytes: int) -> str:
    return "```rust\n" + _filled('let count_{} = input.split("token").count();\n', kilobytes) + END


def _nested_fence(kilobytes: int) -> str:
    return "1. Run this:\n\n" + "".join(f"   {line}\n" for line in _fence(kilobytes).splitlines())


def _table(rows: int) -> str:
    body = "".join(f"| {row} | `item_{row}` | **{row * 7 % 1000}** | some words about it |\n" for row in range(rows))
    return f"| Number | Name | Count | Note |\n|--:|---|--:|---|\n{body}| | {END} | | |\n"


def _line(kilobytes: int) -> str:
    return _filled("Word {} is **bold**, with `code`. ", kilobytes) + END


def _prose(kilobytes: int) -> str:
    return fixtures.markdown(kilobytes * 1000) + END


def _stream(write: Callable[[int], str], trial: Trial, size: int) -> None:
    trial.script(Reply(write(size), chunk=_CHUNK, interval=_INTERVAL))
    trial.way.prompt(PROMPT)


def _log(kilobytes: int) -> str:
    return _filled("line {} of a log that was pasted\n", kilobytes).strip()


def _paste_as_file(trial: Trial, kilobytes: int) -> None:
    assert isinstance(trial.way, Web)
    text, requests = _log(kilobytes), trial.script(Reply(END))
    stored = trial.way.attach("pasted.txt", text.encode())
    trial.way.prompt(PROMPT)
    expect(stored.read_text() == text and bytes(stored) in requests[0].raw, "the model cannot read the paste whole")


def _paste(trial: Trial, kilobytes: int) -> None:
    text, requests = _log(kilobytes), trial.script(Reply(END))
    trial.way.prompt(text)
    expect(text.replace("\n", r"\n").encode() in requests[0].raw, "the paste did not reach the model whole")


EMPTY = Case("empty", "A reply of one word", 0, partial(_stream, _line))
CASES = [
    Case("markdown", "{} KB of prose, lists and code", 1000, partial(_stream, _prose)),
    Case("fence", "An unclosed fence of {} KB", 1000, partial(_stream, _fence)),
    Case("nested-fence", "The same in a list item, {} KB", 1000, partial(_stream, _nested_fence), ["terminal", "web"]),
    Case("table", "A table of {} rows", 10_000, partial(_stream, _table)),
    Case("line", "One line of {} KB", 1000, partial(_stream, _line), ["terminal", "web", "telegram"]),
    Case("paste", "A paste of {} KB", 5000, _paste, ["terminal", "print", "rpc"]),
    Case("web-paste", "A paste of {} KB, the most that the page sends as text", 1000, _paste, ["web"]),
    Case("web-paste-file", "A paste of {} KB, which the page sends as a file", 5000, _paste_as_file, ["web"]),
]
