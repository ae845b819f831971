"""A function as a JSON server on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Request:
    method: str
    url: httpx.URL
    headers: httpx.Headers
    fields: dict | None


@contextmanager
def serving(respond):
    """`respond` gives (status, data) and perhaps headers, or None to hang up.

    The data is sent as JSON, unless it is None or an iterator of bytes.
    """

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers, fields = httpx.Headers(self.headers.items()), json.loads(sent or "null")
            if answer := respond(
                Request(self.command, httpx.URL(url + self.path), headers, fields)
            ):
                status, data, *more = answer
                self.send_response(status)
                for header in dict(*more).items():
                    self.send_header(*header)
                self.end_headers()
                if isinstance(data, Iterator):
                    self.wfile.writelines(data)
                elif data is not None:
                    self.wfile.write(json.dumps(data).encode())

        do_GET = do_POST = do_PATCH = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()
