"""Turn a confined command into a command line: bubblewrap on Linux, `sandbox-exec` on macOS."""

import os
import shutil
import sys
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path

from graphlemon.process.command import CannotStart, Command, Confinement

_MACOS = sys.platform == "darwin"
_TOOL = "sandbox-exec" if _MACOS else "bwrap"

REPORTS = not _MACOS  # Whether the sandbox says on descriptor 3 what became of the program.
INSTALL = (
    "Check that /usr/bin/sandbox-exec works"
    if _MACOS
    else "Install it with `apt-get install bubblewrap socat`"
)


class Access(Enum):
    READ = auto()
    WRITE = auto()
    HIDDEN = auto()
    PRIVATE = auto()


def confine(command: Command) -> Sequence[str]:
    """The argv that runs this command under its confinement, if it has one."""
    if command.confinement is None:
        return command.argv
    if shutil.which(_TOOL) is None:
        raise CannotStart.because(command, f"the sandbox program {_TOOL} is missing. {INSTALL}")
    _require_program(command)
    tool, *options = launcher(command.confinement, command.cwd)
    return [tool, *(["--json-status-fd", "3"] if REPORTS else []), *options, *command.argv]


def launcher(confinement: Confinement, cwd: Path) -> list[str]:
    """The words that go before a program's own, to confine it."""
    options = seatbelt_options(confinement) if _MACOS else bubblewrap_options(confinement, cwd)
    return [str(Path(shutil.which(_TOOL) or f"/usr/bin/{_TOOL}").absolute()), *options, "--"]


def never_ran(code: int, report: bytes) -> bool:
    """Bubblewrap exits with 1 for its own failures, and reports only the program's exit code."""
    return code == 1 and b'"exit-code"' not in report


def bubblewrap_options(confinement: Confinement, cwd: Path) -> list[str]:
    options = ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]
    options += ["--chdir", os.path.realpath(cwd)]
    if not confinement.network:
        options.append("--unshare-net")
    rules, tmp = _rules(confinement, {Path("/"): Access.READ}), Path("/tmp").resolve()
    if rules.get(tmp, Access.HIDDEN) is Access.HIDDEN:
        rules = dict(sorted((rules | {tmp: Access.PRIVATE}).items()))
    seal = []  # Last, because mount points must first be made inside the masks.
    for path, access in rules.items():
        name = str(path)
        match access:
            case Access.READ:
                options += ["--ro-bind", name, name]
            case Access.WRITE:
                options += ["--bind", name, name]
            case Access.PRIVATE:
                options += ["--tmpfs", name]
            case Access.HIDDEN if _is_masked(path, rules):
                pass  # Masking it again would show its name.
            case Access.HIDDEN if path.is_dir():
                options += ["--tmpfs", name]
                seal += ["--remount-ro", name]
            case Access.HIDDEN:
                options += ["--dev-bind", os.devnull, name]
        if name == "/":
            options += ["--dev", "/dev", "--proc", "/proc"]  # The new /dev has its own shm.
    return options + seal


_SEATBELT_RULES = {
    Access.READ: "(allow file-read* {0}) (deny file-write* {0})",
    Access.WRITE: "(allow file-read* file-write* {0})",
    Access.HIDDEN: "(deny file-read-data file-write* {0})",
}


def seatbelt_options(confinement: Confinement) -> list[str]:
    """macOS cannot mount: hidden paths refuse to be read, and temporary folders are shared."""
    shared = ("/dev", "/private/tmp", "/private/var/folders")
    defaults = {Path("/"): Access.READ} | {Path(name): Access.WRITE for name in shared}
    options = []
    profile = ["(version 1) (allow default)"]
    # The last matching rule wins. Paths go in as parameters, so that they need no quoting.
    for number, (path, access) in enumerate(_rules(confinement, defaults).items()):
        options += ["-D", f"PATH{number}={path}"]
        profile.append(_SEATBELT_RULES[access].format(f'(subpath (param "PATH{number}"))'))
    if not confinement.network:
        profile.append('(deny network-outbound) (allow network-outbound (remote ip "localhost:*"))')
    return [*options, "-p", "\n".join(profile)]


def _rules(confinement: Confinement, defaults: dict[Path, Access]) -> dict[Path, Access]:
    """The access to each real path, a folder before the paths inside it."""
    rules = dict(defaults)
    for access, paths in (
        (Access.READ, confinement.readable),
        (Access.WRITE, confinement.writable),
        (Access.HIDDEN, confinement.hidden),
    ):
        # Unlike Path.exists, this also skips a path that we may not look at.
        rules |= {path.resolve(): access for path in filter(os.path.exists, paths)}
    return {path: rules[path] for path in sorted(rules)}


def _is_masked(path: Path, rules: dict[Path, Access]) -> bool:
    around = next((rules[parent] for parent in path.parents if parent in rules), None)
    return around in (Access.HIDDEN, Access.PRIVATE)


def _require_program(command: Command) -> None:
    """Refuse now what the sandbox would report only by exiting."""
    if not command.cwd.is_dir():
        raise CannotStart.because(command, "no such folder")
    folders = [""] if "/" in command.program else os.get_exec_path(command.env)
    places = (command.cwd.absolute() / folder / command.program for folder in folders)
    if not any(map(shutil.which, places)):
        raise CannotStart.because(command, "no such executable file")
