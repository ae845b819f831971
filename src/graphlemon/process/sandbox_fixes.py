"""What to do about a sandbox that does not work, from the machine's facts and bubblewrap's words.

Every obstacle that is seen is named at once, so that one fix does not lead to the next refusal.
"""

import os
import platform
import re
import shlex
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

_INSTALLERS = {
    "debian": "{sudo}apt-get update && {sudo}apt-get install {package}",
    "fedora": "{sudo}dnf install {package}",
    "arch": "{sudo}pacman -S {package}",
    "suse": "{sudo}zypper install {package}",
    "alpine": "{sudo}apk add {package}",
    "gentoo": "{sudo}emerge {package}",
    "void": "{sudo}xbps-install {package}",
    "nixos": "nix-env -f '<nixpkgs>' -iA {package}",
    "guix": "guix install {package}",
    "macos": "brew install {package}",
}
_FAMILIES = {"ubuntu": "debian", "rhel": "fedora", "opensuse": "suse", "wolfi": "alpine"}

_OPTIONS = "This container must allow namespaces and a new /proc. Start it with:\n  {}"
_CONTAINERS: dict[Container, str] = {
    "docker": _OPTIONS.format(
        "docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
        "--security-opt systempaths=unconfined ..."
    ),
    "podman": _OPTIONS.format(
        "podman run --security-opt unmask=ALL --security-opt label=disable "
        "--security-opt apparmor=unconfined ..."
    ),
    "kubernetes": (
        "This pod must allow namespaces and a new /proc. Give it `hostUsers: false`, and this "
        "container:\n  securityContext: {procMount: Unmasked, seccompProfile: {type: Unconfined}, "
        "appArmorProfile: {type: Unconfined}}"
    ),
    "lxc": (
        "This container must allow nesting. On its host, run this and restart it:\n"
        "  lxc config set NAME security.nesting true"
    ),
}
_SYSTEMS = {
    "macos": "Check that /usr/bin/sandbox-exec works. It does not inside another sandbox.",
    "wsl1": (
        "WSL 1 has no namespaces. In PowerShell, with the name that `wsl --list` shows:\n"
        "  wsl --set-version NAME 2"
    ),
}

_UPGRADE = (
    "Upgrade bubblewrap to 0.4 or newer, or if your system has none, put one from "
    "https://github.com/containers/bubblewrap/releases first on PATH."
)
_SETUID = "A setuid bubblewrap cannot be given a network. Have it use user namespaces:"
_DENIED = (
    "namespace|[ug]id map|loopback:|mount proc|/ slave|pivot_root|not permitted|Permission denied"
)
_BY_APPARMOR = "uid map: Permission denied|RTM_NEWADDR: Operation not permitted"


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

    @property
    def family(self) -> str | None:
        """The systems whose package manager it has."""
        names = ["macos"] if self.system == "macos" else self.distributions
        families = (_FAMILIES.get(name, name) for name in names)
        return next((one for one in families if one in _INSTALLERS), None)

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
    with suppress(OSError):
        return Path(name).read_text(encoding="utf-8", errors="replace").strip()
    return ""


def fixes(machine: Machine, said: str) -> list[str]:
    """`said` is how the sandbox failed. Each fix has its commands on indented lines."""
    if machine.system in _SYSTEMS:
        return [_SYSTEMS[machine.system]]
    sysctls = machine.sysctls
    is_missing, is_denied = machine.bwrap is None, bool(re.search(_DENIED, said))
    is_in_doubt = is_missing or is_denied
    # Root outside a container needs no user namespace.
    needs_one = is_in_doubt and not (machine.is_root and machine.container is None)
    if sysctls.get(APPARMOR) == "1":
        by_apparmor = needs_one and not (is_missing and machine.has_apparmor_profile)
    else:
        by_apparmor = sysctls.get(APPARMOR) != "0" and bool(re.search(_BY_APPARMOR, said))
    limits = [name for name in LIMITS if is_in_doubt and sysctls.get(name) == "0"]
    limits = limits or [MAX_NAMESPACES] * ("_namespaces exceeded" in said)
    found = []
    if is_missing:
        found.append(_install(machine, "bubblewrap"))
    if not machine.has_bash:
        found.append(_install(machine, "bash"))
    if "Unknown option" in said:
        found.append(f"{machine.bwrap} is too old. {_UPGRADE}")
    if machine.is_setuid and not machine.is_root:
        found.append(f"{_SETUID}\n  sudo chmod u-s {shlex.quote(machine.bwrap or '')}")
    found += (_sysctl(machine, name, 65536) for name in limits)
    if needs_one and sysctls.get(UNPRIVILEGED_CLONE) == "0":
        found.append(_sysctl(machine, UNPRIVILEGED_CLONE, 1))
    if by_apparmor:
        found.append(_apparmor(machine))
    if (machine.container and is_in_doubt and machine.has_seccomp) or "mount proc" in said:
        found.append(_CONTAINERS[machine.container or "docker"])
    if found:
        return found
    if is_denied:
        unexplained = (
            f"Something forbids its namespaces. Check that the sysctls {MAX_NAMESPACES} and "
            f"{UNPRIVILEGED_CLONE} are not 0, and that no other sandbox, or a systemd unit with "
            "RestrictNamespaces, holds graphlemon."
        )
        return [*([_CONTAINERS[machine.container]] if machine.container else []), unexplained]
    real = _install(machine, "bubblewrap")
    return [f"If {machine.bwrap} is not bubblewrap itself, take it off PATH. {real}"]


def install_line(machine: Machine, package: str) -> str | None:
    sudo = "" if machine.is_root else "sudo "
    line = _INSTALLERS.get(machine.family or "")
    return line and line.format(sudo=sudo, package=package)


def _install(machine: Machine, package: str) -> str:
    if line := install_line(machine, package):
        return f"Install {package}:\n  {line}"
    return f"Install {package} with your system's package manager."


def _sysctl(machine: Machine, name: str, value: int) -> str:
    run, sudo = _on_the_host(machine)
    file = f"/etc/sysctl.d/99-{name.partition('.')[2]}.conf"
    return (
        f"The kernel allows too few namespaces, or none. {run}:\n"
        f"  echo {name}={value} | {sudo}tee {file} && {sudo}sysctl -p {file}"
    )


def _apparmor(machine: Machine) -> str:
    run, sudo = _on_the_host(machine)
    file, bwrap = "/etc/apparmor.d/bwrap", machine.bwrap or "/usr/bin/bwrap"
    path = bwrap if re.fullmatch(r"[\w/.-]+", bwrap) else f'"{bwrap}"'
    profile = f"abi <abi/4.0>, profile bwrap {path} flags=(unconfined) {{ userns, }}"
    return (
        f"AppArmor keeps bubblewrap from making user namespaces ({APPARMOR}), unless it has a "
        f"profile. {run}:\n"
        f"  echo {shlex.quote(profile)} | {sudo}tee {file}\n"
        f"  {sudo}apparmor_parser -r {file}"
    )


def _on_the_host(machine: Machine) -> tuple[str, str]:
    """The words before a command that changes the kernel's rules, and its prefix."""
    if machine.container:
        return "On this container's host, run", "sudo "
    return "Run", "" if machine.is_root else "sudo "
