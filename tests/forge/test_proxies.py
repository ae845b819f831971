"""Our own HTTP clients behind a SOCKS proxy, which is a server on loopback."""

import asyncio
import select
import socket
import threading
from contextlib import contextmanager
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from forge.loopback import serving
from graphlemon.errors import BadInput, Fault
from graphlemon.factory.delivery.pull_requests import reach
from graphlemon.notices import send_trial
from graphlemon.settings import HomeSettings, load_settings
from graphlemon.workspace import Repository


class Socks5(BaseRequestHandler):
    """RFC 1928 with no login. It connects only to loopback."""

    def take(self, count):
        return self.request.recv(count, socket.MSG_WAITALL)

    def handle(self):
        self.take(self.take(2)[1])
        if self.server.hangs_up:
            return
        self.request.sendall(b"\5\0")
        self.take(4 if self.take(4)[3] == 1 else self.take(1)[0])
        self.server.ports.append(port := int.from_bytes(self.take(2)))
        with socket.create_connection(("127.0.0.1", port)) as far:
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            other = {far: self.request, self.request: far}
            while data := (end := select.select([*other], [], [])[0][0]).recv(65536):
                other[end].sendall(data)


@contextmanager
def proxy(monkeypatch, scheme="socks5", *, hangs_up=False):
    with ThreadingTCPServer(("127.0.0.1", 0), Socks5) as server:
        server.ports, server.hangs_up, server.daemon_threads = [], hangs_up, True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{server.server_address[1]}")
        try:
            yield server.ports
        finally:
            server.shutdown()


def labelled(lemon):
    async def ask():
        settings = load_settings(lemon.home, lemon.folder, {})
        async with reach(await Repository.find(lemon.folder), settings) as (forge, _):
            return list(await forge.labelled("graphlemon"))

    lemon.repository({})
    lemon.git("remote", "add", "origin", "git@127.0.0.1:acme/shop.git")
    return asyncio.run(ask())


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_the_forge_and_notices_are_reached_through_it(lemon, github, monkeypatch, scheme):
    heard = []
    with serving(lambda request: heard.append(request.fields["title"]) or (200, {})) as url:
        with proxy(monkeypatch, scheme) as ports:
            assert labelled(lemon) == []
            send_trial(lemon.home, HomeSettings(notify=[url.replace("http", "json")]))
        assert set(ports) == {int(one.rpartition(":")[2]) for one in (github.url, url)}
    assert heard == ["graphlemon: A trial notice"]


def test_one_that_hangs_up_is_a_fault(lemon, github, monkeypatch):
    with proxy(monkeypatch, hangs_up=True), pytest.raises(Fault, match="is not answering"):
        labelled(lemon)


def test_one_of_an_unknown_kind_is_refused_without_its_password(lemon, github, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks://me:hunter2@127.0.0.1:1")
    with pytest.raises(BadInput, match=r"ALL_PROXY.*socks5://HOST:PORT") as refusal:
        labelled(lemon)
    assert "hunter2" not in str(refusal.value)
