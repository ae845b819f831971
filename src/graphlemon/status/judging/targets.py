"""Judging the works that are meant for one target, with as little of git as their memos allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from graphlemon.status.delivered_work import Deliveries, Work
from graphlemon.status.judging.arrivals import Arrival, Case
from graphlemon.status.judging.edits import Sharer, edit_in
from graphlemon.status.judging.pieces import borrow_dropped, kept_pieces, own_commits, pieces_of
from graphlemon.status.judging.records import Alteration, Judgement, Landing
from graphlemon.status.judging.reverts import Reverts
from graphlemon.workspace import Repository
from graphlemon.workspace.target_history import Reflog, TargetHistory
from graphlemon.workspace.trial_store import TrialStore, without_merges

_Judgements = dict[str, Judgement]


@dataclass(frozen=True)
class Target:
    deliveries: Deliveries
    repository: Repository
    store: TrialStore
    name: str | None
    tips: tuple[str, ...]
    earlier: Mapping[str, Judgement]
    """The memos of the repository's works, by their ids."""

    async def judge(self, works: Sequence[Work], facts: Mapping[str, Judgement]) -> _Judgements:
        """`facts` has a judgement of each work that says only how things stand."""
        found = await self._still_true([x for x in works if self._is_usable(x, facts[x.id])], facts)
        if stale := [work for work in works if work.id not in found]:
            found |= await self._afresh(stale, facts, {**self.earlier, **found})
        return found

    def _is_usable(self, work: Work, now: Judgement) -> bool:
        if (then := self.earlier.get(work.id)) is None:
            return False
        is_same = (then.ours, then.into, then.pull) == (now.ours, now.into, now.pull)
        # Part of a work counts as merged once the rest is given up.
        is_settled = then.landing or then.is_gone == now.is_gone
        return is_same and then.tip == now.tip and bool(is_settled)

    async def _still_true(
        self, works: Sequence[Work], facts: Mapping[str, Judgement]
    ) -> _Judgements:
        """The earlier judgements that the target's new commits leave standing."""
        moved = [work for work in works if self.earlier[work.id].targets != self.tips]
        since = {tip for work in moved for tip in self.earlier[work.id].targets}
        lost = await self.store.not_held(since, self.tips)
        found, behind = _Judgements(), _Judgements()
        for work in works:
            then, now = self.earlier[work.id], facts[work.id]
            changes = {"is_gone": now.is_gone, "has_more": then.has_more and not now.is_gone}
            if then.targets == self.tips:
                found[work.id] = then.model_copy(update=changes | {"is_ahead": now.is_ahead})
            elif then.targets and lost.isdisjoint(then.targets):
                update = changes | {"targets": self.tips, "is_ahead": now.is_ahead}
                behind[work.id] = then.model_copy(update=update)
            elif then.is_ahead and then.landing and not now.is_ahead:  # The forge knew more.
                found[work.id] = then.model_copy(update=changes)
        if not behind:
            return found
        history = await TargetHistory.read(self.store, self.tips, since - lost, ())
        for work in (work for work in works if work.id in behind):
            if self._may_have_more_of(history, work, behind[work.id]):
                del behind[work.id]
        return found | await Reverts(history).noted_in(behind)

    def _may_have_more_of(self, history: TargetHistory, work: Work, then: Judgement) -> bool:
        landing = then.landing
        if landing and landing.is_compared and not (landing.is_partial or then.has_more):
            return False
        if not then.paths or history.naming(run.id for run in work.runs):
            return True
        after = min(history.places.get(tip, -1) for tip in self.earlier[work.id].targets)
        # A person's version of the branch, or a file's new name, has other paths than ours.
        is_unusual = then.tip not in (None, then.ours) or then.pull is not None
        is_noted = work.id in self.deliveries.merges
        return is_unusual or is_noted or history.has_changed(then.paths, after)

    async def _afresh(
        self, works: Sequence[Work], facts: Mapping[str, Judgement], others: Mapping[str, Judgement]
    ) -> _Judgements:
        cases = await self._cases(works, facts)
        history = cases[0].history
        await history.changes.load([x for case in cases for x in await case.search.candidates()])
        arrivals = {case.work.id: await case.arrival() for case in cases}
        sharers: dict[str, dict[str, Sharer]] = {}
        for id, other in others.items():
            if other.landing and id not in arrivals:
                sharers.setdefault(other.landing.commit, {})[id] = Sharer(other.ours, other.paths)
        for case in cases:
            if (one := arrivals[case.work.id]) and not one.is_a_guess:
                sharer = Sharer(case.facts.ours, case.search.paths)
                sharers.setdefault(one.commit, {})[case.work.id] = sharer
        await history.changes.load(one.merge for one in arrivals.values() if one and one.merge)
        found = {}
        for case in cases:
            id, arrival = case.work.id, arrivals[case.work.id]
            beside = sharers.get(arrival.commit, {}) if arrival else {}
            rivals = {other: one for other, one in beside.items() if other != id}
            if arrival and arrival.is_a_guess and self._has_a_rival(case, rivals):
                arrival = None
            found[id] = await self._judgement(case, arrival, list(rivals.values()))
        return await Reverts(history).noted_in(found)

    def _has_a_rival(self, case: Case, sharers: Mapping[str, Sharer]) -> bool:
        """Two tries at one task resemble each other, and only one is merged."""
        return any(
            case.search.paths.intersection(one.paths)
            and case.work.branch not in self.deliveries.under(id)
            for id, one in sharers.items()
        )

    async def _cases(self, works: Sequence[Work], facts: Mapping[str, Judgement]) -> list[Case]:
        journal, runs = self.deliveries.journal, [run for work in works for run in work.runs]
        await borrow_dropped(journal, self.store, runs)
        tips = [run.commit for run in runs]
        for work in works:
            now, merged = facts[work.id], self.deliveries.merges.get(work.id)
            tips += [now.tip, now.pull.head if now.pull else None, merged and merged["tip"]]
        bases = [work.base for work in works]
        # A base that git has dropped bounds nothing, so the whole history is read.
        since = bases if (await self.store.present(bases)).issuperset(bases) else []
        history = await TargetHistory.read(self.store, self.tips, since, filter(None, tips))
        reflog = await Reflog.read(history, self.repository, self.name or "")
        own = {r.id: own_commits(history.commits, r, w.base) for w in works for r in w.runs}
        lacking = (one for id, one in history.commits.items() if id not in history.places)
        named = history.naming(own)
        await history.changes.load([*named, *without_merges(lacking)])
        cases = []
        for work in works:
            pieces = []
            for run in work.runs:
                is_read = run.commit in history.commits
                read = await pieces_of(history.changes, own[run.id], run.id)
                pieces += read if is_read else kept_pieces(journal, run)
            pieces = pieces or kept_pieces(journal, work.latest)
            cases.append(Case(self.deliveries, history, reflog, work, facts[work.id], pieces))
        return cases

    async def _judgement(
        self, case: Case, arrival: Arrival | None, sharers: Sequence[Sharer]
    ) -> Judgement:
        history, now, then = case.history, case.facts, self.earlier.get(case.work.id)
        paths = await history.with_new_names(case.search.paths)
        landing = then.landing if then and then.ours == now.ours else None
        # The branch may have told more then than git can now.
        is_final = landing and landing.is_compared and not landing.is_partial
        if landing and landing.commit in history.places and (is_final or not arrival):
            update = {"revert": None, "edit": landing.edit}
            if arrival and now.pull and then and now.pull != then.pull:  # The forge has news.
                update["edit"] = await edit_in(case, arrival, sharers) or landing.edit
            landing = landing.model_copy(update=update)
            paths |= {*then.paths} if then else set()
        else:
            landing = None
        if landing is None and arrival:
            landing = Landing(
                commit=arrival.commit,
                commits=tuple(x.id for x in (*arrival.landed, arrival.merge) if x),
                is_partial=await case.is_partial(arrival),
                is_compared=all(x.change.files or x.id in history.places for x in case.pieces),
                edit=await edit_in(case, arrival, sharers),
            )
        has_more = False
        if landing:
            landed = [history.commits[id] for id in landing.commits if id in history.places]
            landed += [one for one in (arrival.landed if arrival else ()) if one not in landed]
            has_more = await case.has_more(landed, self._merged_tip(case))
        elif now.pull and now.pull.state == "merged":
            landing = _by_word_alone(now)
        found = {"paths": tuple(sorted(paths)), "landing": landing, "has_more": has_more}
        return now.model_copy(update=found)

    def _merged_tip(self, case: Case) -> str | None:
        """The branch's tip when `graphlemon merge` or the forge merged it."""
        memo, pull = self.deliveries.merges.get(case.work.id), case.facts.pull
        if memo and memo["commit"] in case.history.places:
            return str(memo["tip"])
        return pull.head if pull and pull.state == "merged" else None


def _by_word_alone(facts: Judgement) -> Landing | None:
    """The forge's merge is not at hand. If its base is and lacks it, a force-push has undone it."""
    assert facts.pull is not None
    if facts.is_ahead:
        return None
    commit, head = facts.pull.merge_commit or facts.pull.head, facts.pull.head
    edit = Alteration(commit=head)
    return Landing(commit=commit, is_compared=False, edit=None if head == facts.ours else edit)
