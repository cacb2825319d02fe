"""Long sessions, and sessions full of images."""

from __future__ import annotations

import json
import random
import struct
import zlib

from fixtures import SESSION_END
from mock_llm import Reply, ToolCall
from script_ways import Print, Rpc
from terminal_way import Tui
from trial import PROMPT, Case, Trial
from way import END, expect

_COMPACT_EVERY = 500
_RESIZES = 20
_SESSION_START = "STARTOFSESSION"
_CTRL_HOME, _CTRL_O, _CTRL_S = "\x1b[1;5H", "\x0f", "\x13"


def _long_session(trial: Trial, messages: int) -> None:
    """Its first prompt is _SESSION_START."""
    file = trial.resume(messages, _COMPACT_EVERY)
    header, first, rest = file.read_bytes().split(b"\n", 2)
    entry = json.loads(first)
    entry["message"]["content"][0]["text"] = _SESSION_START
    file.write_bytes(b"\n".join([header, json.dumps(entry, separators=(",", ":")).encode(), rest]))


def _in_terminal(trial: Trial, messages: int) -> Tui:
    _long_session(trial, messages)
    assert isinstance(trial.way, Tui)
    trial.way.terminal.wait_for(SESSION_END)
    trial.restart_clock()
    return trial.way


def _resume(trial: Trial, messages: int) -> None:
    _long_session(trial, messages)
    requests = trial.script(Reply(END))
    trial.way.prompt(PROMPT)
    expect(SESSION_END.encode() in requests[0].raw, "the history did not reach the model")


def _top(trial: Trial, messages: int) -> None:
    _in_terminal(trial, messages).press(_CTRL_HOME, _SESSION_START)


def _resize(trial: Trial, messages: int) -> None:
    """With the whole session loaded, and every call open."""
    tui = _in_terminal(trial, messages)
    tui.press(_CTRL_O + _CTRL_HOME, _SESSION_START)
    trial.restart_clock()
    for step in range(_RESIZES):
        tui.terminal.resize(40, 60 + 7 * step)
        tui.terminal.wait_for(_SESSION_START)


def _search(trial: Trial, messages: int) -> None:
    _in_terminal(trial, messages).press(_CTRL_S + _SESSION_START.lower(), _SESSION_START)


def _tree(trial: Trial, messages: int) -> None:
    _in_terminal(trial, messages).command("/tree", "you ")


def _tree_filter(trial: Trial, messages: int) -> None:
    tui = _in_terminal(trial, messages)
    tui.command("/tree", "you ")
    trial.restart_clock()
    query = _SESSION_START.lower()
    for typed in range(1, len(query) + 1):
        tui.press(query[typed - 1], f"› {query[:typed]}")
    tui.terminal.wait_for(_SESSION_START)


def _get_tree(trial: Trial, messages: int) -> None:
    _long_session(trial, messages)
    assert isinstance(trial.way, Rpc)
    expect(trial.way.request({"type": "get_tree"}).count(b'{"entry":') >= messages, "entries are missing")


def _clone(trial: Trial, messages: int) -> None:
    folder = trial.resume(messages, _COMPACT_EVERY).parent
    assert isinstance(trial.way, Rpc)
    trial.way.request({"type": "clone"})
    expect([SESSION_END.encode() in file.read_bytes() for file in folder.iterdir()] == [True, True], "there is no copy")


def _export(trial: Trial, messages: int) -> None:
    _long_session(trial, messages)
    trial.way.command("/export out.html", "Exported to")
    page = (trial.project / "out.html").read_bytes()
    expect(_SESSION_START.encode() in page and SESSION_END.encode() in page, "the page is not whole")


def _compact(trial: Trial, messages: int) -> None:
    file = trial.resume(messages, compact_every=None)
    trial.script()
    trial.way.command("/compact", "" if isinstance(trial.way, Print | Rpc) else "Compacted from")
    expect(b'"type":"compaction"' in file.read_bytes(), "no summary was stored")


def _png(seed: int) -> bytes:
    """1,280 by 720, and about 200 KB like a screenshot: one row in fourteen is noise."""
    width, height, noise = 1280, 720, random.Random(seed)
    rows = b"".join(b"\0" + (bytes(3 * width) if row % 14 else noise.randbytes(3 * width)) for row in range(height))
    chunks = [b"IHDR" + struct.pack("!IIBB3x", width, height, 8, 2), b"IDAT" + zlib.compress(rows, 1), b"IEND"]
    framed = (struct.pack("!I", len(chunk) - 4) + chunk + struct.pack("!I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _images(trial: Trial, count: int) -> None:
    picture = _png(1)
    for number in range(count):
        (trial.project / f"{number}.png").write_bytes(picture)
    calls = [ToolCall("read", {"path": f"{number}.png"}) for number in range(count)]
    requests = trial.script(Reply(calls=calls), Reply(END))
    trial.way.prompt(PROMPT)
    expect(sum("image/png" in result for result in requests[1].tool_results()) == count, "an image was not read")
    expect(b"data:image/png" in requests[1].raw, "no image reached the model")


CASES = [
    Case("images", "Reading {} images", 200, _images),
    Case("resume", "A prompt after {} messages", 50_000, _resume),
    Case("top", "Going to the top of {} messages", 50_000, _top, ["terminal"]),
    Case("resize", f"{_RESIZES} resizes at {{}} messages", 50_000, _resize, ["terminal"]),
    Case("search", "Finding the first of {} messages", 50_000, _search, ["terminal"]),
    Case("tree", "`/tree` of {} messages", 50_000, _tree, ["terminal"]),
    Case("tree-filter", f"{len(_SESSION_START)} keys in that tree, {{}} messages", 50_000, _tree_filter, ["terminal"]),
    Case("get_tree", "`get_tree` of {} messages", 50_000, _get_tree, ["rpc"]),
    Case("clone", "`clone` of {} messages", 50_000, _clone, ["rpc"]),
    Case("export", "`/export` of {} messages", 50_000, _export),
    Case("compaction", "`/compact` of {} messages", 5000, _compact),
]
