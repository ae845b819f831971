"""Which changes a node's `writes` allows."""

from collections.abc import Collection, Sequence

from graphlemon.errors import BadInput
from graphlemon.graph import globs
from graphlemon.workspace.disk import parents
from graphlemon.workspace.trees import Edit


def split_by_writes(
    edits: list[Edit], *limits: Sequence[str], submodules: Collection[str] = ()
) -> tuple[list[Edit], list[Edit]]:
    """The edits that every list of gitignore patterns allows, and the others.

    No pattern allows an edit in a submodule, since no commit of ours could deliver it.
    """
    for glob in (glob for each in limits for glob in each):
        if glob.replace("\\\\", "").endswith("\\"):
            raise BadInput(f"writes: {glob} ends in a backslash. Write it as in .gitignore.")
    refused = {edit.path for edit in edits for each in limits if not globs.matches(edit.path, each)}
    closed = set(submodules)
    refused |= closed | {edit.path for edit in edits if not closed.isdisjoint(parents(edit.path))}
    # A new file cannot take the place of a file or folder that must stay.
    taken = refused | {folder for path in refused for folder in parents(path)}
    refused |= {
        edit.path
        for edit in edits
        if edit.change.status == "A"
        and (edit.path in taken or not refused.isdisjoint(parents(edit.path)))
    }
    return (
        [edit for edit in edits if edit.path not in refused],
        [edit for edit in edits if edit.path in refused],
    )
