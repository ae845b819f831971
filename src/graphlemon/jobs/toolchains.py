"""What the user's compilers and interpreters need, where it lies in a folder that is closed."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

UV_PYTHONS = ".local/share/uv/python"
# Tools look for these under HOME, so a scratch home links to them.
UNDER_HOME = (
    *(".pyenv", ".local/lib", "Library/Python", UV_PYTHONS, ".condarc"),
    *(".config/pip", ".pip", "Library/Application Support/pip", ".config/uv"),
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".nvm", ".volta", ".rustup", ".config/go/env"),
    "Library/Application Support/go/env",
    *(".rbenv", ".asdf", ".asdfrc", ".tool-versions", ".config/mise", ".local/share/mise"),
)
_POINTERS = (
    *("PIP_CONFIG_FILE", "PIP_FIND_LINKS", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig"),
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("PYENV_ROOT", "RUSTUP_HOME", "GOROOT", "GOENV", "JAVA_HOME"),
)
# With one of these beside its `bin`, a folder is an installation and nothing else.
_MARKS = ("pyvenv.cfg", "conda-meta", "shims", "go.env", ".bin")
# Any other folder with a `bin` may hold anything, so only these come along.
_PARTS = ("lib", "lib64", "libexec", "include")
_MOST_LINKS = 40


def needed(
    environ: Mapping[str, str], lines: Iterable[str], checkouts: Sequence[Path]
) -> set[Path]:
    """The real paths of what is on PATH, and of what these variables and shell lines name.

    Of the user's `checkouts` it takes only programs and installations, since the rest is code.
    """
    folders = [Path(entry) for entry in os.get_exec_path(environ) if entry.startswith("/")]
    named = named_in([*lines, *(shlex.quote(environ.get(name, "")) for name in _POINTERS)])
    files = [path for path in named if os.path.isfile(path)]  # noqa: PTH113
    links = [link for folder in set(map(_real, folders)) for link in _links_in(folder)]
    ways = [[str(file), *_hops(str(file))] for file in files] + [[*_hops(one)] for one in links]
    # /usr/bin has hundreds of links, so each folder that they lead to is resolved only once.
    real = {name: _real(name) for name in {_folder_of(hop) for way in ways for hop in way}}
    homes = {*map(_real, folders), *real.values()}
    homes |= {base for folder in homes for base in _base_python(folder.parent)}
    found = set(map(_real, folders))
    for end in {way[-1] for way in ways if way}:
        folder, name = real[_folder_of(end)], end.rpartition("/")[2]
        found.add(_real(end) if name in ("", ".", "..") else folder / name)
    found |= {path for path in map(_real, named) if not _is_inside(path, checkouts)}
    for folder in homes:
        if folder.name in ("bin", "shims", ".bin"):
            found.add(folder)
            if is_installation(folder.parent):
                found.add(folder.parent)
            if not _is_inside(folder, checkouts):
                found.update(folder.parent / part for part in _PARTS)
    return set(filter(os.path.exists, found))


def in_home(name: Path) -> Path:
    """The user's own file for this place in a scratch home, which has no XDG_CONFIG_HOME."""
    moved = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    if moved.is_absolute() and name.as_posix() in UNDER_HOME and name.is_relative_to(".config"):
        return moved / name.relative_to(".config")
    return Path.home() / name


def is_installation(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in _MARKS)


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
    try:
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_symlink()]
    except OSError:
        return []


def _hops(link: str) -> Iterator[str]:
    """Each place on the way from a link to its file."""
    with suppress(OSError):
        for _ in range(_MOST_LINKS):
            yield (link := os.path.join(_folder_of(link), os.readlink(link)))  # noqa: PTH115, PTH118


def _folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def _base_python(prefix: Path) -> list[Path]:
    """The `bin` of the interpreter that a virtual environment was made from."""
    try:
        config = (prefix / "pyvenv.cfg").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    return [_real(Path(home)) for home in re.findall(r"^home = (/.*)$", config, re.MULTILINE)]


def _is_inside(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.
