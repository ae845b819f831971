"""The sandbox on Linux: an empty root with a few mounts, and namespaces for all else."""

import os
import re
import stat
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from graphlemon.process.confinement import (
    NOBODY,
    Access,
    Confinement,
    access_around,
    links_on_the_way,
)

PROGRAM = "bwrap"
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/sys"),
    *("/nix/store", "/run/current-system", "/gnu/store", "/snap"),
    # Where distributions keep parts of what they install.
    *("/var/lib/dpkg", "/var/lib/gems", "/var/lib/ghc", "/var/lib/texmf"),
    *("/var/lib/ca-certificates", "/var/cache/fontconfig"),
)
IN_MEMORY = ("/tmp", "/var/tmp")

_RESOLVER = Path("/etc/resolv.conf")
_PROCESS = (
    *("--unshare-pid", "--unshare-ipc", "--unshare-net", "--die-with-parent", "--cap-drop", "ALL"),
    # It reports on the one, and waits on the other until its network is ready.
    *("--json-status-fd", "3", "--block-fd", "4"),
)
_AS_NOBODY = ("--unshare-user", "--uid", str(NOBODY))
_ADMIN = 1 << 21 | 1 << 12  # CAP_SYS_ADMIN and CAP_NET_ADMIN.
_MOUNTS = {Access.READ: "--ro-bind", Access.WRITE: "--bind"}


def options(confinement: Confinement, cwd: Path) -> list[str]:
    rules = confinement.access_rules(_system())
    user = _AS_NOBODY if confinement.as_nobody else _user_namespace()
    words = [*_PROCESS, *user, "--chdir", os.path.realpath(cwd)]
    seal = []  # Last, because mount points must first be made inside the masks.
    for path, access in ({Path("/"): Access.HIDDEN} | rules).items():
        name = str(path)
        if access in _MOUNTS:
            words += [_MOUNTS[access], name, name]
        elif access is Access.PRIVATE:
            words += ["--tmpfs", name]
        elif path.is_dir():
            words += ["--tmpfs", name] * (name != "/")
            seal += ["--remount-ro", name]
        else:
            words += ["--dev-bind", os.devnull, name]
        if name == "/":
            words += ["--dev", "/dev", "--proc", "/proc"]  # The new /dev has its own shm.
    named = (*map(Path, SYSTEM), _RESOLVER, *confinement.readable, *confinement.writable)
    for link, target in links_on_the_way(filter(os.path.exists, named)).items():
        if access_around(link, rules) not in _MOUNTS and link.parts[1] not in ("dev", "proc"):
            words += ["--symlink", str(target), str(link)]
    if _RESOLVER.exists():  # Without the file, programs ask loopback as well.
        words += ["--ro-bind", str(Path(__file__).with_name("resolv.conf"))]
        words.append(str(_RESOLVER.resolve()))
    return words + seal


@cache
def _user_namespace() -> list[str]:
    """Bubblewrap makes none for root, who in a container needs one like anybody else."""
    held = re.findall(rb"CapEff:\s*(\w+)", Path("/proc/self/status").read_bytes())
    return [] if int(held[0], 16) & _ADMIN == _ADMIN else ["--unshare-user"]


@cache
def _system() -> dict[Path, Access]:
    return {
        **dict.fromkeys(map(Path, SYSTEM), Access.READ),
        **dict.fromkeys(map(Path, IN_MEMORY), Access.PRIVATE),
        **dict.fromkeys(_not_public("/etc"), Access.HIDDEN),
    }


def _not_public(folder: str) -> Iterator[Path]:
    """What we may read and others may not. For root, that is passwords and the host's keys."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() or not os.access(entry, os.R_OK):
                continue
            if not entry.stat().st_mode & stat.S_IROTH:
                yield Path(entry)
            elif entry.is_dir():
                yield from _not_public(entry.path)
