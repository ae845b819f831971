"""What listens on this machine, read from Linux's tables without connecting to anything."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

from graphlemon.addresses import as_ip

_LISTENING = b"0A"


def listening_ports() -> set[int]:
    ports: set[int] = set()
    for table in ("tcp", "tcp6"):
        # Listeners come first, and the rest may be long.
        listeners = takewhile(lambda row: row[3] == _LISTENING, _rows(table, 4))
        ports.update(int(row[1].rpartition(b":")[2], 16) for row in listeners)
    return ports


def is_another_users(from_port: int, to_port: int) -> bool:
    """Whether that connection on loopback is not our user's. Without the tables, none is."""
    rows = [row for table in ("tcp", "tcp6") for row in _rows(table, 10)]
    ends = (b":%04X" % from_port, b":%04X" % to_port)
    # A socket that is closed has no inode, and shows as root's.
    owners = (int(row[7]) for row in rows if (row[1][-5:], row[2][-5:]) == ends and row[9] != b"0")
    return bool(rows) and os.getuid() not in owners


def unix_sockets() -> set[Path]:
    names = {row[7].rstrip(b"\n") for row in _rows("unix", 7) if len(row) > 7}
    return {Path(os.fsdecode(name)) for name in names if name.startswith(b"/")}


@cache
def hosts_file() -> dict[str, list[str]]:
    """The IP addresses of each name in /etc/hosts, for which no program asks a name server."""
    found: dict[str, list[str]] = {}
    with suppress(OSError):
        for line in Path("/etc/hosts").read_text(encoding="utf-8", errors="replace").split("\n"):
            ip, *names = line.partition("#")[0].lower().split() or [""]
            for name in names if as_ip(ip) else ():
                found.setdefault(name, []).append(ip)
    return found


def _rows(table: str, splits: int) -> Iterator[list[bytes]]:
    with suppress(OSError), Path("/proc/net", table).open("rb") as file:
        file.readline()
        yield from (line.split(None, splits) for line in file)
