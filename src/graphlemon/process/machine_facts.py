"""The facts of this machine that decide why it has no sandbox, and how it gets one."""

import os
import platform
import shutil
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from graphlemon.process import bubblewrap

APPARMOR = "kernel.apparmor_restrict_unprivileged_userns"
MAX_NAMESPACES = "user.max_user_namespaces"
LIMITS = (MAX_NAMESPACES, *(f"user.max_{kind}_namespaces" for kind in ("net", "mnt", "pid", "ipc")))
UNPRIVILEGED_CLONE = "kernel.unprivileged_userns_clone"

Container = Literal["docker", "podman", "kubernetes", "lxc"]


@dataclass(frozen=True)
class Machine:
    system: Literal["linux", "macos", "wsl1"] = "linux"
    distributions: tuple[str, ...] = ()
    """Its own ID in /etc/os-release, then those that it is like."""
    is_root: bool = False
    bwrap: str | None = None
    """The real path of the bubblewrap on PATH."""
    is_setuid: bool = False
    has_bash: bool = True
    sysctls: Mapping[str, str] = field(default_factory=dict)
    has_apparmor_profile: bool = False
    """Whether bubblewrap has a profile, as it does on Ubuntu from 25.04."""
    container: Container | None = None
    has_seccomp: bool = False

    @classmethod
    def here(cls) -> Self:
        if sys.platform == "darwin":
            return cls("macos")
        release: dict[str, str] = {}
        with suppress(OSError, ValueError):
            release = platform.freedesktop_os_release()
        found = shutil.which(bubblewrap.PROGRAM)
        names = (APPARMOR, UNPRIVILEGED_CLONE, *LIMITS)
        return cls(
            # That of WSL 2 has "microsoft-standard".
            "wsl1" if platform.release().endswith("-Microsoft") else "linux",
            tuple(f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()),
            is_root=os.getuid() == 0,
            bwrap=found and os.path.realpath(found),
            is_setuid=bool(found and Path(found).stat().st_mode & stat.S_ISUID),
            has_bash=shutil.which("bash") is not None,
            sysctls={name: _read(f"/proc/sys/{name.replace('.', '/')}") for name in names},
            has_apparmor_profile=bool(_read("/etc/apparmor.d/bwrap-userns-restrict")),
            container=_container(),
            has_seccomp="Seccomp:\t2" in _read("/proc/self/status"),
        )


def _container() -> Container | None:
    signs: dict[Container, bool] = {
        "kubernetes": "KUBERNETES_SERVICE_HOST" in os.environ,
        "podman": os.path.lexists("/run/.containerenv"),
        "docker": os.path.lexists("/.dockerenv"),
        "lxc": _read("/run/systemd/container") == "lxc",
    }
    return next((name for name, is_seen in signs.items() if is_seen), None)


def _read(name: str) -> str:
    try:
        return Path(name).read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""
