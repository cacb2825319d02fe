"""The Telegram bot, against a Bot API on loopback that accepts everything at once."""

from __future__ import annotations

import contextlib
import itertools
import json
import queue
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from mock_llm import read_body
from way import END, Launch, Way, stop

_CHAT = {"id": 7, "type": "private"}
_USER = {"id": 7, "is_bot": False, "first_name": "Ann"}
_BOT = {"id": 42, "is_bot": True, "first_name": "pim", "username": "pim_bot"}
_POLL_SECONDS = 20


class BotApi(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Call)
        self.ids = itertools.count(1)
        self.updates: queue.Queue[dict[str, Any]] = queue.Queue()
        self.delivered: queue.Queue[str] = queue.Queue()  # new messages and files, without the silent ones of progress
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def message(self, **fields: Any) -> dict[str, Any]:
        return {"message_id": next(self.ids), "date": int(time.time()), "chat": _CHAT, "from": _USER, **fields}

    def answer(self, method: str, body: str) -> Any:
        if method == "getMe":
            return _BOT
        if method == "getUpdates":
            with contextlib.suppress(queue.Empty):
                return [{**self.updates.get(timeout=_POLL_SECONDS), "update_id": next(self.ids)}]
            return []
        if method.startswith("send") and '"disable_notification"' not in body:
            self.delivered.put(body)
        return self.message()


class _Call(BaseHTTPRequestHandler):
    server: BotApi

    def do_POST(self) -> None:
        body = read_body(self.rfile, {name.lower(): value for name, value in self.headers.items()}).decode()
        answer = json.dumps({"ok": True, "result": self.server.answer(self.path.rpartition("/")[2], body)})
        with contextlib.suppress(ConnectionError):
            self.wfile.write(f"HTTP/1.0 200 OK\r\ncontent-length: {len(answer)}\r\n\r\n{answer}".encode())


class Telegram(Way):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._api, self._latest = BotApi(), ""
        folder = launch.home / ".pim/telegram"
        folder.mkdir(parents=True)
        config = {"token": "1:bench", "allow": [_USER["id"]], "apiUrl": f"http://127.0.0.1:{self._api.server_port}"}
        (folder / "config.json").write_text(json.dumps(config))
        if launch.session:
            state = {f"{_CHAT['id']}-main": {"sessionPath": str(launch.session)}}
            (folder / "state.json").write_text(json.dumps(state))
        self._process = launch.spawn([launch.pim, "serve", "--surfaces", "telegram"])
        self.pid = self._process.pid

    def prompt(self, text: str) -> None:
        self.command(text, END)

    def command(self, text: str, until: str) -> None:
        self._send({"message": self._api.message(text=text)}, until)

    def choose_first(self, until: str) -> None:
        data = json.loads(self._latest)["reply_markup"]["inline_keyboard"][0][0]["callback_data"]
        query = {"id": "1", "from": _USER, "chat_instance": "1", "message": self._api.message(), "data": data}
        self._send({"callback_query": query}, until)

    def close(self) -> None:
        stop(self._process)
        self._api.shutdown()
        self._api.server_close()

    def _send(self, update: dict[str, Any], until: str) -> None:
        self._api.updates.put(update)
        deadline, self._latest = time.monotonic() + self.launch.timeout, ""
        while until not in self._latest:
            try:
                self._latest = self._api.delivered.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                raise TimeoutError(f"{until!r} was not delivered; the last was {self._latest[-200:]}") from None
