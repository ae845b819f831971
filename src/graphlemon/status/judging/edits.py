"""A person's own changes: how what was merged differs from what git would have made of ours."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from graphlemon.status.judging.arrivals import Arrival, Case
from graphlemon.status.judging.records import Alteration
from graphlemon.workspace.line_changes import Change, FileChange, marks_of
from graphlemon.workspace.target_history import TargetHistory
from graphlemon.workspace.trial_store import Commit, Trial, TrialStore, without_merges

_LONGEST_DIFF = 20_000
_MOST_FILES_IN_A_DIFF = 100


@dataclass(frozen=True)
class Sharer:
    """Another work that reached the target in the same commit."""

    commit: str
    paths: Collection[str]


@dataclass(frozen=True)
class _Step:
    commit: Commit
    old: str | None
    """What the commit would hold without the person, or None if git cannot tell."""
    paths: set[str]


async def edit_in(case: Case, arrival: Arrival, sharers: Sequence[Sharer]) -> Alteration | None:
    history, total = case.history, case.search.total
    theirs = {path for one in sharers for path in one.paths} - case.search.paths
    heads = [case.facts.ours, *(one.commit for one in sharers)]
    steps = [await _compared(history, total, arrival.versions, heads)]
    # A revision goes on from the branch as it is, so it holds any earlier amend.
    if (revised := case.work.runs[:-1]) and not case.work.merged_itself:
        under = without_merges(case.branch_at(case.facts.ours, arrival.landed))
        for run in revised:
            copies = [one for one in under if run.id in one.runs]
            own = Change.sum(one.change for one in case.pieces if one.run == run.id)
            steps.append(await _compared(history, own, copies, [run.commit or ""]))
    commits = without_merges(arrival.added)
    lasting = (await history.changes.of(commits)).files.keys()
    steps += [_Step(one, f"{one.id}^", set(one.paths & lasting)) for one in commits]
    merges = (one for one in arrival.added if one.is_merge)
    steps += [await _beside_git(history, total, one, one.parents) for one in merges]
    if merge := arrival.merge:
        brought = await history.changes.of(without_merges(arrival.landed))
        if suspects := brought.differences(await history.changes.of([merge])):
            is_ours = arrival.landed[-1].id in merge.parents
            step = await _beside_git(history, total, merge, merge.parents)
            paths = step.paths if is_ours else step.paths & suspects & case.search.paths
            steps.append(_Step(merge, step.old, paths))
    found = [_Step(x.commit, x.old, x.paths - theirs) for x in steps if x and x.paths - theirs]
    if not found:
        return None
    on_the_branch = without_merges(case.branch_at(case.tip))
    others = [x for x in (*(y.commit for y in found), *on_the_branch) if not x.runs]
    diffs = [await diff_of(history.store, x.old, x.commit.id, x.paths) for x in found]
    return Alteration(
        commit=found[-1].commit.id,
        author=found[-1].commit.author,
        paths=tuple(sorted({path for one in found for path in one.paths})),
        diff="".join(dict.fromkeys(diffs))[:_LONGEST_DIFF],
        messages={one.message.strip(): one.author for one in others},
        authors=tuple(sorted({x.author for x in (*(y.commit for y in found), *others)})),
    )


async def diff_of(store: TrialStore, old: str | None, new: str, paths: Collection[str]) -> str:
    if old is None:
        return ""
    some = sorted(paths)[:_MOST_FILES_IN_A_DIFF]
    done = await store.git.attempt("diff-tree", "-r", "-p", old, new, "--", *some)
    return done.stdout[:_LONGEST_DIFF].decode(errors="replace")


async def _compared(
    history: TargetHistory, ours: Change, versions: Sequence[Commit], heads: Sequence[str]
) -> _Step | None:
    """Counts of lines clear most copies, and a trial merge decides about the rest."""
    if not (versions and ours.files):
        return None
    there, last = await history.changes.of(versions), versions[-1]
    if not (there.files and (suspects := ours.differences(there))):
        return None
    present = await history.store.present(heads)
    if heads[0] in present and versions[0].parents:
        parents = [versions[0].parents[0], *(one for one in heads if one in present)]
        if (step := await _beside_git(history, ours, last, parents)).old:
            return _Step(last, step.old, step.paths & suspects)
    return _Step(last, None, {path for path in suspects if not _adds_alike(ours, there, path)})


def _adds_alike(ours: Change, there: Change, path: str) -> bool:
    """Whether a conflict can explain the difference, for when git cannot try the merge."""
    one, two = ours.within([path]), there.within([path])
    is_contested = one.files and two.files and one.files[path].old != two.files[path].old
    return bool(is_contested) and one.essence == two.essence


async def _beside_git(
    history: TargetHistory, ours: Change, commit: Commit, parents: Sequence[str]
) -> _Step:
    """How a commit differs from git's own merge of `parents`."""
    store = history.store
    trial = await _merged(store, parents)
    if trial.tree is None:
        return _Step(commit, None, set())
    is_same = trial.tree == commit.tree
    beside = {} if is_same else (await history.changes.between(trial.tree, commit.id)).files
    paths = beside.keys() - trial.conflicts
    for path in trial.conflicts:
        if not await _is_plain(store, commit, path, ours.files.get(path), beside.get(path)):
            paths.add(path)
    return _Step(commit, trial.tree, paths)


async def _merged(store: TrialStore, parents: Sequence[str]) -> Trial:
    top, *others = parents
    tree, conflicts = None, frozenset[str]()
    for number, other in enumerate(others, 1):
        trial = await store.merge(top, other)
        if (tree := trial.tree) is None:
            break
        conflicts |= trial.conflicts
        if number < len(others):
            top = await store.commit(tree, top, other, int(time.time()))
    return Trial(tree, conflicts)


async def _is_plain(
    store: TrialStore, commit: Commit, path: str, ours: FileChange | None, by: FileChange | None
) -> bool:
    """Whether a conflict's resolution keeps each line that we added, and has none of its own."""
    if ours is None or (by and by.new == ours.new):  # The conflict is not with our work.
        return True
    if by and any(count > 0 for count in by.lines.values()):
        return False
    content = (await store.git.attempt("cat-file", "blob", f"{commit.id}:{path}")).stdout
    kept = set(marks_of(content.split(b"\n")))
    added = {mark for mark, count in ours.lines.items() if count > 0}
    return added <= kept if added else not (ours.lines.keys() <= kept)
