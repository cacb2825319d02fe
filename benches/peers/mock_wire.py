"""Encodes one assistant message as server-sent events, in each supported API."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Call:
    """A tool call as it goes on the wire; `arguments` is JSON text."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Message:
    """Everything an encoder needs to know about one response."""

    id: str
    text: str
    calls: list[Call]
    chunk: int
    input_tokens: int
    output_tokens: int

    def pieces(self, text: str) -> list[str]:
        size = self.chunk or len(text) or 1
        return [text[start : start + size] for start in range(0, len(text), size)]


def _data(payload: dict[str, Any]) -> bytes:
    return f"data: {json.dumps(payload)}\n\n".encode()


def _event(kind: str, **fields: Any) -> bytes:
    return f"event: {kind}\n".encode() + _data({"type": kind, **fields})


def chat_completions(message: Message) -> Iterator[bytes]:
    envelope = {"id": message.id, "object": "chat.completion.chunk", "created": 0, "model": "mock"}

    def delta(fields: dict[str, Any], finish: str | None = None) -> bytes:
        return _data({**envelope, "choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})

    yield delta({"role": "assistant", "content": ""})
    for piece in message.pieces(message.text):
        yield delta({"content": piece})
    for index, call in enumerate(message.calls):
        function = {"name": call.name, "arguments": ""}
        yield delta({"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": function}]})
        for piece in message.pieces(call.arguments):
            yield delta({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield delta({}, "tool_calls" if message.calls else "stop")
    usage = {
        "prompt_tokens": message.input_tokens,
        "completion_tokens": message.output_tokens,
        "total_tokens": message.input_tokens + message.output_tokens,
    }
    yield _data({**envelope, "choices": [], "usage": usage})
    yield b"data: [DONE]\n\n"


def responses(message: Message) -> Iterator[bytes]:
    envelope = {"id": message.id, "object": "response", "created_at": 0, "model": "mock"}
    output: list[dict[str, Any]] = []
    yield _event("response.created", response={**envelope, "status": "in_progress", "output": []})
    if message.text:
        item: dict[str, Any] = {"type": "message", "id": f"msg_{message.id}", "role": "assistant"}
        at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        part = {"type": "output_text", "text": message.text, "annotations": []}
        yield _event("response.output_item.added", output_index=0, item={**item, "content": []})
        yield _event("response.content_part.added", part={**part, "text": ""}, **at)
        for piece in message.pieces(message.text):
            yield _event("response.output_text.delta", delta=piece, **at)
        yield _event("response.output_text.done", text=message.text, **at)
        yield _event("response.content_part.done", part=part, **at)
        output.append({**item, "status": "completed", "content": [part]})
        yield _event("response.output_item.done", output_index=0, item=output[-1])
    for call in message.calls:
        index = len(output)
        item = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id, "name": call.name}
        at = {"item_id": item["id"], "output_index": index}
        yield _event("response.output_item.added", output_index=index, item={**item, "arguments": ""})
        for piece in message.pieces(call.arguments):
            yield _event("response.function_call_arguments.delta", delta=piece, **at)
        yield _event("response.function_call_arguments.done", arguments=call.arguments, **at)
        output.append({**item, "status": "completed", "arguments": call.arguments})
        yield _event("response.output_item.done", output_index=index, item=output[-1])
    usage = {
        "input_tokens": message.input_tokens,
        "output_tokens": message.output_tokens,
        "total_tokens": message.input_tokens + message.output_tokens,
    }
    yield _event("response.completed", response={**envelope, "status": "completed", "output": output, "usage": usage})


def anthropic_messages(message: Message) -> Iterator[bytes]:
    start = {"id": message.id, "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield _event(
        "message_start", message={**start, "usage": {"input_tokens": message.input_tokens, "output_tokens": 0}}
    )
    blocks: list[tuple[dict[str, Any], str, str, str]] = []
    if message.text:
        blocks.append(({"type": "text", "text": ""}, "text_delta", "text", message.text))
    for call in message.calls:
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        blocks.append((block, "input_json_delta", "partial_json", call.arguments))
    for index, (block, kind, key, content) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=block)
        for piece in message.pieces(content):
            yield _event("content_block_delta", index=index, delta={"type": kind, key: piece})
        yield _event("content_block_stop", index=index)
    stop = {"stop_reason": "tool_use" if message.calls else "end_turn", "stop_sequence": None}
    yield _event("message_delta", delta=stop, usage={"output_tokens": message.output_tokens})
    yield _event("message_stop")


# Keyed by how the request path ends.
ENCODERS: dict[str, Callable[[Message], Iterator[bytes]]] = {
    "/chat/completions": chat_completions,
    "/responses": responses,
    "/messages": anthropic_messages,
}
