"""Which changes a node's `writes` allows."""

from collections.abc import Collection, Sequence

from graphlemon.errors import BadInput
from graphlemon.workspace.disk import parents
from graphlemon.workspace.trees import Edit


def split_by_writes(
    edits: list[Edit], *limits: Sequence[str], submodules: Collection[str] = ()
) -> tuple[list[Edit], list[Edit]]:
    """The edits that every list of gitignore patterns allows, and the others.

    No pattern allows an edit in a submodule, since no commit of ours could deliver it.
    """
    from pathspec import GitIgnoreSpec

    try:
        specs = [
            GitIgnoreSpec.from_lines(map(_one_line, each), backend="simple") for each in limits
        ]
    except ValueError as error:
        raise BadInput(f"writes: {error}. Write each pattern as in .gitignore.") from error
    refused = {
        edit.path for edit in edits for spec in specs if not spec.match_file(_one_line(edit.path))
    }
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


def _one_line(text: str) -> str:
    """Pathspec's wildcards stop at a newline. No path holds a NUL, so that stands in for it."""
    return text.replace("\n", "\0")
