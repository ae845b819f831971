"""What a command did to tracked files, in words short enough to keep in a journal."""

from collections.abc import Sequence
from typing import NamedTuple

from graphlemon.workspace import trees
from graphlemon.workspace.git import Git
from graphlemon.workspace.trees import Edit

DELETED = "The file was deleted.\n"
_MOST_DIFFS = 50
_LONGEST_DIFF = 8000


class Rewrite(NamedTuple):
    old: str
    new: str
    """Each is a mode and a blob's id."""
    diff: str


async def described(git: Git, edits: Sequence[Edit]) -> dict[str, Rewrite]:
    return {
        edit.path: Rewrite(
            " ".join(edit.old), " ".join(edit.new), await _diff(git, edit, number < _MOST_DIFFS)
        )
        for number, edit in enumerate(edits)
    }


async def _diff(git: Git, edit: Edit, in_full: bool) -> str:
    """Hunks without context. What they leave out, a blob's id stands for."""
    old, new = edit.old, edit.new
    if new.mode == trees.ABSENT:
        return DELETED
    mode = "" if old.mode == new.mode else f"old mode {old.mode}\nnew mode {new.mode}\n"
    if old.object_id == new.object_id:
        return mode
    hunks = ""
    if in_full:
        options = ("-c", "core.bigFileThreshold=8m", "diff", "--unified=0")
        patch = await git.output(*options, old.object_id, new.object_id)
        hunks = "".join(patch.decode(errors="replace").partition("\n@@")[1:]).lstrip("\n")
    if 0 < len(hunks) <= _LONGEST_DIFF:
        return mode + hunks
    start = hunks[: hunks.rfind("\n", 0, _LONGEST_DIFF) + 1]
    return f"{mode}{start}The new content is the blob {new.object_id}.\n"
