#!/usr/bin/env python3
"""A scripted model server on loopback: OpenAI Chat Completions, OpenAI Responses, Anthropic Messages.

    with MockLLM([Reply(calls=[ToolCall("bash", {"command": "ls"})]), Reply("done")]) as mock:
        ...  # point an agent at mock.base_url, then look at mock.requests

As a command it takes the same script as JSON and prints each request as a line of JSON:

    [{"status": 429, "retry_after": 1}, {"calls": [{"name": "bash", "arguments": {"command": "ls"}}]}, {"text": "done"}]
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import socketserver
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BufferedIOBase
from pathlib import Path
from typing import Any, Self

from mock_wire import ENCODERS, Call, Message


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any] | str  # a string is sent as it is, so it can be malformed
    id: str | None = None


@dataclass(frozen=True)
class Reply:
    """A streamed assistant message, sent in deltas of `chunk` characters (0: one delta)."""

    text: str = ""
    calls: Sequence[ToolCall] = ()
    chunk: int = 0
    interval: float = 0.0  # seconds between events
    delay: float = 0.0  # seconds before the first byte
    cut_after: int | None = None  # drop the connection after this many events
    cut_cleanly: bool = False  # at the cut, end the HTTP body properly instead
    input_tokens: int = 100
    output_tokens: int = 10


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str = "scripted error"
    retry_after: int | None = None


@dataclass
class Request:
    """One request as received. Times are on the `time.monotonic()` clock."""

    path: str
    headers: dict[str, str]  # names in lower case
    raw: bytes
    connection: int  # equal for requests that shared a connection
    arrived: float
    answered: float | None = None  # when the latest write of the answer began

    @cached_property
    def body(self) -> Any:
        return json.loads(self.raw)

    def tool_results(self) -> list[str]:
        """The text of every tool result in the conversation, oldest first."""
        results = []
        for item in self.body.get("messages") or self.body.get("input") or []:
            content = item.get("content")
            if item.get("role") == "tool":
                results.append(content)
            elif item.get("type") == "function_call_output":
                results.append(item["output"])
            elif isinstance(content, list):
                results += [block.get("content") for block in content if block.get("type") == "tool_result"]
        return [text if isinstance(text, str) else "".join(p.get("text", "") for p in text or []) for text in results]


Step = Reply | HttpError
Script = Iterable[Step] | Callable[[Request], Step]


class MockLLM:
    """Answers each model request with the next step of a script; a finished script gives HTTP 400."""

    def __init__(self, script: Script = (), port: int = 0) -> None:
        self._lock = threading.Lock()
        self._server = _Server(self, port)
        self.port: int = self._server.server_address[1]
        self.origin = f"http://127.0.0.1:{self.port}"  # the base URL for Anthropic clients
        self.base_url = f"{self.origin}/v1"
        self.load(script)

    def load(self, script: Script) -> None:
        """Replace the script and forget the requests so far."""
        with self._lock:
            self.requests: list[Request] = []
            if callable(script):
                self._next_step = script
            else:
                steps = iter(script)
                self._next_step = lambda _: next(steps, HttpError(400, "the mock's script has run out"))

    def step_for(self, request: Request) -> Step:
        with self._lock:
            self.requests.append(request)
            return self._next_step(request)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def read_body(stream: BufferedIOBase, headers: dict[str, str]) -> bytes:
    """The names of `headers` are in lower case."""
    if headers.get("transfer-encoding") != "chunked":
        return stream.read(int(headers.get("content-length", 0)))
    chunks = []
    while size := int(stream.readline().strip() or b"0", 16):
        chunks.append(stream.read(size + 2)[:size])
    stream.readline()
    return b"".join(chunks)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, mock: MockLLM, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Connection)
        self.mock = mock
        self.ids = itertools.count(1)


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        number = next(self.server.ids)
        with contextlib.suppress(ConnectionError):
            while (request := self._read_request(number)) and self._answer(request):
                pass

    def _read_request(self, connection: int) -> Request | None:
        request_line = self.rfile.readline().decode("latin-1").split()
        if len(request_line) != 3:
            return None
        headers = {}
        while line := self.rfile.readline().strip():
            name, _, value = line.decode("latin-1").partition(":")
            headers[name.lower()] = value.strip()
        return Request(request_line[1], headers, read_body(self.rfile, headers), connection, time.monotonic())

    def _answer(self, request: Request) -> bool:
        """Returns whether the connection stays open."""
        route = request.path.partition("?")[0]
        encode = next((encoder for end, encoder in ENCODERS.items() if route.endswith(end)), None)
        if encode is None or not request.raw:
            return self._send_error(request, HttpError(404, "not a model request"))
        step = self.server.mock.step_for(request)
        if isinstance(step, HttpError):
            return self._send_error(request, step)
        events = itertools.islice(encode(self._message(step)), step.cut_after)
        keep_open = step.cut_after is None or step.cut_cleanly
        # Lazy, so that a long paced reply starts at once.
        writes = itertools.chain(
            [b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"],
            (b"%x\r\n%s\r\n" % (len(event), event) for event in events),
            [b"0\r\n\r\n"] if keep_open else [],
        )
        self._send(request, writes if step.interval else [b"".join(writes)], step.delay, step.interval)
        return keep_open

    def _message(self, reply: Reply) -> Message:
        serial = next(self.server.ids)
        calls = [
            Call(
                call.id or f"call_{serial}_{index}",
                call.name,
                call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments),
            )
            for index, call in enumerate(reply.calls)
        ]
        return Message(f"resp_{serial}", reply.text, calls, reply.chunk, reply.input_tokens, reply.output_tokens)

    def _send_error(self, request: Request, error: HttpError) -> bool:
        kind = "rate_limit_error" if error.status == 429 else "api_error"
        body = json.dumps({"type": "error", "error": {"type": kind, "message": error.message}})
        head = f"HTTP/1.1 {error.status} Error\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n"
        if error.retry_after is not None:
            head += f"retry-after: {error.retry_after}\r\n"
        self._send(request, [f"{head}\r\n{body}".encode()])
        return True

    def _send(self, request: Request, writes: Iterable[bytes], delay: float = 0.0, interval: float = 0.0) -> None:
        # Deadlines are absolute so that oversleeping does not add up.
        start = time.monotonic() + delay
        for index, data in enumerate(writes):
            if (wait := start + index * interval - time.monotonic()) > 0:
                time.sleep(wait)
            request.answered = time.monotonic()
            self.connection.sendall(data)


def _parse_step(fields: dict[str, Any]) -> Step:
    if "status" in fields:
        return HttpError(**fields)
    return Reply(**{**fields, "calls": [ToolCall(**call) for call in fields.get("calls", [])]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "script", nargs="?", type=Path, help="JSON list of steps, repeated forever (default: a greeting)"
    )
    parser.add_argument("--port", type=int, default=0)
    args = parser.parse_args()
    script = json.loads(args.script.read_text()) if args.script else [{"text": "Hello from the mock."}]
    steps = itertools.cycle([_parse_step(step) for step in script])

    def log_and_answer(request: Request) -> Step:
        print(json.dumps({"arrived": request.arrived, "path": request.path, "body": request.body}), flush=True)
        return next(steps)

    with MockLLM(log_and_answer, args.port) as mock, contextlib.suppress(KeyboardInterrupt):
        print(json.dumps({"base_url": mock.base_url}), flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
