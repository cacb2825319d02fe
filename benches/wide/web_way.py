"""`pim serve`, and a client that speaks the page's protocol."""

from __future__ import annotations

import json
import re
import socket
import struct
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from way import END, Launch, Way, expect, stop

_TEXT_FRAME, _MASKED, _TWO_BYTE_LENGTH, _EIGHT_BYTE_LENGTH = 0x81, 0x80, 126, 127


class WebSocket:
    """Only as much as pim's server needs: whole text frames, with a mask of zeros."""

    def __init__(self, port: int, token: str, timeout: float) -> None:
        with socket.create_connection(("127.0.0.1", port), timeout) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._stream = connection.makefile("rwb")
        self._write(
            f"GET /api/socket HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
            "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\n"
            f"Sec-WebSocket-Protocol: pim, {token}\r\n\r\n".encode()
        )
        while self._stream.readline().strip():
            pass

    def send(self, message: dict[str, Any]) -> None:
        text = json.dumps(message).encode()
        self._write(struct.pack("!BBQ4x", _TEXT_FRAME, _MASKED | _EIGHT_BYTE_LENGTH, len(text)) + text)

    def receive(self) -> str:
        if not (head := self._stream.read(2)):
            raise EOFError("the server closed the socket")
        length_bytes = {_TWO_BYTE_LENGTH: 2, _EIGHT_BYTE_LENGTH: 8}.get(head[1])
        return self._stream.read(int.from_bytes(self._stream.read(length_bytes)) if length_bytes else head[1]).decode()

    def close(self) -> None:
        self._stream.close()

    def _write(self, data: bytes) -> None:
        self._stream.write(data)
        self._stream.flush()


class Web(Way):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._process = launch.spawn(launch.command("serve", "--surfaces", "web", "--port", "0"))
        self.pid = self._process.pid
        assert self._process.stdout
        ports = re.findall(rb":(\d+)", self._process.stdout.readline())
        expect(ports, "the server did not start")
        self._port, self._token = int(ports[0]), (launch.home / ".pim/web/token").read_text().strip()
        self._attached: list[str] = []
        self._socket = WebSocket(self._port, self._token, launch.timeout)
        self._socket.send({"id": 1, "type": "start"})
        self._session = json.loads(self._read_until('"type":"answer"'))["value"]
        self._socket.send({"type": "follow", "view": 1, "session": self._session})
        self._latest = self._read_until('"whole":true')

    def prompt(self, text: str) -> None:
        # Only a finished reply has a button to copy it.
        self.command(text, "data-markdown")
        expect(END in self._latest, "the reply came without its end")
        if "run-end" not in self._latest:
            self._read_until("run-end")

    def command(self, text: str, until: str) -> None:
        attached, self._attached = self._attached, []
        self._ask({"type": "send", "text": text, "attachments": attached, "delivery": "steer"}, until)

    def attach(self, name: str, content: bytes) -> Path:
        """Uploads a file for the next prompt, and says where it is kept."""
        connection = HTTPConnection("127.0.0.1", self._port, timeout=self.launch.timeout)
        connection.request("POST", f"/api/upload?name={name}", content, {"Authorization": f"Bearer {self._token}"})
        response = connection.getresponse()
        stored = response.read().decode()
        expect(response.status == 200, stored)
        self._attached.append(stored)
        return self.launch.home / ".pim/attachments" / stored

    def choose_first(self, until: str) -> None:
        question = json.loads(self._latest)["update"]["status"]["question"]["id"]
        answer = {"type": "answer", "id": question, "answer": {"type": "chosen", "index": 0}}
        self._ask({"type": "tell", "command": answer}, until)

    def close(self) -> None:
        self._socket.close()
        stop(self._process)

    def _ask(self, fields: dict[str, Any], until: str) -> None:
        self._socket.send({"id": 2, "session": self._session, **fields})
        self._latest = self._read_until(until)

    def _read_until(self, text: str) -> str:
        while True:
            message = self._socket.receive()
            expect('"error":' not in message[:40], message[:300])
            if text in message and not message.startswith('{"type":"sessions"'):
                return message
