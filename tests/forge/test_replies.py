"""A reply that never ends is given up."""

import asyncio
import gzip
import itertools
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from graphlemon.errors import Fault
from graphlemon.forge import rest


def fetch(pieces, *, packed=False):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Encoding", "gzip" if packed else "identity")
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.writelines(pieces)

        def log_message(self, *_):
            pass

    async def get(root):
        async with httpx.AsyncClient() as client:
            return await rest.Rest(client, root, sleep=lambda _: asyncio.sleep(0)).get("/")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            return asyncio.run(get(f"http://127.0.0.1:{server.server_port}"))
        finally:
            server.shutdown()


def test_a_reply_counts_as_large_as_it_is_unpacked():
    assert fetch([gzip.compress(b"[1]")], packed=True) == [1]
    with pytest.raises(Fault, match="over the limit of 32 MB"):
        fetch([gzip.compress(b" " * 2**25 + b"[1]", 1)], packed=True)


def test_one_that_goes_on_for_too_long_is_a_fault(monkeypatch):
    monkeypatch.setattr(rest, "MOST_REPLY_SECONDS", 0)
    with pytest.raises(Fault, match="its reply took over"):
        fetch(itertools.repeat(b" ", 10**6))


def test_so_is_one_that_nests_too_deeply():
    with pytest.raises(Fault, match="did not answer in JSON"):
        fetch([b"[" * 10**5])
