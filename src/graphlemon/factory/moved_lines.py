"""Where a line of one tree is in another, so that a review's places outlive a merge."""

import re
from collections.abc import Sequence

from graphlemon.factory.artifacts import PlannedCommit
from graphlemon.workspace import Store, trees
from graphlemon.workspace.hunks import Hunk, hunks_in

_RANGE = r"L?(\d{1,9})(?: *[-\u2013] *L?(\d{1,9}))?"
_WITH_LINES = re.compile(rf"(.+?): *({_RANGE}(?: *, *{_RANGE})*) *", re.DOTALL)


async def replacements(store: Store, old_blob: str, new_blob: str) -> list[Hunk]:
    """A binary file has none."""
    return hunks_in(await store.git.output("diff", "--unified=0", old_blob, new_blob))


async def renames(store: Store, old_commit: str, new_commit: str) -> dict[str, str]:
    """The new path of each file that has moved."""
    options = ("-r", "-z", "-M", "--diff-filter=R", "--name-status")
    found = await store.git.records("diff-tree", *options, old_commit, new_commit, "--")
    return dict(zip(found[1::3], found[2::3], strict=True))


def named_lines(change: str) -> tuple[str, list[tuple[int, int]]]:
    """Reads `a.py` or `a.py:12-30,41` as a path, and the first and last line of each range."""
    found = _WITH_LINES.fullmatch(change)
    ends = [(int(a), int(b or a)) for a, b in re.findall(_RANGE, found[2])] if found else []
    path = (found[1] if found else change).removeprefix("./")
    return path, [(min(pair), max(pair)) for pair in ends]


async def moved_line(store: Store, old_commit: str, new_commit: str, path: str, line: int) -> int:
    """Gives the nearest line if that one is gone. A file that was renamed is followed."""
    new_path = (await renames(store, old_commit, new_commit)).get(path, path)
    return _moved(line, await _between(store, old_commit, path, new_commit, new_path))


async def moved_commits(
    store: Store, old_commit: str, new_commit: str, commits: Sequence[PlannedCommit]
) -> list[PlannedCommit]:
    """The same plan, with the paths and lines of `new_commit`."""
    if len(commits) < 2:
        return list(commits)
    renamed = await renames(store, old_commit, new_commit)

    async def moved(change: str) -> str:
        path, ranges = named_lines(change)
        new_path = renamed.get(path, path)
        if not ranges:
            return new_path
        hunks = await _between(store, old_commit, path, new_commit, new_path)
        return f"{new_path}:" + ",".join(
            f"{_moved(a, hunks)}-{_moved(b, hunks)}" for a, b in ranges
        )

    return [
        one.model_copy(update={"changes": [await moved(change) for change in one.changes]})
        for one in commits
    ]


async def _between(
    store: Store, old_commit: str, old_path: str, new_commit: str, new_path: str
) -> list[Hunk]:
    old = (await trees.entries(store.git, old_commit)).get(old_path)
    new = (await trees.entries(store.git, new_commit)).get(new_path)
    if old is None or new is None or old == new or trees.GITLINK in (old.mode, new.mode):
        return []
    return await replacements(store, old.object_id, new.object_id)


def _moved(line: int, hunks: Sequence[Hunk]) -> int:
    shift = 0
    for old, new in hunks:
        if line in old:
            return max(1, min(new.start + line - old.start, new.stop - 1))
        if old.stop <= line:
            shift = new.stop - old.stop
    return line + shift
