"""A worktree's files, compared with a commit's by walking the disk.

Git's own walk stops at nested repositories and read-only folders, and trusts `.gitignore`.
"""

import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from graphlemon.errors import BadInput
from graphlemon.workspace import disk, file_kinds, layout
from graphlemon.workspace.files_of_commit import ExpandedCommit
from graphlemon.workspace.spare_copy import FOLDER, stamp

# Tools write these inside an installed environment merely by running.
_CHURN = {".cache", ".vite", ".vite-temp", ".tmp", ".lock"}
_SECONDS_UNSEEN = 2


class WorktreeFiles:
    def __init__(self, root: Path, commit: ExpandedCommit) -> None:
        self.root = root
        self.commit = commit
        self.tracked = commit.files

    @cached_property
    def folders(self) -> set[str]:
        """The folders that the commit has."""
        return {*self.commit.submodules, *_folders_of([*self.tracked, *self.commit.submodules])}

    def sweep(self, made: Mapping[str, str], index: Path) -> None:
        """Delete all but the commit's files and what set-up `made`."""
        kept = self.folders | _folders_of(made) | {name for name in made if made[name] == FOLDER}
        # Git puts back a file that was made read-only, unless that was in the second in which
        # git wrote it. Such a file is in a folder that changed just before the index did.
        lately = index.stat().st_mtime - _SECONDS_UNSEEN if index.exists() else 0
        tracked, folders = self.tracked, self.folders
        for prefix, folder, found in disk.listings(self.root, kept.__contains__):
            is_young = folder.st_ctime >= lately
            for each in found:
                name = prefix + each.name
                if name in tracked and _is_storable(each):
                    stays = name not in folders
                    if is_young:
                        disk.make_writable(each.path)
                elif each.is_dir(follow_symlinks=False):
                    stays = name in kept or name in made
                else:
                    stays = name in made and name not in kept and name not in tracked
                if not stays:
                    disk.remove(self.root / name)

    def inventory(self, skip: Collection[str]) -> dict[str, str]:
        """Each untracked thing, with a stamp that changes when it does."""
        clones = {".git", *(f"{path}/.git" for path in self.commit.submodules)}

        def wanted(name: str) -> bool:
            return not (file_kinds.is_cache(name) or name in clones or name in skip)

        def enter(name: str) -> bool:
            return name in self.folders or (wanted(name) and not self.is_environment(name))

        return {
            name: self.stamp(name)
            for name, _ in disk.walk(self.root, enter)
            if wanted(name) and name not in self.tracked and name not in self.folders
        }

    def altered(self, made: Mapping[str, str]) -> list[str]:
        return [name for name, was in made.items() if self.stamp(name) != was]

    def renew(self, made: Mapping[str, str], since_ns: int) -> None:
        """Deletes the caches in environments that have changed since."""
        for name in made:
            if disk.is_folder(root := self.root / name) and self.is_environment(name):
                for inner, status in list(disk.walk(root, _counts)):
                    if not _counts(inner) and _last_change(root / inner, status) >= since_ns:
                        disk.remove(root / inner)

    def is_environment(self, name: str) -> bool:
        """Whether this folder is an installer's, to be kept or dropped as a whole."""
        return file_kinds.is_installed(name) or os.path.lexists(self.root / name / "pyvenv.cfg")

    def stamp(self, name: str) -> str:
        """It is empty if nothing is there."""
        try:
            status = (self.root / name).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return ""
        if not (stat.S_ISDIR(status.st_mode) and self.is_environment(name)):
            return stamp(status)
        stamps = sorted(
            (inner, stamp(status))
            for inner, status in disk.walk(self.root / name, _counts)
            if _counts(inner)
        )
        return hashlib.sha256(repr(stamps).encode()).hexdigest()

    def survey(
        self, made: Mapping[str, str], provided: Collection[str]
    ) -> tuple[set[str], set[str]]:
        """The files that may be work, tracked or new, and the tracked ones that are gone."""
        closed = set(provided)

        def enter(name: str) -> bool:
            if name in closed or name in self.folders:
                return name not in closed
            # The test command makes such a folder, and the project may not ignore it.
            is_build = os.path.lexists(self.root / name / "CMakeFiles/cmake.check_cache")
            return not (file_kinds.is_noise(name) or self.is_environment(name) or is_build)

        def may_be_work(name: str, file: os.DirEntry[str]) -> bool:
            if name in made or file_kinds.is_noise(name):
                return False
            status = file.stat(follow_symlinks=False) if file_kinds.is_placeholder(name) else None
            return status is None or bool(status.st_size or status.st_mode & stat.S_IWUSR)

        present = {
            name
            for prefix, _, found in disk.listings(self.root, enter)
            for each in found
            if _is_storable(each)
            and ((name := prefix + each.name) in self.tracked or may_be_work(name, each))
        }
        present -= closed
        missing = self.tracked.keys() - present - closed
        return present, {name for name in missing if closed.isdisjoint(disk.parents(name))}

    def copy_in(self, source: Path, name: str) -> None:
        """Copies in one of the user's untracked files, such as `.env`."""
        for folder in reversed(list(disk.parents(name))):
            if (self.root / folder).is_symlink():
                raise BadInput(f"Cannot copy {name!r}: {folder} is a link. Name the real path.")
            disk.make_folder(self.root / folder)
        disk.remove(self.root / name)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, self.root / name)
        self.exclude(name)

    def exclude(self, name: str) -> None:
        """Hides a path from the agent's git."""
        if disk.is_folder(self.root / ".git/info"):
            with (self.root / ".git/info/exclude").open("ab") as exclude:
                exclude.write(os.fsencode(layout.literal_pattern(name) + "\n"))

    def make_writable(self, names: Collection[str]) -> None:
        for name in names:
            disk.make_writable(f"{self.root}/{name}")

    def has(self, name: str) -> bool:
        """Whether a file or link is at this path, which may be an agent's and lead anywhere."""
        if {"", ".", "..", ".git"} & set(name.lower().split("/")):
            return False
        try:
            return disk.has_file(self.root, name)
        except OSError:
            return False

    def is_vendored(self, name: str) -> bool:
        """Whether this file, which `survey` passes over, is of a kind that people do commit."""
        parts = (name, *disk.parents(name))
        noise = [one for one in parts if file_kinds.is_cache(one) or file_kinds.is_installed(one)]
        is_kind = bool(noise) and all(one.endswith(("node_modules", ".pyc")) for one in noise)
        return is_kind and self.has(name)

    def is_untouched(self, name: str) -> bool:
        """Whether a tracked file is its blob, byte for byte."""
        return self.blob_id(name) == self.tracked[name].object_id

    def blob_id(self, name: str) -> str:
        path = self.root / name
        if path.is_symlink():
            return self.id_of(os.readlink(os.fsencode(path)))  # noqa: PTH115
        disk.make_writable(str(path))
        header = f"blob {path.stat().st_size}\0".encode()
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.new(self._hash, header)).hexdigest()

    def id_of(self, content: bytes) -> str:
        return hashlib.new(self._hash, b"blob %d\0%s" % (len(content), content)).hexdigest()

    @property
    def _hash(self) -> str:
        return "sha1" if len(self.commit.commit) == 40 else "sha256"


def files_to_copy(source_root: Path, names: Sequence[str]) -> dict[str, Path]:
    """The named files that exist, by their paths in a worktree."""
    found = {}
    for name in names:
        path = PurePosixPath(name)
        if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
            raise BadInput(
                f"Cannot copy {name!r} into a worktree. Name a file by its path from the "
                "repository's root, without '..' or '.git'."
            )
        if (source_root / path).exists():
            found[str(path)] = source_root / path
    return found


def _folders_of(names: Collection[str]) -> set[str]:
    innermost = {name.rpartition("/")[0] for name in names} - {""}
    return innermost | {folder for name in innermost for folder in disk.parents(name)}


def _is_storable(entry: os.DirEntry[str]) -> bool:
    return entry.is_file(follow_symlinks=False) or entry.is_symlink()


def _counts(name: str) -> bool:
    return not (file_kinds.is_cache(name) or name.rpartition("/")[2] in _CHURN)


def _last_change(path: Path, status: os.stat_result) -> int:
    inside = disk.walk(path, lambda _: True) if stat.S_ISDIR(status.st_mode) else ()
    return max([status.st_ctime_ns, *(one.st_ctime_ns for _, one in inside)])
