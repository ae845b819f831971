"""The folders of a repository that are projects of their own, such as a backend and a frontend."""

import posixpath
import re
from collections.abc import Iterable

from graphlemon.project.stacks import Stack, Tree
from graphlemon.project.steps import is_below
from graphlemon.project.testing.detection import all_stacks

_DEEPEST = 3
_MOST = 12
_NO_PART = re.compile(
    r"(^|/)(\.[^/]*|_*(tests?|fixtures?|mocks?)_*|[^/]*(example|sample|template|bench|demo)[^/]*"
    r"|test[-_]?data|e2e|fuzz\w*|docs?|vendor\w*|third[-_]?party|extern\w*|deps|node_modules"
    r"|[^/]*\{\{[^/]*)(/|$)",
    re.IGNORECASE,
)
# With one of these, a project inside another of its kind is no member of that one's workspace.
_STANDS_APART = re.compile(r"go\.mod|.*\.lock|package-lock\.json|pnpm-lock\.yaml")


def parts_of(tree: Tree) -> dict[str, Tree]:
    """Each part's files by its folder, the root first. No part holds another's."""
    marked: dict[str, set[Stack]] = {}
    apart = set[str]()
    for path in sorted(tree.files, key=lambda path: (path.count("/"), path)):
        folder, name = posixpath.split(path)
        if path.count("/") > _DEEPEST:
            break
        if stacks := {one for one in all_stacks() if re.fullmatch(one.markers or "(?!)", name)}:
            marked.setdefault(folder, set()).update(stacks)
        if _STANDS_APART.fullmatch(name):
            apart.add(folder)
    folders = [""]
    for folder, stacks in marked.items():
        above = {x for outer in marked if is_below(folder, outer) for x in marked[outer]}
        if folder and not _NO_PART.search(folder) and (folder in apart or stacks - above):
            folders.append(folder)
    folders = folders[: _MOST + 1]
    return {folder: _without(tree, folder, folders) for folder in folders}


def part_of(folder: str, parts: Iterable[str]) -> str:
    """The innermost part that holds a folder."""
    return max((one for one in parts if one == folder or is_below(folder, one)), key=len)


def _without(tree: Tree, folder: str, folders: list[str]) -> Tree:
    inner = tuple(f"{one}/" for one in folders if is_below(one, folder))
    kept = frozenset(path for path in tree.files if not path.startswith(inner))
    return Tree(kept, tree.read).within(folder)
