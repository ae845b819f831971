"""The sandbox on macOS: a profile for `sandbox-exec`, whose fixed part is `seatbelt.sb`."""

import os
from collections.abc import Iterable
from pathlib import Path

from graphlemon.process.confinement import Access, Confinement, access_around, links_on_the_way

PROGRAM = "sandbox-exec"
ROOT = Path("/")

_XCODE_LINKS = ("var/db/xcode_select_link", "var/select/developer_dir")
# Not all of /System, since the users' disk is mounted inside it.
_SYSTEM = (
    *("usr", "bin", "sbin", "etc", "var/select", "var/db/timezone", "var/db/dyld", *_XCODE_LINKS),
    *("System/Library", "System/Cryptexes", "System/Volumes/Preboot/Cryptexes", "Applications"),
    *(f"Library/{name}" for name in ("Apple", "Developer", "Frameworks", "Fonts", "Java", "TeX")),
    *("Library/Perl", "Library/Python", "Library/Ruby", "Library/Preferences/Logging"),
    "Library/Preferences/com.apple.dt.Xcode.plist",  # It says that the licence was accepted.
    *("opt/homebrew", "opt/local", "opt/X11", "nix/store", "run/current-system"),
)
_DATABASES = ("opt/homebrew/var", "usr/local/var", "opt/local/var")
_READ = "file-read* process-exec"
_WRITE = "file-write* network-bind network-inbound network-outbound"  # With its Unix sockets.
_RULES = {
    Access.READ: f"(allow {_READ} {{0}}) (deny {_WRITE} {{0}})",
    Access.WRITE: f"(allow {_READ} {_WRITE} {{0}})",
    Access.HIDDEN: f"(deny {_READ} {_WRITE} {{0}})",
}


def options(confinement: Confinement, listening: Iterable[int], mktemp: Path | None) -> list[str]:
    """`listening` are the machine's ports in use, and `mktemp` is the folder of that program."""
    names: dict[Path, str] = {}

    def match(kind: str, path: Path) -> str:
        """Paths go in as parameters, so that they need no quoting."""
        return f'({kind} (param "{names.setdefault(path, f"PATH{len(names)}")}"))'

    system = _system()
    rules = confinement.access_rules(system)
    lines = [Path(__file__).with_name("seatbelt.sb").read_text(encoding="utf-8")]
    named = [*system, *confinement.readable, *confinement.writable]
    shown = [path for path, access in rules.items() if access is not Access.HIDDEN]
    if mktemp:  # It ignores TMPDIR. Others' names there are random, and cannot be listed.
        named.append(mktemp)
        shown.append(mktemp := mktemp.resolve())
        lines.append(_RULES[Access.WRITE].format(match("prefix", mktemp / "tmp.")))
        known = _with_parents(Path(os.path.realpath(one)) for one in (*named, *confinement.hidden))
        for path in (one for one in known if one.parent == mktemp):
            lines.append(_RULES[Access.HIDDEN].format(match("subpath", path)))
    for path, access in rules.items():
        lines.append(_RULES[access].format(match("subpath", path)))
        if access is Access.READ and path.is_socket():
            lines.append(f"(allow network-outbound {match('literal', path)})")
        # A stream that we hand in may be a file there, and programs look at their streams.
        if access is Access.HIDDEN and access_around(path, rules) is Access.WRITE:
            lines.append(f"(allow file-read-metadata {match('subpath', path)})")
    for path in _with_parents([*shown, *links_on_the_way(filter(os.path.exists, named))]):
        if rules.get(path, access_around(path, rules)) is Access.HIDDEN:
            lines.append(f"(allow file-read-metadata {match('literal', path)})")
    # Rules follow names, so a folder that was renamed would take its contents out from under them.
    for path in _with_parents(rules):
        if rules.get(path, access_around(path, rules)) is Access.WRITE:
            lines.append(f"(deny file-write-unlink {match('literal', path)})")
    opened = {address.port for address in confinement.reachable if address.is_loopback}
    opened.update(confinement.served)
    for port in () if None in opened else sorted(set(listening) - opened):
        lines.append(f'(deny network-outbound (remote ip "localhost:{port}"))')
        lines.append(f'(deny network-bind (local ip "*:{port}"))')
    return [*(f"-D{name}={path}" for path, name in names.items()), "-p", "\n".join(lines)]


def _system() -> dict[Path, Access]:
    # Xcode's tools load libraries from all over its bundle, wherever that was put.
    around = (folder for link in _XCODE_LINKS for folder in (ROOT / link).resolve().parents)
    shown = [*(ROOT / name for name in _SYSTEM), *(one for one in around if one.suffix == ".app")]
    return dict.fromkeys(shown, Access.READ) | {ROOT / name: Access.HIDDEN for name in _DATABASES}


def _with_parents(paths: Iterable[Path]) -> list[Path]:
    return sorted({step for path in paths for step in (path, *path.parents)})
