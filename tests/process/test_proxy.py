"""The proxy that macOS's sandboxes go through, against servers on loopback."""

import asyncio
import socket
from contextlib import asynccontextmanager

import httpx
import pytest
from python_socks import ProxyError
from python_socks.async_.asyncio import Proxy as Client

from graphlemon.addresses import Address
from graphlemon.process.confinement import Confinement, Connections
from graphlemon.process.proxy import Proxy

pytestmark = pytest.mark.filterwarnings("error")


@asynccontextmanager
async def server():
    """Gives its address, and the requests that it got. It answers with their bodies."""
    requests = []

    async def answer(reader, writer):
        requests.append(head := (await reader.readuntil(b"\r\n\r\n")).decode())
        size = head.partition("Content-Length: ")[2].partition("\r")[0]
        body = await reader.readexactly(int(size or 0))
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)
        writer.close()
        await writer.wait_closed()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as listening:
        yield Address("localhost", listening.sockets[0].getsockname()[1]), requests


async def tunnel(url, address):
    return await asyncio.open_connection(sock=await Client.from_url(url).connect(*address))


def test_it_carries_requests_to_named_addresses_only_and_notes_the_rest():
    async def main(down):
        async with server() as (named, got), server() as (other, leaked):
            proxy = Proxy(Confinement(reachable=(named, down)))
            async with (
                proxy.serving() as env,
                httpx.AsyncClient(proxy=env["http_proxy"], trust_env=False) as client,
            ):
                body = bytes(range(256)) * 8000
                assert (await client.post(f"http://{named}/a/b?c=/", content=body)).content == body
                assert (await client.get(f"http://{other}")).status_code == 403
                assert (await client.get(f"http://{down}")).status_code == 502
                with pytest.raises(ProxyError, match="403"):
                    await tunnel(env["https_proxy"], other)
                reader, writer = await tunnel(env["https_proxy"], named)
                writer.write(b"anything\r\n\r\n")
                assert await reader.read() == b"HTTP/1.0 200 OK\r\n\r\n"
                writer.close()
        assert got[0].startswith("POST /a/b?c=/ HTTP/1.1\r\n")
        assert got[0].endswith("\r\nConnection: close\r\n\r\n")
        assert "proxy-" not in got[0].lower()
        assert (got[1:], leaked) == (["anything\r\n\r\n"], [])
        assert proxy.connections() == Connections(blocked=(other,), unanswered=(down,))

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        asyncio.run(main(Address("localhost", silent.getsockname()[1])))


def test_it_refuses_another_job_and_nonsense_and_ends_its_tunnels_with_the_job():
    async def main(named):
        confinement = Confinement(reachable=(named,))
        async with Proxy(confinement).serving() as env, Proxy(confinement).serving() as others:
            place = env["HTTPS_PROXY"].partition("@")[2]
            for login in ("http://", others["HTTPS_PROXY"].partition("@")[0] + "@"):
                with pytest.raises(ProxyError, match="407"):
                    await tunnel(login + place, named)
            reader, writer = await asyncio.open_connection(*place.split(":"))
            writer.write(b"nonsense\r\n\r\n")
            assert (await reader.read()).startswith(b"HTTP/1.1 400 ")
            writer.close()
            reader, writer = await tunnel(env["HTTPS_PROXY"], named)
        assert await reader.read() == b""
        writer.close()

    with socket.create_server(("127.0.0.1", 0)) as idle:
        asyncio.run(main(Address("localhost", idle.getsockname()[1])))


def test_a_named_host_is_reached_through_the_users_own_proxy():
    async def main():
        async with server() as (upstream, got):
            allowed = (Address("*.example.invalid"),)
            proxy = Proxy(Confinement(reachable=allowed, proxy=f"http://127.0.0.1:{upstream.port}"))
            async with proxy.serving() as env:
                (await tunnel(env["HTTPS_PROXY"], ("a.example.invalid", 443)))[1].close()
                with pytest.raises(ProxyError, match="403"):
                    await tunnel(env["HTTPS_PROXY"], ("b.invalid", 443))
        assert [head.split()[:2] for head in got] == [["CONNECT", "a.example.invalid:443"]]
        assert proxy.connections().blocked == (Address("b.invalid", 443),)

    asyncio.run(main())
