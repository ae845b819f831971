"""Carrying a confined command's connection to where it may go."""

import asyncio
import resource
import socket
import struct
import sys
from collections.abc import Coroutine
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from graphlemon.addresses import LOCALHOST, WEB_PORTS, Address
from graphlemon.process.confinement import Confinement, Connections

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_CHUNK = 2**18
_CONNECT_SECONDS = 60
_MOST_NOTED = 200
_MOST_FILES = 10240 if sys.platform == "darwin" else 2**16  # macOS may refuse over its OPEN_MAX.
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Forwarder:
    """What both sandboxes' ways out share: the rules, the failures, and the connections' tasks."""

    def __init__(self, confinement: Confinement) -> None:
        self._allowed, self._proxy = confinement.reachable, confinement.proxy
        self._failed: dict[Address, None] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        _allow_many_connections()

    def connections(self) -> Connections:
        blocked = tuple(one for one in self._failed if not self._allows(one))
        return Connections(blocked, tuple(one for one in self._failed if one not in blocked))

    def _allows(self, address: Address) -> bool:
        return any(one.allows(address) for one in self._allowed)

    def _note_failure(self, address: Address) -> None:
        if len(self._failed) < _MOST_NOTED:
            self._failed[address] = None

    async def _connect(self, address: Address) -> Streams | None:
        """Gives None, and notes the failure, if nothing answers there."""
        assert address.port is not None
        # A host that only a wildcard allows may not turn out to be this machine.
        is_named = any(one.host == address.host for one in self._allowed)
        with suppress(OSError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                if url := _proxy_for(address, self._proxy):
                    return await _through(url, address.host, address.port)
                for host in await _ips_of(address.host):
                    ip = ip_address(host)
                    if is_named or not (ip.is_loopback or ip.is_link_local or ip.is_unspecified):
                        with suppress(OSError):
                            return await asyncio.open_connection(host, address.port, limit=_CHUNK)
        self._note_failure(address)
        return None

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _allow_many_connections() -> None:
    """Each takes two descriptors, and installers open dozens at once."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def splice(one: Streams, other: Streams) -> None:
    """Copies both ways until both have ended, and passes a reset on as a reset."""
    try:
        async with asyncio.TaskGroup() as both:
            both.create_task(_copy(one[0], other[1]))
            both.create_task(_copy(other[0], one[1]))
    except* OSError:
        for _, writer in (one, other):
            reset(writer)
    finally:
        for _, writer in (one, other):
            writer.transport.abort()


def reset(writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        end = writer.get_extra_info("socket")
        end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
    writer.transport.abort()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    writer.transport.set_write_buffer_limits(0)  # So that nothing is unsent after `drain`.
    while chunk := await reader.read(_CHUNK):
        writer.write(chunk)
        await writer.drain()
    writer.write_eof()


async def _ips_of(host: str) -> list[str]:
    if host == LOCALHOST:
        return ["127.0.0.1", "::1"]
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    # A machine with no route for IPv6 can take a minute to find that out.
    return [str(one[4][0]) for one in sorted(found, key=lambda one: one[0] != socket.AF_INET)]


def _proxy_for(address: Address, given: str | None) -> str | None:
    if address.is_loopback or address.port not in WEB_PORTS:
        return None
    from urllib.request import getproxies, proxy_bypass

    known = getproxies()
    url = given or known.get("https" if address.port == 443 else "http") or known.get("all")
    return None if proxy_bypass(address.host) else url


async def _through(url: str, host: str, port: int) -> Streams:
    from python_socks import ProxyError
    from python_socks.async_.asyncio import Proxy

    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        scheme, usual = ("socks5", 1080) if parts.scheme == "socks5h" else (parts.scheme, 80)
        url = f"{scheme}://{parts.netloc}" + f":{usual}" * (parts.port is None)
        end = await Proxy.from_url(url, rdns=True).connect(host, port)
    except (ProxyError, ValueError) as error:
        raise ConnectionRefusedError(str(error)) from error
    return await asyncio.open_connection(sock=end, limit=_CHUNK)
