"""Whether a symbolic link would work in another checkout."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from graphlemon.workspace.git import Git


def portable_target(root: Path, name: str) -> str | None:
    """The link's target, made relative if it must be. None if it leaves the repository's files."""
    root = root.resolve()
    link = root / name
    target = os.readlink(link)  # noqa: PTH115  A Path would drop a closing slash.
    spelled = PurePosixPath(os.path.normpath(PurePosixPath(name).parent / target))
    real = PurePosixPath(os.path.relpath(os.path.realpath(link), root))
    if not _is_inside(spelled):
        return os.path.relpath(root / real, link.parent) if _is_inside(real) else None
    # After a link to a folder, `..` leads elsewhere than its spelling says.
    return target if _is_inside(real) or ".." not in target.lstrip("./").split("/") else None


async def stage_as_relative(git: Git, root: Path, names: Iterable[str]) -> None:
    """Puts the links among these files in the index with their portable targets."""
    for name in names:
        if (root / name).is_symlink() and (target := portable_target(root, name)):
            blob = await git.write_blob(os.fsencode(target))
            await git.output("update-index", "--cacheinfo", f"120000,{blob},{name}")


def _is_inside(path: PurePosixPath) -> bool:
    return not path.is_absolute() and {"..", ".git"}.isdisjoint(path.parts)
