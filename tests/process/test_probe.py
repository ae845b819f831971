"""The probe on sandboxes that do not work, and the fix that each kind of machine is given."""

import asyncio
import os
import shlex
import subprocess
import sys

import pytest

from graphlemon.process import probe
from graphlemon.process.confinement import Confinement
from graphlemon.process.probe import sandbox_problem
from graphlemon.process.sandbox_fixes import (
    APPARMOR,
    MAX_NAMESPACES,
    UNPRIVILEGED_CLONE,
    Machine,
    fixes,
)
from graphlemon.process.temporary import temporary_root
from process.sandboxes import path_without, require_sandbox

linux = pytest.mark.skipif(sys.platform != "linux", reason="this is about bubblewrap")

UID_MAP = "bwrap: setting up uid map: Permission denied"
LOOPBACK = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
NO_NAMESPACE = "bwrap: No permissions to create new namespace, likely because the kernel does not"
NO_PROC = "bwrap: Can't mount proc on /newroot/proc: Operation not permitted"
UBUNTU = {"distributions": ("ubuntu", "debian"), "sysctls": {APPARMOR: "1"}}
DOCKER = {"container": "docker", "has_seccomp": True}
PROFILE = "profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee"
LOAD = "\n  sudo apparmor_parser -r /etc/apparmor.d/bwrap"


@pytest.mark.parametrize(
    ("distributions", "is_root", "line"),
    [
        ("debian", True, "\n  apt-get update && apt-get install bubblewrap"),
        ("linuxmint ubuntu", False, "&& sudo apt-get install bubblewrap"),
        ("rocky rhel centos fedora", False, "\n  sudo dnf install bubblewrap"),
        ("manjaro arch", False, "\n  sudo pacman -S bubblewrap"),
        ("opensuse-leap suse opensuse", False, "\n  sudo zypper install bubblewrap"),
        ("alpine", True, "\n  apk add bubblewrap"),
        ("nixos", False, "\n  nix-env -f '<nixpkgs>' -iA bubblewrap"),
        ("", False, "bubblewrap with your system's package manager."),
    ],
)
def test_each_system_is_given_its_own_line_to_install(distributions, is_root, line):
    machine = Machine(distributions=tuple(distributions.split()), is_root=is_root)
    [fix] = fixes(machine, "bwrap is missing")
    assert fix.endswith(line)


@pytest.mark.parametrize(
    ("facts", "said", "wanted"),
    [
        (UBUNTU, UID_MAP, [PROFILE]),
        (UBUNTU, LOOPBACK, [LOAD]),
        ({}, UID_MAP, [LOAD]),
        (UBUNTU | {"bwrap": "/my tools/bwrap"}, UID_MAP, ['bwrap "/my tools/bwrap" flags']),
        (UBUNTU | {"bwrap": None}, "", ["apt-get install bubblewrap", PROFILE]),
        (UBUNTU | {"bwrap": None, "has_apparmor_profile": True}, "", ["apt-get install"]),
        (UBUNTU | {"bwrap": None, "is_root": True}, "", ["apt-get install"]),
        (UBUNTU | {"has_bash": False}, "bash is missing", ["apt-get install bash"]),
        (UBUNTU, "bwrap: Unknown option --json-status-fd", ["/usr/bin/bwrap is too old"]),
        (UBUNTU | DOCKER, NO_NAMESPACE, ["container's host", "seccomp=unconfined"]),
        (UBUNTU | DOCKER | {"is_root": True}, NO_NAMESPACE, [LOAD, "docker run"]),
        ({"sysctls": {APPARMOR: "0"}}, UID_MAP, ["RestrictNamespaces"]),
        ({"sysctls": {MAX_NAMESPACES: "0"}}, NO_NAMESPACE, [f"echo {MAX_NAMESPACES}=65536 | sudo"]),
        ({"sysctls": {UNPRIVILEGED_CLONE: "0"}}, NO_NAMESPACE, [f"{UNPRIVILEGED_CLONE}=1 | sudo"]),
        (DOCKER, NO_NAMESPACE, ["docker run --security-opt seccomp=unconfined"]),
        (DOCKER | {"bwrap": None}, "", ["Install bubblewrap", "docker run"]),
        ({"container": "docker"}, NO_PROC, ["systempaths=unconfined"]),
        ({"container": "docker"}, "bwrap: Failed to make / slave", ["apparmor=unc", "Check"]),
        ({"container": "podman"}, NO_PROC, ["podman run --security-opt unmask=ALL"]),
        ({"container": "kubernetes"}, NO_PROC, ["procMount: Unmasked"]),
        ({"container": "lxc"}, NO_PROC, ["security.nesting true"]),
        ({"is_setuid": True}, "no network: Permission denied", ["chmod u-s /usr/bin/bwrap"]),
        ({"system": "wsl1", "bwrap": None}, "", ["wsl --set-version NAME 2"]),
        ({"system": "macos", "bwrap": None}, "", ["sandbox-exec"]),
        (DOCKER, "a trial command ran unconfined", ["is not bubblewrap itself"]),
    ],
)
def test_a_machine_is_given_each_fix_that_it_needs_and_no_other(facts, said, wanted):
    found = fixes(Machine(**{"bwrap": "/usr/bin/bwrap"} | facts), said)
    assert len(found) == len(wanted), found
    assert all(words in fix for words, fix in zip(wanted, found, strict=True)), found


RUNS_IT = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'


@linux
@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("exit 0", "is not bubblewrap itself"),
        (f"echo {shlex.quote(UID_MAP)} >&2; exit 1", UID_MAP),
        (f"{RUNS_IT} 3>&-", "is not bubblewrap itself"),
        ("exec sleep 600", "a trial command had not run"),
    ],
)
def test_a_bwrap_that_confines_nothing_is_no_sandbox(tmp_path, monkeypatch, body, said):
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{body}\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    if "sleep" in body:
        monkeypatch.setattr(probe, "PATIENCE_SECONDS", 0.2)
    assert said in asyncio.run(sandbox_problem())


def test_the_probe_sees_what_a_shell_would_meet(tmp_path, monkeypatch):
    require_sandbox()
    leaky = Confinement(readable=(temporary_root(),))
    assert "ran unconfined" in asyncio.run(sandbox_problem(leaky))
    assert "the settings `env`" in asyncio.run(sandbox_problem(Confinement(), {"PATH": "/none"}))
    monkeypatch.setenv("PATH", path_without("bash", tmp_path))
    assert "bash is missing" in asyncio.run(sandbox_problem())


@linux
@pytest.mark.parametrize(
    ("restriction", "fix"),
    [
        ("echo 0 > /proc/sys/user/max_net_namespaces", "user.max_net_namespaces=65536"),
        ('mount --bind /dev/null /proc/cmdline && set -- unshare -Ur "$@"', "a new /proc"),
    ],
    ids=["no-namespaces", "masked-proc"],
)
def test_a_real_refusal_of_the_kernel_gets_its_fix(restriction, fix):
    """Each restriction is made in a user namespace of the test's own, and ends with it."""
    require_sandbox()
    if subprocess.run(["sh", "-c", "unshare -Urm true"], capture_output=True).returncode:
        pytest.skip("only bubblewrap may make namespaces here")
    if os.getuid():  # As root of that namespace, it would take the real root's temporary folder.
        pytest.skip("this needs root")
    code = "import asyncio, graphlemon.process.probe as p; print(asyncio.run(p.sandbox_problem()))"
    line = f'{restriction} && exec "$@"'
    argv = ["unshare", "-Urm", "sh", "-c", line, "sh", sys.executable, "-c", code]
    assert fix in subprocess.run(argv, capture_output=True, text=True, check=True).stdout
