"""A sandbox's only way out on Linux: we answer its lookups, and forward what it may reach.

Programs need no proxy setting, so a database's client works as an installer does.
"""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from itertools import product

from graphlemon.addresses import LOCALHOST, WEB_PORTS, Address, as_ip
from graphlemon.process import forwarding
from graphlemon.process.confinement import Confinement, Connections
from graphlemon.process.host_sockets import hosts_file, listening_ports
from graphlemon.process.namespace import Namespace, refused_at
from graphlemon.process.waiting import readable

_MOST_NAMES = 250
_MOST_CONNECTIONS = 1000


class Gateway(forwarding.Forwarder):
    def __init__(self, namespace: Namespace, confinement: Confinement) -> None:
        super().__init__(confinement)
        self._namespace, self._served = namespace, confinement.served
        self._ips: dict[str, str] = {}
        self._listening: set[tuple[str, int]] = set()
        self._refusals: list[socket.socket] = []
        self._sockets = ExitStack()
        self._free_connections = asyncio.Semaphore(_MOST_CONNECTIONS)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        with self._sockets:
            try:
                await self._open()
                yield
            finally:
                await self._stop()

    def connections(self) -> Connections:
        for refusals in self._refusals:
            self._note_refusals(refusals)
        ports = listening_ports() if self._failed else set()
        refused = super().connections().blocked
        blocked = tuple(one for one in refused if one.port in ports or not one.is_loopback)
        return Connections(blocked, tuple(one for one in self._failed if one not in blocked))

    async def _open(self) -> None:
        await self._namespace.route_all_to_loopback()
        server = await self._namespace.bound(socket.SOCK_DGRAM, "127.0.0.1", 53)
        self._start(self._answer_lookups(self._sockets.enter_context(server)))
        for family in (socket.AF_INET, socket.AF_INET6):
            with suppress(OSError):  # A kernel may have no IPv6, and a container no raw sockets.
                refusals = self._sockets.enter_context(await self._namespace.refusals(family))
                self._refusals.append(refusals)
                self._start(self._watch(refusals))
        for port, ip in product(self._served, _known_ips(LOCALHOST)):
            await self._listen(ip, Address(LOCALHOST, port))
        await self._listen_where_known()

    async def _listen_where_known(self) -> None:
        """At the addresses that a program reaches without a lookup."""
        ports: set[int] | None = None
        for address in self._allowed:
            for ip in _known_ips(address.host):
                wanted = {address.port} if address.port else set(WEB_PORTS)
                # Where nothing of the user's listens, the port is left to the tests' own servers.
                if Address.at(ip).is_loopback:
                    ports = listening_ports() if ports is None else ports
                    wanted = ports if address.is_loopback and not address.port else wanted & ports
                for port in wanted:
                    await self._listen(ip, Address(address.host, port))

    async def _listen(self, ip: str, address: Address) -> None:
        assert address.port is not None
        if (end := (ip, address.port)) not in self._listening:
            with suppress(OSError):  # The command has taken the port, or there is no IPv6.
                listener = await self._namespace.bound(socket.SOCK_STREAM, *end)
                self._sockets.enter_context(listener).listen(_MOST_CONNECTIONS)
                self._listening.add(end)
                self._start(self._accept(listener, address))

    async def _accept(self, listener: socket.socket, address: Address) -> None:
        while True:
            await self._free_connections.acquire()
            try:
                inner, _ = await asyncio.get_running_loop().sock_accept(listener)
                self._start(self._forward(await asyncio.open_connection(sock=inner), address))
            except OSError:  # We are out of descriptors, until other connections end.
                self._free_connections.release()
                await asyncio.sleep(0.1)

    async def _forward(self, inner: forwarding.Streams, address: Address) -> None:
        try:
            own = self._served.get(address.port or 0) if address.host == LOCALHOST else None
            if outer := await (own() if own else self._connect(address)):
                await forwarding.splice(inner, outer)
            else:
                forwarding.reset(inner[1])
        finally:
            inner[1].transport.abort()
            self._free_connections.release()

    async def _watch(self, refusals: socket.socket) -> None:
        while True:
            await readable(refusals)
            if any(map(self._allows, self._note_refusals(refusals))):
                await self._listen_where_known()  # The user may have started it since.
            await asyncio.sleep(0.02)

    def _note_refusals(self, refusals: socket.socket) -> set[Address]:
        found = set()
        with suppress(OSError):
            for _ in range(1000):
                ip, port = refused_at(refusals)
                host = next((name for name, given in self._ips.items() if given == ip), ip)
                found.add(address := Address.at(host, port))
                self._note_failure(address)
        return found

    async def _answer_lookups(self, server: socket.socket) -> None:
        while True:
            await readable(server)
            from dns import exception, message, rcode, rdatatype, rrset

            with suppress(OSError, exception.DNSException, ValueError):
                packet, asker = server.recvfrom(4096)
                reply = message.make_response(message.from_wire(packet), recursion_available=True)
                [question] = reply.question
                name = question.name.to_text(omit_final_dot=True)
                if not (ip := await self._look_up(Address.at(name).host)):
                    reply.set_rcode(rcode.NXDOMAIN)
                elif question.rdtype == rdatatype.A:
                    reply.answer.append(rrset.from_text(question.name, 60, "IN", "A", ip))
                server.sendto(reply.to_wire(), asker)

    async def _look_up(self, name: str) -> str | None:
        """An allowed name gets an address of its own, at which we listen for it."""
        if name in (LOCALHOST, socket.gethostname().lower()):
            return "127.0.0.1"
        rules = [one for one in self._allowed if one.names(name)]
        if not rules or (name not in self._ips and len(self._ips) == _MOST_NAMES):
            if not name.endswith(".arpa"):
                self._note_failure(Address(name))
            return None
        ip = self._ips.setdefault(name, f"127.77.0.{len(self._ips) + 1}")
        for rule in rules:
            for port in [rule.port] if rule.port else WEB_PORTS:
                await self._listen(ip, Address(name, port))
        return ip


def _known_ips(host: str) -> list[str]:
    if host == LOCALHOST:
        return ["127.0.0.1", "::1"]
    return [host] if as_ip(host) else hosts_file().get(host, [])
