"""What a confined command may touch, whichever sandbox enforces it."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from graphlemon.addresses import Address
from graphlemon.settings import MOST_PROCESSES

NOBODY = 65534
Connect = Callable[[], Awaitable[tuple[asyncio.StreamReader, asyncio.StreamWriter] | None]]
"""Opens a connection to a server, or gives None if there is none."""


@dataclass(frozen=True)
class Limits:
    """Where one is None, it follows from the size of the machine."""

    memory_gb: float | None = None
    processes: int = MOST_PROCESSES
    disk_gb: float | None = None


class Access(Enum):
    READ = auto()
    WRITE = auto()
    HIDDEN = auto()
    PRIVATE = auto()


@dataclass(frozen=True)
class Confinement:
    """Besides these paths there is only the system, read-only, and on Linux a private /tmp.

    The most specific path wins; for one and the same path, hidden beats writable beats readable.
    Symbolic links stand for their targets, and missing paths are skipped.
    """

    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    reachable: tuple[Address, ...] = ()
    """The command can always reach its own loopback too."""
    proxy: str | None = field(default=None, repr=False)
    """The URL of the user's way out to the web, if it is not that of HTTPS_PROXY and its like."""
    limits: Limits = Limits()
    served: Mapping[int, Connect] = field(default_factory=dict, hash=False)
    """The ports of its loopback that lead to servers of its own, outside its sandbox."""
    as_nobody: bool = False
    """On Linux it then takes itself for that user, and has the same rights as ever."""

    def access_rules(self, system: Mapping[Path, Access]) -> dict[Path, Access]:
        """The access to each real path where it changes, a folder before the paths inside it."""
        asked = [
            *system.items(),
            *((path, Access.READ) for path in self.readable),
            *((path, Access.WRITE) for path in self.writable),
            *((path, Access.HIDDEN) for path in self.hidden),
        ]
        # Unlike Path.exists, this also skips a path that we may not look at.
        real = {path.resolve(): access for path, access in asked if os.path.exists(path)}  # noqa: PTH110
        rules: dict[Path, Access] = {}
        for path, access in sorted(real.items()):
            is_shown = (outer := access_around(path, rules)) in (Access.READ, Access.WRITE)
            # A writable folder is a mount of its own, so that nobody can swap it for a link.
            differs = access is Access.WRITE or access is not outer
            if is_shown if access is Access.HIDDEN else differs:
                rules[path] = access
        return rules


@dataclass(frozen=True)
class Connections:
    """The addresses that a confined command tried in vain."""

    blocked: tuple[Address, ...] = ()
    """The sandbox stood in the way. One without a port is a name that was looked up."""
    unanswered: tuple[Address, ...] = ()
    """Nothing was there, inside the sandbox or out."""


def access_around(path: Path, rules: Mapping[Path, Access]) -> Access:
    return next((rules[parent] for parent in path.parents if parent in rules), Access.HIDDEN)


def links_on_the_way(paths: Iterable[Path]) -> dict[Path, Path]:
    """Each symbolic link that must be followed to reach these paths, with what it says."""
    links: dict[Path, Path] = {}
    seen: set[Path] = set()
    pending = list(paths)
    for path in pending:  # It grows as links are found.
        for step in (path, *path.parents):
            if step in seen:
                break
            seen.add(step)
            if os.path.islink(step):  # noqa: PTH114
                link = Path(os.path.realpath(step.parent), step.name)
                if link not in links:
                    links[link] = link.readlink()
                    pending.append(link.parent / links[link])
    return links
