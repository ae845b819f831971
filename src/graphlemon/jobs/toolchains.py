"""What the user's compilers and interpreters need, outside the system's own folders."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

UV_PYTHONS = ".local/share/uv/python"
# Tools look for these under HOME, so a scratch home links to them.
UNDER_HOME = (
    *(".pyenv", ".local/lib", "Library/Python", UV_PYTHONS, ".nvm", ".volta", ".rustup"),
    *(".rbenv", ".asdf", ".asdfrc", ".tool-versions", ".config/mise", ".local/share/mise"),
    *(".cache/ms-playwright", "Library/Caches/ms-playwright", ".gem/ruby", ".local/share/gem/ruby"),
    ".gradle/wrapper/dists",
)
SHARED = ("/tmp", "/var/tmp", "/run", "/opt", "/home", "/Users", "/mnt", "/srv")
"""Folders that hold many unrelated things."""
# With one of these beside its `bin`, a folder is an installation and nothing else.
_MARKS = ("pyvenv.cfg", "conda-meta", "shims", "go.env", ".bin", "Cellar", "jmods", "lib/jvm.cfg")
_VERSIONED = re.compile(r"\d+\.\d+\.\d+")
# Any other folder with a `bin` may hold anything, so only these come along.
_PARTS = ("lib", "lib64", "libexec", "include")
_INTERPRETER = re.compile(rb"#! *(/\S+)")
_SYSTEM = ("/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/share/", "/bin/", "/sbin/", "/etc/")
_MOST_LINKS = 40


def needed(
    environ: Mapping[str, str], lines: Iterable[str], checkouts: Sequence[Path]
) -> set[Path]:
    """What is on PATH, and what these variables and shell lines name.

    Of the user's `checkouts` it takes only programs and installations, since the rest is code.
    """
    on_path = [Path(entry) for entry in os.get_exec_path(environ) if entry.startswith("/")]
    values = (shlex.quote(value) for name, value in environ.items() if name != "PATH")
    named = named_in([*lines, *values])
    runnable = filter(lambda path: os.access(path, os.X_OK), filter(os.path.isfile, named))
    programs = list(map(str, runnable))
    folders = set(map(_real, on_path))
    programs += (one for folder in folders for one in _links_in(folder))
    scripts = [*named, *(one for folder in folders for one in _programs_in(folder))]
    programs += set(filter(None, map(_interpreter, scripts)))
    ways = [[one, *_hops(one)] for one in programs]
    # /usr/bin has hundreds of links, so each folder that they lead to is resolved only once.
    real = {name: _real(name) for name in {_folder_of(hop) for way in ways for hop in way}}
    homes = folders | set(real.values())
    homes |= {base for folder in homes for base in _base_python(folder.parent)}
    found = {*on_path, *(path for path in named if not is_inside(_real(path), checkouts))}
    found.update(Path(hop) for way in ways for hop in way if not hop.startswith(_SYSTEM))
    personal = [_real(Path.home() / name) for name in ("", ".local")]  # Their `share` is data.
    for folder in homes:
        is_ours = is_inside(folder, checkouts)
        if folder.parts[1:2] == ("opt",) and not is_ours:
            found.add(Path(*folder.parts[:3]))
        if folder.name in ("bin", "shims", ".bin"):
            found.add(folder)
            if is_installation(folder.parent):
                found.add(folder.parent)
            if not is_ours:
                found.update(folder.parent / part for part in _PARTS)
                if folder.parent not in personal:
                    found.add(folder.parent / "share")
    return {path for path in found if not f"{path}/".startswith(_SYSTEM)}


def gem_variables(tools: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Ruby's new gems go to `tools`, and those that the machine has are still found."""
    found = [environ[name] for name in ("GEM_HOME", "GEM_PATH") if environ.get(name)]
    # A last, empty entry stands for RubyGems' own folders.
    return {"GEM_HOME": str(tools), "GEM_PATH": os.pathsep.join([str(tools), *found, ""])}


def in_home(name: Path) -> Path:
    """The user's own file for this place in a scratch home, which has no XDG_CONFIG_HOME."""
    moved = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    if moved.is_absolute() and name.is_relative_to(".config"):
        return moved / name.relative_to(".config")
    return Path.home() / name


def is_installation(folder: Path) -> bool:
    marked = any(os.path.lexists(folder / mark) for mark in _MARKS)
    return marked or bool(_VERSIONED.search(folder.name))


def named_in(lines: Iterable[str]) -> list[Path]:
    """The absolute paths in shell lines, as in `X=/a:/b ~/c --d=/e`."""
    paths = []
    for line in lines:
        with suppress(ValueError):  # The shell will complain of its quoting.
            for word in re.split(r"[=:;\0]", "\0".join(shlex.split(line))):
                path = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/)", lambda _: str(Path.home()), word)
                paths += [Path(path)] * path.startswith("/")
    return paths


def _links_in(folder: Path) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_symlink()]
    return []


def _programs_in(folder: Path) -> list[Path]:
    """The system's own scripts are run by the system's own interpreters."""
    with suppress(OSError):
        return [] if f"{folder}/".startswith((*_SYSTEM, "/mnt/")) else list(folder.iterdir())
    return []


def _interpreter(script: Path) -> str | None:
    with suppress(OSError):
        if script.is_file():
            with script.open("rb", buffering=0) as file:
                found = _INTERPRETER.match(file.read(256))
            return os.fsdecode(found[1]) if found else None
    return None


def _hops(link: str) -> Iterator[str]:
    """Each place on the way from a link to its file."""
    with suppress(OSError):
        for _ in range(_MOST_LINKS):
            yield (link := os.path.join(_folder_of(link), os.readlink(link)))  # noqa: PTH115, PTH118


def _folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def _base_python(prefix: Path) -> Iterator[Path]:
    """The `bin` of the interpreter that a virtual environment was made from."""
    with suppress(OSError):
        config = (prefix / "pyvenv.cfg").read_text(encoding="utf-8", errors="replace")
        yield from map(_real, re.findall(r"^home = (/.*)$", config, re.MULTILINE))


def is_inside(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.
