"""Serves a script as the Messages API, on loopback."""

import json
import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import unquote, urlsplit
from uuid import uuid4

from graphlemon.agents.claude_code.command import NODE_HEADER
from graphlemon.agents.claude_code.login import Login
from graphlemon.agents.protocol import ACCOUNT_CHECK
from graphlemon.agents.scripted.model import ScriptedModel
from graphlemon.agents.scripted.request import ApiError, Request, check
from graphlemon.agents.scripted.script import Error, Script, Usage

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class ScriptedApi:
    """A context manager that serves a script from a thread, at its `url`.

    Args:
        script: What to answer.
        keep_requests: Whether to collect each request in `requests`.
        models: The ids that it serves beside Claude's own, as a gateway would.
    """

    def __init__(
        self, script: Script, *, keep_requests: bool = True, models: Collection[str] = ()
    ) -> None:
        self.requests: list[Request] = []
        self._script = script
        self._keep_requests = keep_requests
        self._served = models
        self._closed = threading.Event()
        self._recording = threading.Lock()
        self._model = ScriptedModel(script, sleep=self._closed.wait)

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def login(self, config_dir: Path) -> Login:
        """A login to this server that shares nothing with the user's own."""
        home = config_dir.absolute() / "home"
        home.mkdir(parents=True, exist_ok=True)
        # Claude Code reads the time at which a limit resets only under a subscription.
        subscribed = any(
            isinstance(turn, Error) and turn.resets_in is not None
            for turns in self._script.nodes.values()
            for turn in turns
        )
        env = {name: os.environ[name] for name in ("PATH", "LANG", "LC_ALL") if name in os.environ}
        env |= {
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(config_dir.absolute() / "claude"),
            "ANTHROPIC_BASE_URL": self.url,
            "CLAUDE_CODE_OAUTH_TOKEN" if subscribed else "ANTHROPIC_API_KEY": "scripted",
        }
        return Login(env, {}, "nothing (the model is scripted)")

    def respond(self, request: Request) -> dict[str, Any]:
        """The message that answers a request, or raises ApiError."""
        self._record(request)
        try:
            check(request, self._served)
            block, turn = self._model.reply(request)
        finally:
            request.ended_at = time.time()
        usage = (turn and turn.usage) or Usage(
            input_tokens=len(request.text) // 4, output_tokens=len(json.dumps(block)) // 4
        )
        return {
            "id": f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": [block],
            "stop_reason": "end_turn" if block["type"] == "text" else "tool_use",
            "stop_sequence": None,
            "usage": {
                "input_tokens": usage.input_tokens,
                "output_tokens": usage.output_tokens,
                "cache_read_input_tokens": usage.cache_read_tokens,
                "cache_creation_input_tokens": usage.cache_write_tokens,
            },
        }

    def transmit(self, request: Request, pieces: list[bytes]) -> Iterable[bytes]:
        """What is sent of a message's events. A subclass may hold some back, or stop short."""
        return pieces

    def _record(self, request: Request) -> None:
        if request.path == ACCOUNT_CHECK and ACCOUNT_CHECK not in self._script.nodes:
            return
        if self._keep_requests:
            self.requests.append(request)
        if self._script.record:
            line = {"path": request.path, "time": request.started_at, "body": request.body}
            with self._recording, self._script.record.open("ab", buffering=0) as file:
                file.write(json.dumps(line).encode() + b"\n")


class _Server(ThreadingTCPServer):
    api: ScriptedApi
    daemon_threads = True
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # Agents are killed in the middle of requests.
            super().handle()

    def do_POST(self) -> None:
        try:
            request = self._read()
            message = self.server.api.respond(request)
        except ApiError as error:
            other = "api_error" if error.status >= 500 else "invalid_request_error"
            detail = {"type": _ERROR_TYPES.get(error.status, other), "message": str(error)}
            body = json.dumps({"type": "error", "error": detail}).encode()
            self._begin(error.status, "application/json", len(body), error.headers)
            self.wfile.write(body)
            return
        kind, texts = "application/json", [json.dumps(message)]
        if request.body.get("stream"):
            kind = "text/event-stream"
            texts = [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _stream(message)]
        pieces = [text.encode() for text in texts]
        self._begin(200, kind, sum(map(len, pieces)), {})
        for piece in self.server.api.transmit(request, pieces):
            self.wfile.write(piece)

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error is for the run's progress."""

    def _read(self) -> Request:
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        if urlsplit(self.path).path != "/v1/messages":
            raise ApiError(404, f"The scripted model does not serve {self.path}")
        try:
            body = dict(json.loads(raw))
        except (ValueError, TypeError):
            raise ApiError(400, "The request body is not valid JSON") from None
        headers = {name.lower(): value for name, value in self.headers.items()}
        return Request(unquote(headers.get(NODE_HEADER, "")), headers, body, time.time())

    def _begin(self, status: int, kind: str, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {"content-type": kind, **headers, "content-length": str(length)}.items():
            self.send_header(name, value)
        self.end_headers()


def _stream(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    [block], usage = message["content"], message["usage"]
    if block["type"] == "text":
        empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 0}}
    yield {"type": "message_start", "message": message | opening}
    yield {"type": "content_block_start", "index": 0, "content_block": empty}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    written = {"output_tokens": usage["output_tokens"]}
    yield {"type": "message_delta", "delta": stop, "usage": written}
    yield {"type": "message_stop"}
