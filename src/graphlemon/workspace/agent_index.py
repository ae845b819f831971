"""What a job told its own git and no file shows: `add -f`, `rm --cached`, `--chmod`.

Its `.git` is not trusted. Our git reads a copy of the index, and never the config or the hooks.
"""

import filecmp
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from graphlemon.workspace import disk, trees
from graphlemon.workspace.files_of_commit import ExpandedCommit
from graphlemon.workspace.git import Git
from graphlemon.workspace.trees import Entry

_LARGEST_FILE = 1 << 29


@dataclass(frozen=True)
class Staged:
    entries: dict[str, Entry] = field(default_factory=dict)
    """The entries that are new, or differ from the commit's."""
    removed: set[str] = field(default_factory=set)


async def staged(git: Git, given: ExpandedCommit, own_index: Path) -> Staged:
    """Gives nothing if the index is unreadable or `.git` is no longer the one that we made."""
    folder = git.cwd / ".git"
    index = _plain_file(folder, "index")
    if not (index and _plain_file(folder, "objects/info/alternates")):
        return Staged()
    if await disk.in_thread(filecmp.cmp, index, own_index, False):
        return Staged()
    with trees.temporary_index(own_index.parent) as copy:
        await disk.in_thread(shutil.copyfile, index, copy)
        reading = git.using(GIT_INDEX_FILE=copy)
        records = await reading.records("ls-files", "--stage", "-z", ok=(0, 128))
    if not records:
        return Staged()
    found = {}
    for facts, _, path in (record.partition("\t") for record in records):
        found[path] = Entry(*facts.split()[:2])
    # After `git reset OLDER` the index differs from our commit, though nothing was staged.
    head = await _head_entries(git, folder) or given.files
    entries = {
        path: entry
        for path, entry in found.items()
        if entry not in (given.files.get(path), head.get(path), given.pointers.get(path))
    }
    removed = {
        path
        for path in (given.files.keys() & head.keys()) - found.keys()
        if given.submodules.keys().isdisjoint(disk.parents(path))
    }
    return Staged(entries, removed)


async def _head_entries(git: Git, folder: Path) -> dict[str, Entry] | None:
    """Gives None for a commit of the job's own, which the store does not have."""
    head = _text(folder, "HEAD")
    if branch := re.fullmatch(r"ref: (refs/heads/[^\0]{1,200})", head):
        head = _text(folder, branch[1])
    if not re.fullmatch(r"[0-9a-f]{40,64}", head):
        return None
    known = await git.attempt("cat-file", "-e", head + "^{commit}")
    return await trees.entries(git, head, ".") if known.code == 0 else None


def _text(folder: Path, name: str) -> str:
    file = _plain_file(folder, name)
    return file.read_bytes().decode(errors="replace").strip() if file else ""


def _plain_file(folder: Path, name: str) -> Path | None:
    """The file, unless it is reached through a link."""
    file = folder.parent.resolve() / folder.name / name
    try:
        is_plain = file.is_file() and file.resolve() == file
        return file if is_plain and file.stat().st_size < _LARGEST_FILE else None
    except OSError:
        return None
