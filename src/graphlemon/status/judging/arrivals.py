"""Whether a work has reached its target, by which commits, and who added to it on the way."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from graphlemon.status.delivered_work import Deliveries, Work
from graphlemon.status.judging.pieces import Piece, pieces_of
from graphlemon.status.judging.records import Judgement
from graphlemon.status.judging.search import Found, Search
from graphlemon.workspace.line_changes import Change
from graphlemon.workspace.target_history import Reflog, TargetHistory
from graphlemon.workspace.trial_store import Commit, without_merges


@dataclass(frozen=True)
class Arrival:
    commit: str
    """The first of the target's to have all that was taken."""
    landed: list[Commit]
    """The target's commits that hold the work."""
    versions: list[Commit]
    """Those to compare with what was delivered. The same, unless `graphlemon merge` made those."""
    added: list[Commit] = field(default_factory=list)
    """A person's commits and merges on the branch, as far as it was merged."""
    merge: Commit | None = None
    is_a_guess: bool = False


@dataclass(frozen=True)
class Case:
    """One work before its target. `facts` has no landing yet."""

    deliveries: Deliveries
    history: TargetHistory
    reflog: Reflog
    work: Work
    facts: Judgement
    pieces: Sequence[Piece]

    @cached_property
    def search(self) -> Search:
        after = self.history.place_of(self.work.base)
        return Search(self.history, self.pieces, after, self.facts.is_gone, self._may_hold_it)

    def _is_ours(self, commit: Commit) -> bool:
        return any(run.id in commit.runs for run in self.work.runs)

    def _may_hold_it(self, commit: Commit) -> bool:
        branch = self.work.branch
        return not commit.runs or any(branch in self.deliveries.under(x) for x in commit.runs)

    @property
    def tip(self) -> str | None:
        """What others have pushed to a pull request may never have reached the user's branch."""
        pull = self.facts.pull
        return pull.head if pull and pull.head in self.history.commits else self.facts.tip

    def branch_at(self, tip: str | None, known: Sequence[Commit] = ()) -> list[Commit]:
        """The commits that the branch had at `tip`, from the work's first on.

        Args:
            known: Commits of the target that hold the work, with our trailer or without.
        """
        places, base = self.history.places, self.work.base
        first = min((places[one.id] for one in known), default=len(places))

        def is_on_it(commit: Commit) -> bool:
            is_anothers = commit.runs and not commit.is_merge and not self._is_ours(commit)
            is_later = places.get(commit.id, first) >= first and commit.id != base
            return is_later and (commit in known or not is_anothers)

        line = [*takewhile(is_on_it, self.history.first_parents(tip))][::-1]
        ours = (n for n, one in enumerate(line) if one in known or self._is_ours(one))
        start = next(ours, None)
        return [x for x in line if x.id not in places] if start is None else line[start:]

    async def arrival(self) -> Arrival | None:
        found = await self.search.find()
        if by_us := await self._by_our_merge(found.commits if found else []):
            return by_us
        if (found := found or await self._as_rewritten() or self._by_the_forges_word()) is None:
            return None
        taken = found.commits
        if not (self.facts.is_gone or await self._has_the_last_revision(taken)):
            return None
        if self.work.merged_itself:
            return Arrival(taken[-1].id, taken, taken)
        versions, ours = taken, self.facts.ours
        if ours in self.history.places:  # It may be a merge, which is no piece.
            taken = self.history.in_order([*taken, self.history.commits[ours]])
        line, merge = self._as_merged(taken)
        line = line or await self._with_copies(taken)
        under = self.branch_at(self.facts.ours, taken)
        landed = self.history.in_order([*taken, *(x for x in line if x.id in self.history.places)])
        # A rebase has copied a person's earlier commits, which count only once.
        subjects = {one.subject for one in line}
        added = [*(one for one in under if one.subject not in subjects), *line]
        added, commit = self._persons(added, taken), (merge or landed[-1]).id
        return Arrival(commit, landed, versions, added, merge, found.is_a_guess)

    def _persons(self, commits: Iterable[Commit], ours: Sequence[Commit]) -> list[Commit]:
        if self.work.latest.kind == "graph":  # Its own merges have no trailer.
            ours = [*ours, *self.branch_at(self.facts.ours, ours)]
        return [one for one in commits if not one.runs and one not in ours]

    async def _by_our_merge(self, copies: list[Commit]) -> Arrival | None:
        """What `graphlemon merge` makes of a branch is no person's doing, so its tip is judged."""
        history, memo = self.history, self.deliveries.merges.get(self.work.id)
        if not (memo and memo["commit"] in history.places):
            return None
        tip, ours = memo["tip"], self.facts.ours
        if tip != ours and await history.store.holds(ours, tip):  # It was revised since.
            return None
        if tip != ours and tip not in history.commits and copies:
            return None
        landed = history.in_order([*copies, history.commits[memo["commit"]]])
        line = self.branch_at(tip, copies)
        versions = without_merges(filter(self._is_ours, line)) or without_merges(line)
        return Arrival(memo["commit"], landed, versions, self._persons(line, versions))

    async def _as_rewritten(self) -> Found | None:
        """A person may have changed a commit past knowing, message and all, and merged that."""
        history, search = self.history, self.search
        if self.facts.tip == self.facts.ours:
            return None
        if own := without_merges(self.branch_at(self.facts.tip)):
            return await replace(search, pieces=await pieces_of(history.changes, own, "")).find()
        merges = [x.parents[-1] if x.is_merge else x.id for x in self._logged_merges]
        for tip in (x for x in [*merges, self.facts.tip or ""] if x in history.places):
            commit = history.commits[tip]
            if commit.runs or history.places[tip] <= search.after:
                continue
            # A branch that was only reset to the target has its tip there too.
            change = (await history.changes.of([commit])).within(search.paths)
            if change.files and (tip in merges or change.marks & search.total.marks):
                return Found([commit], is_a_guess=True)
        return None

    def _by_the_forges_word(self) -> Found | None:
        commit = self.facts.pull and self.facts.pull.merge_commit
        return Found([self.history.commits[commit]]) if commit in self.history.places else None

    @property
    def _logged_merges(self) -> list[Commit]:
        return self.reflog.merges_of(self.work.branch)

    async def _has_the_last_revision(self, taken: list[Commit]) -> bool:
        last, pull = self.pieces[-1].run, self.facts.pull
        earlier = Change.sum(one.change for one in self.pieces if one.run != last)
        if last == self.pieces[0].run or any(last in one.runs for one in taken):
            return True
        if pull and pull.state != "open":  # Nothing more will come of it.
            return True
        return (await self.history.changes.of(taken)).is_nearer(self.search.total, earlier)

    def _as_merged(self, taken: list[Commit]) -> tuple[list[Commit], Commit | None]:
        """The branch's commits if the target has them as they were, and the merge that did it."""
        history, pull, last = self.history, self.facts.pull, taken[-1]
        place, merge = history.places[last.id], history.merged_by.get(last.id)
        # What follows a place at which the target stood was done on the target.
        stop = self.reflog.first_stop_with(last.id)
        limit = len(history.places) if stop is None else stop
        # The target's own line is on the side of a merge of the target into another branch.
        source = re.escape(self.facts.into or "")
        if merge and re.match(rf"Merge (\S+ )?(branch )?'?(\S*/)?{source}\b'?( |$)", merge.subject):
            merge = None
        if merge and limit < history.places[merge.id]:
            merge = None
        logged = self._logged_merges
        is_named = merge and (merge in logged or self.work.branch in merge.message)
        is_unknown = self.facts.tip is None and last.id == self.pieces[-1].id
        sides = merge.parents[1:] if merge and (is_named or is_unknown) else ()
        tips = [*sides, *(x.id for x in logged), pull and pull.head, self.facts.tip]
        for tip in (tip for tip in tips if tip in history.places):
            line = [x for x in self._up_to_anothers(tip, place) if history.places[x.id] <= limit]
            if last in line:
                return self.branch_at(line[0].id, taken), merge
        return [], merge

    def _up_to_anothers(self, tip: str, place: int) -> list[Commit]:
        """The line from `tip` down to a place, without what a dependant has put on top."""
        places, line = self.history.places, list[Commit]()
        for one in takewhile(lambda x: places[x.id] >= place, self.history.first_parents(tip)):
            is_anothers = one.runs and not one.is_merge and places[one.id] > place
            line = [] if is_anothers else [*line, one]
        return line

    async def _with_copies(self, taken: list[Commit]) -> list[Commit]:
        """The target's copies of the commits that a person put on the branch."""
        history, found = self.history, []
        for one in (x for x in without_merges(self.branch_at(self.tip)) if not x.runs):
            change = await history.changes.of([one])
            later = history.touching(one.paths, history.places[taken[0].id], most=True)
            for copy, copied in zip(later, await history.changes.each(later), strict=True):
                if copy.message == one.message or not change.differences(copied):
                    found.append(copy)
                    break
        return found

    async def has_more(self, landed: Sequence[Commit], merged_tip: str | None) -> bool:
        """Whether the branch has moved on from what was merged."""
        history, tip = self.history, self.facts.tip
        if self.facts.is_gone or tip in (self.facts.ours, merged_tip) or tip in history.places:
            return False
        branch = self.branch_at(tip, landed)
        held, line = [one for one in branch if one.id in history.places], without_merges(branch)
        if all(one.id in history.places for one in line):
            return False
        if held or merged_tip:
            return not (merged_tip and await history.store.holds(merged_tip, tip or ""))
        there = await history.changes.of(without_merges(landed))
        now = await history.changes.of(line)
        before = [self.search.total]
        if not line[-1].runs and line[:-1]:
            before.append(await history.changes.of(line[:-1]))
        return any(there.is_nearer(one, now) for one in before)

    async def is_partial(self, arrival: Arrival) -> bool:
        if not 0 < len(arrival.versions) < len(self.pieces):
            return False
        there = await self.history.changes.of(arrival.versions)
        total = self.search.total
        lacks = (x.change.essence & total.essence for x in self.pieces)
        return any(marks and marks.isdisjoint(there.marks) for marks in lacks)
