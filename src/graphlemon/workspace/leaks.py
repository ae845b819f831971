"""Finding known secrets in the files and paths that commits add."""

import os
import re
from collections.abc import Sequence

from graphlemon.hiding import Secrets
from graphlemon.workspace import lfs, trees
from graphlemon.workspace.git import Git, terminated
from graphlemon.workspace.trees import Edit, Entry

_SEARCH = ("grep", "--text", "--fixed-strings", "-f", "-")
# Hiding these in a log costs nothing, but honest code has them too.
_PUBLIC = re.compile(r"-----(BEGIN|END) [A-Z ]+-----|https?://(localhost|127\.0\.0\.1)(:\d+)?/?")


async def leaks(git: Git, secrets: Secrets, base: str, edits: Sequence[Edit]) -> list[str]:
    """A sentence for each edit that has a secret which `base` lacks. None shows the secret."""
    written = [one for one in edits if one.new.mode not in (trees.ABSENT, trees.GITLINK)]
    values = [one for one in secrets.values if "\0" not in one and not _PUBLIC.fullmatch(one)]
    if not (values and written):
        return []
    # One tree of them all, by number, since a history may have several files at one path.
    large, numbered = lfs.contents(git), []
    for number, edit in enumerate(written):
        blob = Entry("100644", large.get(edit.new.object_id, edit.new.object_id))
        numbered.append(Edit(str(number), blob, blob))
    tree = await trees.edited_tree(git, "--empty", numbered)

    async def holders(values: Sequence[str]) -> set[str]:
        found = await git.records(*_SEARCH, "-lz", tree, stdin=terminated(values, "\n"), ok=(0, 1))
        paths = {written[int(record.rpartition(":")[2])].path for record in found}
        return paths | {one.path for one in written if any(text in one.path for text in values)}

    if not await holders(values):
        return []
    paths: set[str] = set()
    for value in values:
        if (found := await holders([value])) and not await _holds(git, base, value):
            paths |= found
    return [
        f"{secrets.hide(path)} holds a secret, from a file such as .env or from a variable. "
        "Take it out, or delete the file."
        for path in sorted(paths)
    ]


async def _holds(git: Git, commit: str, value: str) -> bool:
    if any(value in path for path in await trees.entries(git, commit)):
        return True
    return (await git.attempt(*_SEARCH, "-q", commit, "--", stdin=os.fsencode(value))).code == 0
