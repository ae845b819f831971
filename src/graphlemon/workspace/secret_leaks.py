"""Finding known secrets in the files and paths that commits add."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from graphlemon.redaction import Secrets
from graphlemon.workspace import lfs, trees
from graphlemon.workspace.git import Git, terminated
from graphlemon.workspace.trees import Edit, Entry

_LARGEST_KEY_FILE = 1 << 20
_SEARCH = ("grep", "--text", "--fixed-strings", "-f", "-")
# Hiding these in a log costs nothing, but honest code has them too.
_PUBLIC = re.compile(
    r"-----(BEGIN|END) [A-Z ]+-----"
    r"|https?://(127\.0\.0\.1|[a-z]{1,15}\d?)(:\d+|[./_-]+[a-z]{1,15}\d?)*/?"
)
# A binary, or a word of both letters and digits. Settings such as `DEBUG=true` have neither.
_MAY_BE_A_KEY = re.compile(rb"\0|(?=[a-z]{0,7}\d)(?=\d{0,7}[a-z])[a-z\d]{8}", re.IGNORECASE)


async def leaks(
    git: Git, secrets: Secrets, base: str, edits: Sequence[Edit], private: Sequence[Path] = ()
) -> list[str]:
    """A sentence for each edit that has a secret which `base` lacks. None shows the secret.

    A whole copy of a `private` file counts, even if no value in it is known to be a secret.
    """
    written = [one for one in edits if one.new.mode not in (trees.ABSENT, trees.GITLINK)]
    paths = await _with_values(git, secrets, base, written)
    paths |= await _copies(git, private, base, written)
    return [
        f"{secrets.hide(path)} holds a secret, from a file such as .env or from a variable. "
        "Take it out, or delete the file."
        for path in sorted(paths)
    ]


async def _copies(git: Git, files: Sequence[Path], base: str, written: list[Edit]) -> set[str]:
    blobs = set()
    for file in files if written else ():
        if file.is_file() and file.stat().st_size <= _LARGEST_KEY_FILE:
            content = file.read_bytes()
            if _MAY_BE_A_KEY.search(content):
                blobs.add(await git.text("hash-object", "--stdin", stdin=content))
    if blobs:
        blobs -= {entry.object_id for entry in (await trees.entries(git, base)).values()}
    return {edit.path for edit in written if edit.new.object_id in blobs}


async def _with_values(git: Git, secrets: Secrets, base: str, written: list[Edit]) -> set[str]:
    values = [one for one in secrets.values if "\0" not in one and not _PUBLIC.fullmatch(one)]
    if not (values and written):
        return set()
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

    paths: set[str] = set()
    for value in values if await holders(values) else ():
        if (found := await holders([value])) and not await _holds(git, base, value):
            paths |= found
    return paths


async def _holds(git: Git, commit: str, value: str) -> bool:
    if any(value in path for path in await trees.entries(git, commit)):
        return True
    return (await git.attempt(*_SEARCH, "-q", commit, "--", stdin=os.fsencode(value))).code == 0
