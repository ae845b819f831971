"""Every server here is the test's own, on loopback. Hosts' names lead to those, or nowhere."""

import asyncio
import socket
import socketserver
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from graphlemon.addresses import Address
from graphlemon.process import forwarding
from graphlemon.process.child import run, spawn
from graphlemon.process.confinement import Confinement, Connections
from process.sandboxes import require_sandbox
from process.trees import python

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="describes bubblewrap"),
    pytest.mark.filterwarnings("error"),
]

PYTHON = Confinement(readable=(Path(sys.prefix), Path(sys.base_prefix)))
ASK = """
import socket, sys
def ask(host, port, words=b"hello"):
    try:
        with socket.create_connection((host, int(port))) as server:
            server.sendall(words)
            server.shutdown(socket.SHUT_WR)
            return server.makefile("rb").read().decode()
    except socket.gaierror:
        return "unknown"
    except ConnectionRefusedError:
        return "refused"
    except OSError:
        return "reset"
"""


@pytest.fixture(autouse=True)
def sandbox():
    require_sandbox()


class Shouts(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(self.rfile.read().upper())


class Proxy(socketserver.StreamRequestHandler):
    """Says what it was asked for, in place of connecting to it."""

    def handle(self):
        head = list(iter(self.rfile.readline, b"\r\n"))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.rfile.read()
        self.wfile.write(head[0].split()[1] + b"+login" * (b"bWU6cHc=" in b"".join(head)))


@contextmanager
def serving(handler=Shouts, port=0):
    with socketserver.ThreadingTCPServer(("127.0.0.1", port), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def command(code, *allowed, **more):
    reachable = tuple(map(Address.parse, allowed))
    return python(ASK + code, confinement=replace(PYTHON, reachable=reachable, **more))


def asked(places, *allowed, **more):
    code = f"print(*(ask(*place) for place in {places}))"
    finished = asyncio.run(run(command(code, *allowed, **more)))
    assert finished.stderr == b""
    return finished.stdout.decode().split(), finished.connections


def test_only_a_named_port_is_reached_and_a_block_is_told_from_a_service_that_is_down():
    with serving() as named, serving() as other:
        down, unused = free_port(), free_port()
        places = [("localhost", named), ("127.0.0.1", named), ("localhost", other)]
        places += [("localhost", down), ("127.0.0.1", unused), ("db.invalid", 5432)]
        said, connections = asked(places, f"localhost:{named}", f"localhost:{down}")
    assert said == ["HELLO", "HELLO", "refused", "refused", "refused", "unknown"]
    assert set(connections.blocked) == {("localhost", other), ("db.invalid", None)}
    assert set(connections.unanswered) == {("localhost", down), ("localhost", unused)}


def test_a_named_host_is_looked_up_and_reached_at_its_ports_alone(monkeypatch):
    async def on_loopback(host):
        return ["127.0.0.1"]

    monkeypatch.setattr(forwarding, "_ips_of", on_loopback)
    with serving() as port, serving() as other:
        down = free_port()
        allowed = f"db.test:{port}", f"db.test:{down}", f"*.wild.test:{port}"
        places = [("DB.test", port), ("db.test", other), ("db.test", down), ("a.wild.test", port)]
        said, connections = asked(places, *allowed)
    # A name that only a wildcard allows may not lead to this machine.
    assert said == ["HELLO", "refused", "reset", "reset"]
    assert connections.blocked == (("db.test", other),)
    assert set(connections.unanswered) == {("db.test", down), ("a.wild.test", port)}


def test_the_web_is_reached_through_the_users_proxy_which_is_itself_out_of_reach(monkeypatch):
    with serving(Proxy) as port:
        monkeypatch.setenv("HTTPS_PROXY", f"me:pw@127.0.0.1:{port}")
        places = [("registry.test", 443), ("other.test", 443), ("localhost", port)]
        assert asked(places, "registry.test")[0] == [
            "registry.test:443+login",
            "unknown",
            "refused",
        ]
        given = f"http://127.0.0.1:{port}"
        assert asked([("a.test", 80)], "*", proxy=given)[0] == ["a.test:80"]


def test_a_large_exchange_arrives_whole():
    with serving() as port:
        code = f"print(ask('localhost', {port}, b'ab' * 10**7) == 'AB' * 10**7)"
        finished = asyncio.run(run(command(code, f"localhost:{port}")))
    assert (finished.stdout, finished.connections) == (b"True\n", Connections())


def test_two_commands_and_the_user_can_all_listen_on_one_port():
    async def both(port):
        code = f"server = socket.create_server(('', {port})); print('up', flush=True); input()"
        async with spawn(command(code)) as one, spawn(command(code)) as other:
            return [await child.stdout.readline() for child in (one, other)]

    with serving() as port:
        assert asyncio.run(both(port)) == [b"up\n"] * 2


def test_a_named_port_is_the_tests_own_until_the_user_serves_it():
    port = free_port()
    code = f"""
socket.create_server(('', {port})).close()
print('bound', flush=True)
input()
while (said := ask('localhost', {port})) == 'refused': pass
print(said)
"""

    async def late():
        async with spawn(command(code, f"localhost:{port}")) as child:
            first = await child.stdout.readline()
            with serving(port=port):
                child.stdin.write(b"\n")
                return first + await child.stdout.read()

    assert asyncio.run(late()) == b"bound\nHELLO\n"
