"""Trees and commits, made without a checkout."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from graphlemon.errors import Fault
from graphlemon.workspace.disk import as_fault
from graphlemon.workspace.git import Git, Identity, terminated

GITLINK = "160000"
ABSENT = "000000"
REGULAR = ("100644", "100755")

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_RAW = ("-z", "--no-renames", "--ignore-submodules=none", "--")
_MOST_LISTINGS = 8
_last_listings: dict[str, tuple[str, dict[str, "Entry"]]] = {}


class Entry(NamedTuple):
    mode: str
    object_id: str


@dataclass(frozen=True)
class Change:
    status: Literal["A", "M", "D"]
    path: str


@dataclass(frozen=True)
class Edit:
    path: str
    old: Entry
    new: Entry

    @property
    def change(self) -> Change:
        if self.old.mode == ABSENT:
            return Change("A", self.path)
        return Change("D" if self.new.mode == ABSENT else "M", self.path)


async def entries(git: Git, commit: str, *paths: str) -> dict[str, Entry]:
    if paths or not _OBJECT_ID.fullmatch(commit):
        return await _listed(git, commit, *paths)
    # A store's next commit is much like its last, and a large listing is slow to read again.
    store = git.env.get("GIT_DIR", str(git.cwd))
    last, files = _last_listings.get(store, ("", {}))
    if last != commit:
        derived = None
        with suppress(Fault):  # `gc` may have taken the last.
            derived = _edited(files, await edits(git, last, commit)) if last else None
        files = await _listed(git, commit) if derived is None else derived
        if len(_last_listings) >= _MOST_LISTINGS and store not in _last_listings:
            _last_listings.clear()
        _last_listings[store] = commit, files
    return dict(files)


def _edited(files: dict[str, Entry], made: list[Edit]) -> dict[str, Entry]:
    files = files | {edit.path: edit.new for edit in made}
    for edit in made:
        if edit.new.mode == ABSENT:
            del files[edit.path]
    is_in_order = all(edit.old.mode != ABSENT for edit in made)
    return files if is_in_order else {path: files[path] for path in sorted(files)}


async def _listed(git: Git, commit: str, *paths: str) -> dict[str, Entry]:
    found = {}
    for record in await git.records("ls-tree", "-r", "-z", commit, "--", *paths):
        facts, _, path = record.partition("\t")
        mode, _, object_id = facts.split()
        found[path] = Entry(mode, object_id)
    return found


def gitlinks(files: Mapping[str, Entry]) -> dict[str, str]:
    return {path: entry.object_id for path, entry in files.items() if entry.mode == GITLINK}


async def edits(git: Git, old: str, new: str | None) -> list[Edit]:
    """What turns `old` into `new`, or with None into the index."""
    compare = ("diff-tree", "-r", old, new) if new else ("diff-index", "--cached", old)
    return _parsed(await git.records(*compare, *_RAW))


async def edits_in(git: Git, commits: Iterable[str]) -> list[Edit]:
    """What each commit changes in each of its parents."""
    each = ("diff-tree", "--stdin", "-r", "-m", "--root", "--no-commit-id")
    return _parsed(await git.records(*each, *_RAW, stdin=terminated(commits, "\n")))


def _parsed(records: list[str]) -> list[Edit]:
    found = []
    for facts, path in zip(records[::2], records[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = facts.removeprefix(":").split()
        found.append(Edit(path, Entry(old_mode, old_id), Entry(new_mode, new_id)))
    return found


@contextmanager
def temporary_index(store: Path) -> Iterator[Path]:
    with as_fault(), tempfile.TemporaryDirectory(dir=store, prefix="draft-") as folder:
        yield Path(folder, "index")


async def edited_tree(git: Git, base: str, wanted: Iterable[Edit]) -> str:
    lines = terminated(f"{edit.new.mode} {edit.new.object_id}\t{edit.path}" for edit in wanted)
    with temporary_index(git.folder) as index:
        git = git.using(GIT_INDEX_FILE=index)
        await git.output("read-tree", base)
        await git.output("update-index", "-z", "--index-info", stdin=lines)
        return await git.text("write-tree")


async def latest_date(git: Git, *commits: str) -> int:
    """A date for a commit made from these: the same on a redo, and never before its parents'."""
    dates = await git.text(
        "log", "--no-walk", "--format=%ct", "--stdin", stdin=terminated(commits, "\n")
    )
    return max(map(int, dates.split()))


async def commit_tree(
    git: Git, tree: str, parents: Sequence[str], message: str, author: Identity, date: int
) -> str:
    # Git refuses a NUL, and an agent may have written the message.
    body = (message.replace("\0", "").strip() + "\n").encode(errors="replace")
    options = [word for parent in parents for word in ("-p", parent)]
    return await git.committing(author, author, date).text(
        "commit-tree", *options, tree, stdin=body
    )


async def stage(git: Git, *, present: Iterable[str], gone: Iterable[str]) -> None:
    """Put files in the index by name. Unlike `git add`, this looks into nested repositories."""
    for how, paths in ((["--force-remove"], gone), (["--add", "--replace"], present)):
        if names := terminated(sorted(paths)):
            await git.output("update-index", *how, "-z", "--stdin", stdin=names)
