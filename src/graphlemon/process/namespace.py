"""The engine's hold on a sandbox's network namespace.

A socket stays in the namespace that it was made in. The supervisor joins the sandbox's, and makes
sockets there for the engine. So nothing of ours runs inside, and no host socket is mounted.
"""

import asyncio
import ctypes
import fcntl
import marshal
import os
import socket
import struct

from graphlemon.process.waiting import readable

_SIOCGIFFLAGS, _IFF_UP = 0x8913, 1
_IP_FREEBIND, _SO_ATTACH_FILTER = 15, 26
_AF_NETLINK, _RTM_NEWADDR, _RTM_NEWROUTE, _CREATE = 16, 20, 24, 0x401
_LOCAL_TABLE, _BOOT, _HOST_SCOPE, _LOCAL, _DEVICE, _LOOPBACK = 255, 3, 254, 2, 4, 1
# With only 127.0.0.1 and ::1, glibc's AI_ADDRCONFIG finds no IPv4 address, even for localhost.
_FURTHER_ADDRESSES = ((socket.AF_INET, "127.255.255.254", 8), (socket.AF_INET6, "fd7f::1", 128))
_OWN_ADDRESS, _NO_DUPLICATE_CHECK = 2, 2
_IP_HEADER = {socket.AF_INET: 20, socket.AF_INET6: 0}  # A raw IPv6 socket is given none.


class Namespace:
    def __init__(self, supervisor: socket.socket, pid: int) -> None:
        self._supervisor, self._pid = supervisor, pid
        self._turn = asyncio.Lock()
        supervisor.setblocking(False)

    async def bound(self, kind: int, ip: str, port: int) -> socket.socket:
        family = socket.AF_INET6 if ":" in ip else socket.AF_INET
        made = await self._socket(family, kind, socket.IPPROTO_TCP * (kind == socket.SOCK_STREAM))
        try:
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            made.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
            made.bind((ip, port))
        except OSError:
            made.close()
            raise
        return made

    async def route_all_to_loopback(self) -> None:
        """A connection to any IPv4 address is then refused at once, and seen, or else is ours."""
        with await self._socket(_AF_NETLINK, socket.SOCK_RAW, 0) as kernel:
            # Bubblewrap fails if anyone else brings the device up.
            while not _loopback_is_up(kernel):
                os.kill(self._pid, 0)
                await asyncio.sleep(0.001)
            facts = (socket.AF_INET, _LOCAL_TABLE, _BOOT, _HOST_SCOPE, _LOCAL, 0)
            route = struct.pack("B3x4BI", *facts) + struct.pack("HHI", 8, _DEVICE, _LOOPBACK)
            _create(kernel, _RTM_NEWROUTE, route)
            for family, text, bits in _FURTHER_ADDRESSES:
                ip = socket.inet_pton(family, text)
                head = struct.pack("4BI", family, bits, _NO_DUPLICATE_CHECK, _HOST_SCOPE, _LOOPBACK)
                attribute = struct.pack("HH", 4 + len(ip), _OWN_ADDRESS) + ip
                _create(kernel, _RTM_NEWADDR, head + attribute)

    async def refusals(self, family: socket.AddressFamily) -> socket.socket:
        """A socket that gets a copy of each packet with which a connection is refused."""
        tcp = _IP_HEADER[family]
        # Classic BPF: keep a packet whose flags are RST and ACK, and whose sequence number is 0.
        steps = [(0x30, 0, 0, tcp + 13), (0x15, 0, 3, 0x14), (0x20, 0, 0, tcp + 4), (0x15, 0, 1, 0)]
        steps += [(0x06, 0, 0, tcp + 2), (0x06, 0, 0, 0)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        made = await self._socket(family, socket.SOCK_RAW, socket.IPPROTO_TCP)
        try:
            program = struct.pack("HP", len(steps), ctypes.addressof(code))
            made.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)
        except OSError:
            made.close()
            raise
        return made

    async def _socket(self, family: int, kind: int, protocol: int) -> socket.socket:
        async with self._turn:
            self._supervisor.send(marshal.dumps((self._pid, int(family), int(kind), protocol)))
            await readable(self._supervisor)
            problem, made, *_ = socket.recv_fds(self._supervisor, 1000, 1)
        if not made:
            raise OSError(f"cannot enter its network namespace: {problem.decode() or 'it ended'}")
        os.set_inheritable(made[0], False)
        end = socket.socket(family, kind, protocol, made[0])
        end.setblocking(False)
        return end


def _create(kernel: socket.socket, kind: int, body: bytes) -> None:
    kernel.send(struct.pack("IHH8x", 16 + len(body), kind, _CREATE) + body)


def _loopback_is_up(end: socket.socket) -> bool:
    answer = fcntl.ioctl(end, _SIOCGIFFLAGS, struct.pack("16s24x", b"lo"))
    return bool(struct.unpack("16xH22x", answer)[0] & _IFF_UP)


def refused_at(refusals: socket.socket) -> tuple[str, int]:
    """The IP address and port of the next refusal. Raises BlockingIOError if there is none."""
    packet, (ip, *_) = refusals.recvfrom(100)
    return ip, int.from_bytes(packet[_IP_HEADER[refusals.family] :][:2])
