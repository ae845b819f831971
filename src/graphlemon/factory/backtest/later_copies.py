"""Finding a commit's solution among the files that a job can read, by the lines that it adds."""

import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from graphlemon.project.guard import file_roles
from graphlemon.workspace import Store, file_kinds

_WORD = re.compile(rb"\w\w")
_TELLING_BYTES = 200
"""So much new text is in no other project by chance."""
_LEAST_BYTES = 30
_LARGEST_FILE = 5 * 2**20
_ARCHIVES = (".whl", ".zip", ".egg", "-sources.jar", ".tgz", ".tar.gz", ".crate")
_BROKEN = OSError, EOFError, ValueError, RuntimeError, zlib.error
_UNREADABLE = (*_BROKEN, zipfile.BadZipFile, tarfile.TarError)


@dataclass(frozen=True)
class SolvedFile:
    """One file as the commit leaves it."""

    path: str
    lines: frozenset[bytes]
    added: frozenset[bytes]

    @classmethod
    def of(cls, path: str, old: bytes, new: bytes) -> "SolvedFile":
        return cls(path, _lines(new), _lines(new) - _lines(old))

    def is_in(self, content: bytes) -> bool:
        """A few added lines could be anywhere, so then the rest of the file must be there too."""
        theirs = _lines(content)
        added, whole = _size(self.added & theirs), _size(self.lines & theirs)
        if not added or 2 * added < _size(self.added):
            return False
        return added >= _TELLING_BYTES or whole >= max(_size(self.lines) / 2, _LEAST_BYTES)


def _lines(content: bytes) -> frozenset[bytes]:
    return frozenset(filter(_WORD.search, map(bytes.strip, content.splitlines())))


def _size(lines: Collection[bytes]) -> int:
    return sum(map(len, lines))


async def solved_files(store: Store, parent: str, commit: str) -> list[SolvedFile]:
    """The commit's code, or if it changes none its data. Licences and settings are often alike."""
    changed = [one.path for one in await store.changes(parent, commit) if one.status != "D"]
    own = [x for x in changed if not (file_roles.is_test_code(x) or file_roles.in_test_folder(x))]
    own = [path for path in own if not file_kinds.is_dependency_file(path)]
    found = []
    for path in list(filter(file_roles.is_code, own)) or own:
        old, new = [await store.read(one, path) or b"" for one in (parent, commit)]
        found.append(SolvedFile.of(path, old, new))
    # A file that gains only an import, say, is no part of the solution worth finding.
    least = min(_TELLING_BYTES, max((_size(one.added) for one in found), default=0) / 4)
    return [one for one in found if one.added and _size(one.added) >= least]


class Search:
    """It reads only files that are named as one of the commit's, on disk or in an archive."""

    def __init__(self, files: Sequence[SolvedFile]) -> None:
        self._files: dict[str, list[SolvedFile]] = {}
        for one in files:
            self._files.setdefault(_key(one.path), []).append(one)
        self.repositories: list[Path] = []
        """The git folders that it has passed, whose objects it cannot read."""

    def under(self, root: Path, closed: Collection[str], *, is_cache: bool = False) -> str | None:
        """The first copy outside the `closed` paths. A cache's archives may have any name."""
        for path in self._paths(str(root), closed):
            with suppress(*_UNREADABLE):
                if self._is_wanted(path):
                    with Path(path).open("rb") as file:
                        if self._holds(path, file.read(_LARGEST_FILE)):
                            return path
                elif path.endswith(_ARCHIVES) or (is_cache and _has_no_kind(path)):
                    for name, content in self._members(path):
                        if self._holds(name, content):
                            return f"{name} in {path}"
        return None

    def _paths(self, root: str, closed: Collection[str]) -> Iterator[str]:
        """Links are left alone: what one leads to is under another root, or cannot be read."""
        folders = [root]
        if Path(root).is_file():
            yield folders.pop()
        while folders:
            with suppress(OSError), os.scandir(folder := folders.pop()) as listing:
                entries = [one for one in listing if one.path not in closed]
                if {"HEAD", "objects", "refs"} <= {one.name for one in entries}:
                    self.repositories.append(Path(folder))
                    continue
                folders += (one.path for one in entries if one.is_dir(follow_symlinks=False))
                yield from (one.path for one in entries if one.is_file(follow_symlinks=False))

    def _is_wanted(self, path: str) -> bool:
        return _key(path) in self._files and not path.endswith((*_ARCHIVES, ".pyc"))

    def _holds(self, path: str, content: bytes) -> bool:
        return any(one.is_in(content) for one in self._files[_key(path)])

    def _members(self, path: str) -> Iterator[tuple[str, bytes]]:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                for name in filter(self._is_wanted, zipped.namelist()):
                    with zipped.open(name) as file:
                        yield name, file.read(_LARGEST_FILE)
            return
        with tarfile.open(path, "r:gz") as tarred:
            for member in tarred:
                if member.isfile() and self._is_wanted(member.name):
                    packed = tarred.extractfile(member)
                    yield member.name, packed.read(_LARGEST_FILE) if packed else b""


def _key(path: str) -> str:
    """A release may have `x.js` for `x.ts`, and every Python package has an `__init__.py`."""
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0] or name
    return f"{folder.rpartition('/')[2]}/{stem}" if stem == "__init__" else stem


def _has_no_kind(path: str) -> bool:
    return "." not in path.rpartition("/")[2].removesuffix(".body")
