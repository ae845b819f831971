"""What to do about a sandbox that does not work, from the machine's facts and bubblewrap's words.

Every obstacle that is seen is named at once, so that one fix does not lead to the next refusal.
"""

import re
import shlex

from graphlemon.process.machine_facts import (
    APPARMOR,
    LIMITS,
    MAX_NAMESPACES,
    UNPRIVILEGED_CLONE,
    Container,
    Machine,
)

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

_DENIED = (
    "namespace|[ug]id map|loopback:|mount proc|/ slave|pivot_root|not permitted|Permission denied"
)
_BY_APPARMOR = "uid map: Permission denied|RTM_NEWADDR: Operation not permitted"


def fixes(machine: Machine, said: str) -> list[str]:
    """`said` is how the sandbox failed. Each fix has its commands on indented lines."""
    if machine.system in _SYSTEMS:
        return [_SYSTEMS[machine.system]]

    def says(words: str) -> bool:
        return re.search(words, said) is not None

    sysctls, sudo = machine.sysctls, "" if machine.is_root else "sudo "
    is_missing, is_denied = machine.bwrap is None, says(_DENIED)
    is_in_doubt = is_missing or is_denied
    # Root outside a container needs no user namespace.
    needs_one = is_in_doubt and not (machine.is_root and machine.container is None)
    if sysctls.get(APPARMOR) == "1":
        by_apparmor = needs_one and not (is_missing and machine.has_apparmor_profile)
    else:
        by_apparmor = sysctls.get(APPARMOR) != "0" and says(_BY_APPARMOR)
    limits = [name for name in LIMITS if is_in_doubt and sysctls.get(name) == "0"]
    limits = limits or [MAX_NAMESPACES] * says("_namespaces exceeded")
    rows = [
        (is_missing, _install(machine, sudo, "bubblewrap")),
        (not machine.has_bash, _install(machine, sudo, "bash")),
        (
            says("Unknown option"),
            f"{machine.bwrap} is too old. Upgrade bubblewrap to 0.4 or newer, or if your system "
            "has none, put one from https://github.com/containers/bubblewrap/releases first on "
            "PATH.",
        ),
        (
            machine.is_setuid and not machine.is_root,
            "A setuid bubblewrap cannot be given a network. Have it use user namespaces:\n"
            f"  sudo chmod u-s {shlex.quote(machine.bwrap or '')}",
        ),
        *((True, _sysctl(machine, name, 65536)) for name in limits),
        (
            needs_one and sysctls.get(UNPRIVILEGED_CLONE) == "0",
            _sysctl(machine, UNPRIVILEGED_CLONE, 1),
        ),
        (by_apparmor, _apparmor(machine)),
        (
            (machine.container and is_in_doubt and machine.has_seccomp) or says("mount proc"),
            _CONTAINERS[machine.container or "docker"],
        ),
    ]
    if found := [fix for applies, fix in rows if applies]:
        return found
    if is_denied:
        unexplained = (
            f"Something forbids its namespaces. Check that the sysctls {MAX_NAMESPACES} and "
            f"{UNPRIVILEGED_CLONE} are not 0, and that no other sandbox, or a systemd unit with "
            "RestrictNamespaces, holds graphlemon."
        )
        return [*([_CONTAINERS[machine.container]] if machine.container else []), unexplained]
    real = _install(machine, sudo, "bubblewrap")
    return [f"If {machine.bwrap} is not bubblewrap itself, take it off PATH. {real}"]


def _install(machine: Machine, sudo: str, package: str) -> str:
    families = (_FAMILIES.get(name, name) for name in machine.distributions)
    if line := next(filter(None, map(_INSTALLERS.get, families)), None):
        return f"Install {package}:\n  {line.format(sudo=sudo, package=package)}"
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
