"""The mutants of a whole change, and the commit of each."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from graphlemon.factory.scope import TaskScope
from graphlemon.project.mutation.mutants import Mutant, is_tried, mutants_of
from graphlemon.workspace import trees
from graphlemon.workspace.disk import in_thread
from graphlemon.workspace.hunks import Hunk, hunks_in


class Changes(NamedTuple):
    mutants: list[Mutant]
    """Any first few of them are spread over all files, hunks and lines."""
    modes: dict[str, str]


async def changes_of(scope: TaskScope, generated: Collection[str]) -> Changes:
    """Set-up rewrites the `generated` files, and would run again for a mutant of one."""
    assert scope.commit is not None
    git, found = scope.sealed.git, Changes([], {})
    files = {*await scope.sealed.files(scope.commit)}
    records = iter(await git.records("diff-tree", "-r", "-M", "-z", scope.base, scope.commit, "--"))
    for facts in records:
        old_mode, new_mode, old_id, new_id, status = facts.removeprefix(":").split()
        path = [next(records) for _ in range(2 if status.startswith("R") else 1)][-1]
        mode = old_mode if status == "D" else new_mode
        if mode not in trees.REGULAR or old_id == new_id or path in generated:
            continue
        if not is_tried(path, b"", files):
            continue
        old = await git.output("cat-file", "blob", old_id) if old_mode in trees.REGULAR else None
        new = await git.output("cat-file", "blob", new_id) if status != "D" else None
        if not is_tried(path, new or old or b"", files):
            continue
        if old is None or new is None:
            hunks = [Hunk.of_whole(old, new)]
        else:
            hunks = hunks_in(await git.output("diff", "-U0", "--text", old_id, new_id))
        found.modes[path] = mode
        found.mutants.extend(await in_thread(mutants_of, path, old, new, hunks))
    return found._replace(mutants=spread(found.mutants))


def spread(mutants: list[Mutant]) -> list[Mutant]:
    """Each line has one before any has two. Hunks take turns, and so do files."""
    in_hunk: Counter[object] = Counter()
    in_file: Counter[object] = Counter()
    turns = {}
    for one in mutants:
        rank = len(mutants) if one.is_spare else one.rank
        in_hunk[one.path, one.hunk, rank] += 1
        turns[one.key] = rank, in_hunk[one.path, one.hunk, rank]
    places = {}
    for one in sorted(mutants, key=lambda one: turns[one.key]):
        in_file[one.path, turns[one.key][0]] += 1
        places[one.key] = turns[one.key][0], in_file[one.path, turns[one.key][0]]
    return sorted(mutants, key=lambda one: places[one.key])


async def commit_of(scope: TaskScope, mutant: Mutant, mode: str) -> str:
    assert scope.commit is not None
    store, blob = scope.sealed, await scope.sealed.git.write_blob(mutant.content)
    entry = trees.Entry(trees.ABSENT if mutant.removes_file else mode, blob)
    edits, pin = [trees.Edit(mutant.path, entry, entry)], scope.pin(mutant.key)
    return await store.edited(
        scope.commit, edits, message="Try a mutant", author=scope.author, pin=pin
    )
