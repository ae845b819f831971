"""A repository's delivered branches: which are merged, and in what order to merge the rest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from graphlemon.factory.concerns import Readiness
from graphlemon.factory.merging.records import SetAside, set_aside_at
from graphlemon.journal import Journal, RunRecord
from graphlemon.status.delivered_work import Deliveries, Work, is_ours
from graphlemon.status.deliveries import Judge, judge_of
from graphlemon.status.judging.records import Judgement
from graphlemon.workspace.conflict_forecast import Candidate, Clash, clashes
from graphlemon.workspace.divergence import Divergence, Footprint


@dataclass(frozen=True)
class Conflict:
    id: str | None
    """The other branch's, or None for the target."""
    branch: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class Branch:
    """A task with its revisions, or a graph run that delivered."""

    id: str
    """That of its first run."""
    runs: tuple[RunRecord, ...]
    """All that delivered on it, the oldest first."""
    name: str
    tip: str | None
    """As it is now, with a person's own commits. None if the branch is gone."""
    into: str | None
    """The user's branch that it is meant for. For a run that named none, the one checked out."""
    merged: bool
    readiness: Readiness | None
    pull_request: str | None = None
    contains: tuple[str, ...] = ()
    """The waiting branches of which it has commits."""
    unread: tuple[str, ...] = ()
    """The unmerged branches, deleted ones too, of which it has commits that are not ready."""
    conflicts: tuple[Conflict, ...] = ()
    set_aside: SetAside | None = None
    """Why a merge did not take it, as long as its tip is the same."""
    is_partial: bool = False
    """Whether a person has merged it without some of its commits."""

    @property
    def latest(self) -> RunRecord:
        return self.runs[-1]

    @property
    def ends(self) -> set[str]:
        """Its tip, and those that its runs delivered."""
        return set(filter(None, (self.tip, *(run.commit for run in self.runs))))

    @property
    def gone(self) -> bool:
        return self.tip is None

    @property
    def waits(self) -> bool:
        return not (self.merged or self.gone)

    @property
    def is_ready(self) -> bool:
        """Whether it waits, and may be merged unread."""
        return self.waits and self.readiness == "ready" and not self.unread


async def branches_of(journal: Journal, repo: str, *, since: float = 0) -> list[Branch]:
    """Those that wait come first, in the order to merge them. Raises `Fault` if git cannot look.

    Args:
        repo: As a run's record has it: a repository's root, or a fleet's exchange.
        since: Leaves out what no longer waits and was delivered before this moment.
    """
    if not (deliveries := Deliveries.of(journal, repo)).rows:
        return []
    async with judge_of(deliveries) as judge:
        judged = await judge.judge(list(deliveries.works_on(deliveries.by_branch)))
        return await branches_among(judge, since, judged)


async def branches_among(
    judge: Judge, since: float, judged: Mapping[str, Judgement]
) -> list[Branch]:
    """`judged` has every work of the repository."""
    deliveries, names = judge.deliveries, judge.deliveries.by_branch
    tips = await judge.repository.tips([name for name in names if is_ours(name)])
    recent = {row.branch for row in deliveries.rows if (row.ended_at or 0) >= since}
    works = list(deliveries.works_on(x for x in names if x in tips or x in recent))
    own = _in_plan_order([work for work in works if not work.merged_itself])
    groups: dict[str | None, list[Work]] = {}
    for work in own:
        groups.setdefault(judged[work.id].into, []).append(work)
    found: list[Branch] = []
    for into, group in groups.items():
        branches = [_branch(x, tips.get(x.branch), judged[x.id]) for x in group]
        waiting = [one for one in branches if one.waits]
        targets = await judge.targets_of(into, group) if waiting else []
        divergence = await Divergence.read(judge.store, targets, [x.tip or "" for x in waiting])
        if deleted := _deleted_under(deliveries, divergence, works):
            branches += [_branch(work, None, judged[work.id]) for work in deleted]
        found += await _ordered(divergence, branches, into, _makers(divergence, own + deleted))
    marked = _with_all_under(_with_set_aside(deliveries.journal, found))
    found = sorted(marked, key=lambda one: not one.waits)
    found += [_branch(work, None, judged[work.id]) for work in works if work.merged_itself]
    return [one for one in found if one.waits or (one.latest.ended_at or 0) >= since]


def _branch(work: Work, tip: str | None, judged: Judgement) -> Branch:
    runs, into, merged = tuple(work.runs), judged.into, judged.merged
    found = Branch(work.id, runs, work.branch, tip, into, merged, work.readiness, work.pull_request)
    return replace(found, is_partial=bool(judged.landing and judged.landing.is_partial))


def _with_set_aside(journal: Journal, branches: list[Branch]) -> Iterable[Branch]:
    """A branch that was set aside is not ready, and neither is one that contains it."""
    aside = {x.id: set_aside_at(journal.memos, x.id, x.tip) for x in branches if x.waits}
    for one in branches:
        unread = sorted({*one.unread, *(id for id in one.contains if aside.get(id))})
        readiness = "needs_review" if aside.get(one.id) else one.readiness
        yield replace(one, set_aside=aside.get(one.id), readiness=readiness, unread=tuple(unread))


def _with_all_under(branches: Iterable[Branch]) -> Iterable[Branch]:
    """A contained branch is merged as it is now, so what it has gained since counts too."""
    by_id = {one.id: one for one in branches}
    for one in by_id.values():
        inner, unseen = {one.id}, [one]
        for each in unseen:
            unseen += [by_id[id] for id in each.contains if id not in inner]
            inner.update(each.contains)
        unread = {id for each in unseen for id in each.unread} - {one.id}
        contains = tuple(id for id in by_id if id in inner and id != one.id)
        yield replace(one, contains=contains, unread=tuple(sorted(unread)))


def _deleted_under(deliveries: Deliveries, divergence: Divergence, known: list[Work]) -> list[Work]:
    """Older works whose branches are gone, and whose commits are still in other branches."""
    named = {run for commit in divergence.lacking.values() for run in commit.runs}
    named -= {run.id for work in known for run in work.runs}
    branches = {row.branch for row in deliveries.rows if row.id in named and is_ours(row.branch)}
    return list(deliveries.works_on(branches))


def _in_plan_order(works: list[Work]) -> list[Work]:
    """A backlog's tasks are made as their parents finish, and are numbered as they were planned."""
    began: dict[str, float] = {}
    keys = {}
    for work in sorted(works, key=lambda one: one.first.created_at):
        place, number = work.spec["task"]["in_backlog"], work.id.rpartition("-")[2]
        start = began.setdefault(place["backlog"] if place else work.id, work.first.created_at)
        keys[work.id] = start, int(number) if place and number.isdecimal() else 0
    return sorted(works, key=lambda work: keys[work.id])


async def _ordered(
    divergence: Divergence, judged: list[Branch], into: str | None, makers: Mapping[str, Work]
) -> list[Branch]:
    branches = {one.id: one for one in judged}
    waiting = {id: one for id, one in branches.items() if one.waits}
    candidates = {}
    for id, one in waiting.items():
        commits = divergence.commits_of(one.tip or "")
        borrowed = {
            commit: maker
            for commit in commits
            if (maker := makers.get(commit)) and maker.id != id
            if not (maker.id in branches and branches[maker.id].merged)
        }
        inside = {maker.id: maker for maker in borrowed.values()}
        unread = sorted(x for x, work in inside.items() if work.readiness != "ready")
        waiting[id] = replace(one, unread=tuple(unread))
        contains = frozenset(inside.keys() & waiting.keys())
        under = [commit for commit, maker in borrowed.items() if maker.id in contains]
        under += commits.intersection(waiting[x].tip for x in contains)
        own = (divergence.lacking[x] for x in commits - divergence.commits_of(*under))
        candidates[id] = Candidate(id, one.tip or "", Footprint.of(own), contains)
    turn = _contained_first(candidates)
    ends = {end for one in branches.values() if one.merged for end in one.ends}
    settled = ends & divergence.commits_of(*(one.tip for one in candidates.values()))
    found = await clashes(await divergence.having(settled), [candidates[id] for id in turn])
    turn = _clean_first(turn, candidates, found)
    listed = []
    for id in turn:
        inner = tuple(x for x in turn if x in candidates[id].contains)
        conflicts = tuple(_conflicts_of(id, found, waiting, into))
        listed.append(replace(waiting[id], contains=inner, conflicts=conflicts))
    return listed + [one for one in branches.values() if not one.waits]


def _makers(divergence: Divergence, works: list[Work]) -> dict[str, Work]:
    """The work that each unmerged commit comes from. A rebased commit is known by its trailer."""
    by_run = {run.id: work for work in works for run in work.runs}
    makers = {
        id: by_run[run]
        for id, commit in divergence.lacking.items()
        for run in commit.runs & by_run.keys()
    }
    return {run.commit: work for work in works for run in work.runs if run.commit} | makers


def _contained_first(candidates: Mapping[str, Candidate]) -> list[str]:
    """Otherwise they keep their order. Two that a person merged into each other do too."""
    left, turn = dict(candidates), []
    while left:
        free = (id for id, one in left.items() if left.keys().isdisjoint(one.contains))
        turn.append(left.pop(next(free, None) or next(iter(left))).id)
    return turn


def _clean_first(
    turn: list[str], candidates: Mapping[str, Candidate], found: Sequence[Clash]
) -> list[str]:
    """Of two that conflict, the earlier merges cleanly."""
    held_up = set[str]()
    for id in turn:
        is_blocked = any(x.id == id and x.earlier not in held_up for x in found)
        if is_blocked or held_up & candidates[id].contains:
            held_up.add(id)
    return sorted(turn, key=lambda id: id in held_up)


def _conflicts_of(
    id: str, found: Sequence[Clash], waiting: Mapping[str, Branch], into: str | None
) -> Iterable[Conflict]:
    for clash in found:
        if id in (clash.id, clash.earlier):
            other = clash.earlier if clash.id == id else clash.id
            name = waiting[other].name if other else into or ""
            yield Conflict(other, name, tuple(sorted(clash.paths)))
