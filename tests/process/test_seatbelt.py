"""The text of the macOS profile, made for a tree that is laid out like a Mac's."""

import socket
from contextlib import chdir
from pathlib import Path

import pytest

from graphlemon.addresses import Address
from graphlemon.process import seatbelt
from graphlemon.process.confinement import Confinement
from process.profiles import Profile

HOME = "Users/me/.graphlemon"
WORK = f'{HOME}/a "b) c=d'
TEMPORARY = "private/var/folders/x/T"
XCODE = "Users/me/Downloads/Xcode-beta.app/Contents"
LINKS = {
    **{name: f"private/{name}" for name in ("etc", "tmp", "var")},
    "private/var/db/xcode_select_link": f"../../../{XCODE}/Developer",
    "Users/me/tools": "../../Volumes/disk/tools",
}
SOCKET = "private/tmp/named.sock"
OPERATIONS = {
    "stat": "file-read-metadata",
    "read": "file-read-data",
    "run": "process-exec",
    "write": "file-write-data",
    "remove": "file-write-unlink",
    "bind": "network-bind",
    "connect": "network-outbound",
}
READ, ALL = "stat read run", " ".join(OPERATIONS)
PINNED = ALL.replace(" remove", "")
PATHS = {
    "usr/bin/git": READ,
    "private/etc/hosts": READ,
    "System/Library/Frameworks/Security.framework": READ,
    "System/Volumes/Data/Users/me/notes": "",
    "Library/Developer/CommandLineTools/usr/bin/git": READ,
    "Library/Preferences/com.apple.dt.Xcode.plist": READ,
    "Library/Keychains/System.keychain": "",
    f"{XCODE}/Developer/usr/bin/clang": READ,
    f"{XCODE}/SharedFrameworks/DVT": READ,
    "Users/me/Downloads/other": "",
    "opt/homebrew/Cellar/node": READ,
    "opt/homebrew/var/postgresql/base": "",
    "usr/local/var/mysql": "",
    "Users/me": "stat",
    "Users/me/project/code.py": "",
    "Users/me/Library/Keychains/login.keychain-db": "",
    "Users/me/tools": "stat",
    "Volumes/disk": "stat",
    "Volumes/disk/tools/bin/go": READ,
    "Volumes/disk/tools/token": "",
    "Volumes/disk/tools/private/secret": "",
    "Volumes/disk/tools/private/shown/file": READ,
    "Volumes/disk/tools-other/file": "",
    HOME: "stat",
    f"{HOME}/journal.db": "",
    f"{HOME}/store/objects": READ,
    WORK: PINNED,
    f"{WORK}/code.py": ALL,
    f"{WORK}/deep": PINNED,
    f"{WORK}/deep/other": ALL,
    f"{WORK}/deep/held/file": "stat",
    f"{WORK}/.git/config": READ,
    "tmp": "stat",
    "var": "stat",
    "private/tmp": "stat",
    "private/tmp/job/server.sock": ALL,
    "private/tmp/other-job/server.sock": "",
    "private/var/run/docker.sock": "",
    "private/var/run/mDNSResponder": "",
    SOCKET: f"{READ} connect",
    TEMPORARY: "stat",
    f"{TEMPORARY}/tmp.new/file": ALL,
    f"{TEMPORARY}/tmp.checkout/.env": "",
    f"{TEMPORARY}/xcrun_db": "",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("mac").resolve()
    for name in PATHS.keys() - {*LINKS, SOCKET}:
        (root / name).mkdir(parents=True, exist_ok=True)
    for name, target in LINKS.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).symlink_to(target)
    with chdir(root), socket.socket(socket.AF_UNIX) as named:
        named.bind(SOCKET)
    return root


@pytest.fixture(scope="module")
def profile(root):
    def under_root(*names):
        return tuple(root / name for name in names)

    tools = "Users/me/tools"
    confinement = Confinement(
        writable=under_root(WORK, "tmp/job", "missing"),
        readable=under_root(
            tools, f"{tools}/private/shown", f"{HOME}/store", f"{WORK}/.git", SOCKET
        ),
        hidden=under_root(
            *(HOME, f"{tools}/token", f"{tools}/private", f"{WORK}/deep/held"),
            f"{TEMPORARY}/tmp.checkout",
        ),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(seatbelt, "ROOT", root)
        return Profile(seatbelt.options(confinement, (), root / "var/folders/x/T"))


def test_each_path_allows_just_this(root, profile):
    def allowed(path):
        return " ".join(word for word, one in OPERATIONS.items() if profile.allows(one, path=path))

    assert {name: allowed(root / name) for name in PATHS} == PATHS


def test_no_path_is_in_the_text(root, profile):
    assert str(root / WORK) in profile.parameters.values()
    assert str(root) not in profile.text


@pytest.mark.parametrize(
    ("operation", "facts", "expected"),
    [
        ("file-read-data", {"path": Path("/")}, True),
        ("file-write-data", {"path": Path("/dev/null")}, True),
        ("file-write-data", {"path": Path("/dev/fd/63")}, True),
        ("file-read-data", {"path": Path("/dev/disk0")}, False),
        ("pseudo-tty", {}, True),
        ("file-ioctl", {"path": Path("/dev/ttys004"), "extension": "com.apple.sandbox.pty"}, True),
        ("file-read-data", {"path": Path("/dev/ttys001")}, False),
        ("ipc-posix-sem-create", {}, True),
        ("ipc-posix-shm-write-create", {}, True),
        ("signal", {"target": "same-sandbox"}, True),
        ("signal", {"target": "others"}, False),
        ("process-info-pidinfo", {"target": "same-sandbox"}, True),
        ("process-info-pidinfo", {"target": "others"}, False),
        ("sysctl-read", {"name": "hw.ncpu"}, True),
        ("sysctl-read", {"name": "kern.osrelease"}, True),
        ("sysctl-read", {"name": "kern.procargs2"}, False),
        ("sysctl-read", {"name": "kern.proc.all"}, False),
        ("system-fcntl", {"fcntl": "80"}, False),
        ("system-fcntl", {"fcntl": "50"}, True),
        ("mach-lookup", {"name": "com.apple.trustd.agent"}, True),
        ("mach-lookup", {"name": "com.apple.SecurityServer"}, False),
        ("mach-lookup", {"name": "com.apple.securityd.xpc"}, False),
        ("mach-lookup", {"name": "com.apple.pasteboard.1"}, False),
        ("mach-lookup", {"name": "com.apple.coreservices.launchservicesd"}, False),
        ("mach-lookup", {"name": "com.apple.dnssd.service"}, False),
        *((name, {}, False) for name in ("appleevent-send", "lsopen", "job-creation")),
        ("user-preference-read", {}, False),
    ],
)
def test_the_rest_of_the_machine(profile, operation, facts, expected):
    assert profile.allows(operation, **facts) is expected


@pytest.mark.parametrize(
    ("reachable", "closed"),
    [
        ("", {443, 5432, 6379}),
        ("localhost:5432", {443, 6379}),
        ("127.0.0.1:6379 localhost:9999", {443, 5432}),
        ("localhost", set()),
        ("* pypi.org db.example:5432", {443, 5432, 6379}),
    ],
)
def test_ports_in_use_are_closed_unless_named_and_no_other_host_is_open(reachable, closed):
    confinement = Confinement(reachable=tuple(map(Address.parse, reachable.split())))
    profile = Profile(seatbelt.options(confinement, {443, 5432, 6379}, None))
    for port in (53, 443, 5432, 6379, 8000):
        here, ours = ("localhost", port), ("localhost", 50000)
        assert profile.allows("network-outbound", local=ours, remote=here) is (port not in closed)
        assert profile.allows("network-bind", local=here) is (port not in closed)
        assert profile.allows("network-inbound", local=here)
        assert not profile.allows("network-outbound", local=ours, remote=("db.example", port))
