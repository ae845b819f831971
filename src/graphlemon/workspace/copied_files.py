"""Copying the user's untracked files, such as `.env`, into a worktree."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from graphlemon.errors import BadInput
from graphlemon.workspace import disk, layout


def sources(source_root: Path, names: Sequence[str]) -> dict[str, Path]:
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


def copy_in(worktree: Path, source: Path, name: str) -> None:
    for folder in reversed(list(disk.parents(name))):
        if (worktree / folder).is_symlink():
            raise BadInput(f"Cannot copy {name!r}: {folder} is a link. Name the real path.")
        disk.make_folder(worktree / folder)
    disk.remove(worktree / name)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, worktree / name)
    if disk.is_folder(worktree / ".git/info"):
        with (worktree / ".git/info/exclude").open("ab") as exclude:
            exclude.write(os.fsencode(layout.literal_pattern(name) + "\n"))
