"""The kinds of service, where their programs are, and the line that installs those."""

import glob
import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from graphlemon.process.sandbox_fixes import Machine, install_line
from graphlemon.settings import Service, ServiceKind


@dataclass(frozen=True)
class Kind:
    title: str
    port: int
    words: str
    """A regular expression that finds it in a variable, a URL or the name of a system's unit."""
    servers: tuple[str, ...]
    folders: tuple[str, ...]
    """Patterns for where systems keep the server, if not on PATH."""
    packages: Mapping[str, str]
    """By the family of systems. The first also serves for those that are not listed."""


KINDS: dict[ServiceKind, Kind] = {
    "postgres": Kind(
        "PostgreSQL",
        5432,
        r"postg(res|is)|pgsql|\bPG(HOST|PORT|USER|DATABASE)",
        ("postgres",),
        (
            *("/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/lib*/postgresql*/bin"),
            *("/usr/libexec/postgresql*", "/usr/local/pgsql/bin"),
            *("/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin"),
            "/Applications/Postgres.app/Contents/Versions/latest/bin",
        ),
        {"debian": "postgresql", **dict.fromkeys(("fedora", "suse"), "postgresql-server")},
    ),
    "mysql": Kind(
        "MySQL",
        3306,
        r"mysql|mariadb",
        ("mysqld", "mariadbd"),
        (
            *("/usr/libexec", "/usr/local/mysql/bin"),
            *("/opt/homebrew/opt/mysql*/bin", "/usr/local/opt/mysql*/bin"),
        ),
        {"arch": "mariadb", **dict.fromkeys(("debian", "fedora"), "mariadb-server")},
    ),
    "redis": Kind(
        "Redis",
        6379,
        r"redis|valkey",
        ("redis-server", "valkey-server"),
        (),
        {"macos": "redis", "debian": "redis-server", **dict.fromkeys(("fedora", "arch"), "valkey")},
    ),
}
_SYSTEM_FOLDERS = ("/usr/sbin", "/usr/local/sbin")


def port_of(service: Service) -> int:
    return service.port or KINDS[service.kind].port


def server_program(service: Service) -> Path | None:
    """The one on PATH, or else the newest that the system has."""
    kind = KINDS[service.kind]
    others = [folder for pattern in kind.folders for folder in glob.glob(pattern)]  # noqa: PTH207
    others.sort(key=lambda folder: [*map(int, re.findall(r"\d+", folder))], reverse=True)
    path = os.pathsep.join(filter(os.path.isabs, [*os.get_exec_path(), *others, *_SYSTEM_FOLDERS]))
    found = next(filter(None, (shutil.which(name, path=path) for name in kind.servers)), None)
    return Path(found) if found else None


def install_hint(service: Service, machine: Machine | None = None) -> str | None:
    """Sentences that end in the line to run, or None if this machine has the server."""
    if server_program(service):
        return None
    kind, machine = KINDS[service.kind], machine or Machine.here()
    package = kind.packages.get(machine.family or "") or next(iter(kind.packages.values()))
    line = install_line(machine, package)
    how = f"Install it: {line}" if line else f"Install {package} with your package manager."
    return f"This machine has no {kind.title} server. {how}"
