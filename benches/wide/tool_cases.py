"""Tools with large arguments, files or results, and the commands that show and take back their changes."""

from __future__ import annotations

import re
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from mock_llm import ToolCall
from terminal_way import Tui
from trial import Case, Trial
from way import expect

_EDITS = 100
_ASKING = ["terminal", "web", "telegram"]


def _code(lines: int, renamed_every: int | None = None) -> str:
    """With every second line renamed, the diff has as many lines as the file."""
    renamed = range(0, lines, renamed_every) if renamed_every else ()
    return "".join(f"{'renamed' if line in renamed else 'v'}_{line} = 1\n" for line in range(lines))


def _code_file(trial: Trial, lines: int) -> Path:
    file = trial.project / "code.py"
    file.write_text(_code(lines))
    return file


def _expect_in(wanted: str, results: list[str]) -> None:
    expect(wanted in results[-1], f"no {wanted!r} in {results[-1][:200]!r}")


def _expect_content(file: Path, wanted: str, results: list[str]) -> None:
    expect(file.read_text() == wanted, f"{file.name} is wrong after {results[-1][:200]!r}")


def _read(trial: Trial, lines: int) -> None:
    _code_file(trial, lines)
    _expect_in(f"v_{lines - 1} ", trial.call(ToolCall("read", {"path": "code.py", "offset": lines - 500})))


def _write(trial: Trial, lines: int) -> None:
    file, content = _code_file(trial, lines), _code(lines, renamed_every=2)
    _expect_content(file, content, trial.call(ToolCall("write", {"path": "code.py", "content": content})))
    if isinstance(trial.way, Tui):
        trial.way.terminal.wait_for(f"+{lines // 2} -{lines // 2}")


def _edit(trial: Trial, lines: int) -> None:
    file, step = _code_file(trial, lines), lines // _EDITS
    edits = [{"oldText": f"v_{line}  =  1\n", "newText": f"renamed_{line} = 1\n"} for line in range(0, lines, step)]
    _expect_content(file, _code(lines, step), trial.call(ToolCall("edit", {"path": "code.py", "edits": edits})))


def _patch(trial: Trial, lines: int) -> None:
    trial.write(".pim/settings.json", {"editTool": {"*": "apply_patch"}})
    file = _code_file(trial, lines)
    anchors = {line: f" v_{line - 1} = 1" if line % 20 else "" for line in range(0, lines, 10)}
    chunks = "".join(f"@@{at}\n-v_{line} = 1\n+renamed_{line} = 1\n v_{line + 1} = 1\n" for line, at in anchors.items())
    patch = f"*** Begin Patch\n*** Update File: code.py\n{chunks}*** End Patch"
    _expect_content(file, _code(lines, renamed_every=10), trial.call(ToolCall("apply_patch", {"input": patch})))


def _grep(trial: Trial, lines: int) -> None:
    _code_file(trial, lines)
    count = ToolCall("grep", {"pattern": r"v_\d+", "outputMode": "count"})
    _expect_in(f"code.py:{lines}", trial.call(ToolCall("grep", {"pattern": "= 1", "outputMode": "content"}), count))


def _output(trial: Trial, megabytes: int) -> None:
    command = f"yes 0123456789abcdef | head -c {megabytes}000000; echo; echo last-$((1+1))"
    _expect_in("last-2", trial.call(ToolCall("bash", {"command": command})))


def _gate(trial: Trial, lines: int) -> None:
    command = "".join(f"echo {line} $HOME >/dev/null\n" for line in range(lines)) + "echo last-$((1+1))"
    _expect_in("last-2", trial.call(ToolCall("bash", {"command": command})))


def _calls(trial: Trial, count: int) -> None:
    _code_file(trial, count)
    calls = (ToolCall("read", {"path": "code.py", "offset": line + 1, "limit": 1}) for line in range(count))
    _expect_in(f"v_{count - 1} ", trial.call(*calls))


def _plan(trial: Trial, updates: int) -> None:
    tasks = [f"Task {number}: " + "words " * 40 for number in range(100)]
    notes = [{"op": "note", "task": tasks[number % 100], "text": f"Note {number}"} for number in range(updates)]
    calls = (ToolCall("update_plan", {"ops": [op]}) for op in [{"op": "init", "items": tasks}, *notes, {"op": "done"}])
    _expect_in("1/100 done", trial.call(*calls))


def _memory(trial: Trial, entries: int) -> None:
    facts = (f"Fact {number}: the cache of the build server is cleared at night." for number in range(entries))
    trial.write(".pi/agent/memory/MEMORY.md", "\n§\n".join(facts) + "\n")
    write = ToolCall("memory_write", {"target": "long_term", "content": "The quokka handshake needs a retry."})
    _expect_in("needs a retry", trial.call(write, ToolCall("memory_search", {"query": "the quokka handshake"})))


def _mcp(trial: Trial, rows: int) -> None:
    server = {"command": sys.executable, "args": [str(Path(__file__).resolve().with_name("mcp_server.py"))]}
    trial.write(".pi/agent/mcp.json", {"mcpServers": {"db": {**server, "exposure": "direct"}}})
    _expect_in("give\nlast", trial.call(ToolCall("mcp__db__rows", {"count": rows})))


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def _fetch(trial: Trial, sections: int) -> None:
    section = "<h2>Part {0}</h2><p>{1}<a href='/{0}'>a link</a>.</p><table><tr><td>{0}<td><b>cell</b></table>"
    body = "".join(section.format(number, "Some words, which go on. " * 12) for number in range(sections))
    (trial.home / "page.html").write_text(f"<!doctype html><title>Long</title><article>{body}</article>")
    with HTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=str(trial.home))) as site:
        threading.Thread(target=site.handle_request, daemon=True).start()
        host = f"127.0.0.1:{site.server_port}"
        trial.write(".pim/settings.json", {"web": {"allowHosts": [host], "readers": [], "browser": "none"}})
        del trial.env["PI_OFFLINE"]
        (result,) = trial.call(ToolCall("web_fetch", {"url": f"http://{host}/page.html"}))
    saved = re.findall(rf"{re.escape(str(trial.home))}/\S+\w", result)
    expect(saved and f"Part {sections - 1}" in Path(saved[0]).read_text(), f"the page is not whole: {result[-200:]!r}")


def _rewrite_lines(trial: Trial, lines: int) -> Path:
    file = _code_file(trial, lines)
    (trial.home / "next.py").write_text(_code(lines, renamed_every=2))
    trial.call(ToolCall("bash", {"command": "cp ~/next.py code.py"}))
    trial.restart_clock()
    return file


def _diff(trial: Trial, lines: int) -> None:
    _rewrite_lines(trial, lines)
    trial.way.command("/diff", "renamed_")


def _take_back(trial: Trial) -> None:
    trial.way.command("/undo", "Files only")
    trial.way.choose_first("takes this back")


def _undo(trial: Trial, lines: int) -> None:
    """The user has added a line meanwhile, so the two changes must be merged."""
    file = _rewrite_lines(trial, lines)
    file.write_text(file.read_text() + "mine = 1\n")
    _take_back(trial)
    expect(file.read_text() == _code(lines) + "mine = 1\n", "the file was not restored")


def _undo_files(trial: Trial, files: int) -> None:
    trial.call(ToolCall("bash", {"command": f"mkdir out && cd out && seq {files} | split -l 1 -a 4"}))
    expect(len(list(trial.project.glob("out/*"))) == files, "the files were not made")
    _take_back(trial)
    expect(not (trial.project / "out").exists(), "the files were not removed")


CASES = [
    Case("read", "The end of a file of {} lines", 1_000_000, _read),
    Case("write", "A diff of {} lines", 100_000, _write),
    Case("edit", f"{_EDITS} inexact edits in {{}} lines", 100_000, _edit),
    Case("apply_patch", "A chunk for every tenth of {} lines", 100_000, _patch),
    Case("grep", "{} matching lines", 1_000_000, _grep),
    Case("bash", "{} MB of output", 200, _output),
    Case("gate", "A command of {} lines", 4000, _gate),
    Case("calls", "{} calls in one reply", 1000, _calls),
    Case("plan", "{} updates of a plan of 100 tasks", 200, _plan),
    Case("memory", "A write and a search in {} entries", 100_000, _memory),
    Case("mcp", "A result of {} rows", 200_000, _mcp),
    Case("web_fetch", "A page of {} sections", 10_000, _fetch),
    Case("diff", "`/diff` of {} lines", 100_000, _diff),
    Case("undo", "`/undo` of {} lines", 100_000, _undo, _ASKING),
    Case("undo-files", "Making {} files, and `/undo`", 2000, _undo_files, _ASKING),
]
