"""Whether merged work has been taken out again."""

import re
from collections.abc import Iterable

from graphlemon.status.judging.edits import diff_of
from graphlemon.status.judging.records import Alteration, Judgement
from graphlemon.workspace.line_changes import Change, weight
from graphlemon.workspace.target_history import TargetHistory
from graphlemon.workspace.trial_store import Commit, without_merges

_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})")
_SHORTEST_ID = 7
_NEARLY_ALL = 0.9


class Reverts:
    """Those in a stretch of a target's history."""

    def __init__(self, history: TargetHistory) -> None:
        self._history = history
        self._by_reverted: dict[str, list[Commit]] = {}
        for commit in (history.commits[id] for id in history.places):
            for id in _REVERTS.findall(commit.message):
                self._by_reverted.setdefault(id[:_SHORTEST_ID], []).append(commit)

    async def noted_in(self, judgements: dict[str, Judgement]) -> dict[str, Judgement]:
        history = self._history
        candidates = {id: self._candidates(one) for id, one in judgements.items()}
        landed = {id: x.landing.commits for id, x in judgements.items() if x.landing}
        older = {x for id in landed if candidates[id] for x in landed[id]} - history.commits.keys()
        commits = history.commits | await history.store.log(older, (), walk=False)
        held = {
            id: without_merges(commits[x] for x in landed[id] if x in commits)
            for id in landed
            if candidates[id]
        }
        await history.changes.load(
            x for some in (held, candidates) for y in some.values() for x in y
        )
        found = dict(judgements)
        for id, one in judgements.items():
            if one.landing:
                change = (await history.changes.of(held.get(id, ()))).within(one.paths)
                revert = await self._standing(one, change, candidates[id])
                landing = one.landing.model_copy(update={"revert": revert})
                found[id] = one.model_copy(update={"landing": landing})
        return found

    def _after(self, judgement: Judgement) -> int:
        assert judgement.landing is not None
        revert = judgement.landing.revert
        seen = judgement.landing.commit, revert.commit if revert else ""
        return max(self._history.places.get(id, -1) for id in seen)

    def _candidates(self, judgement: Judgement) -> list[Commit]:
        if judgement.landing is None:
            return []
        return self._history.touching(judgement.paths, self._after(judgement), most=True)

    def _saying_so(self, ids: Iterable[str]) -> list[Commit]:
        return [one for id in ids for one in self._by_reverted.get(id[:_SHORTEST_ID], ())]

    async def _standing(
        self, judgement: Judgement, ours: Change, candidates: list[Commit]
    ) -> Alteration | None:
        """The latest revert, unless the work has been put back since."""
        history, landing = self._history, judgement.landing
        assert landing is not None
        undone = frozenset(-mark for mark in ours.marks)
        undoing = self._saying_so(landing.commits)
        redoing = self._saying_so([landing.revert.commit] if landing.revert else [])
        for commit, change in zip(candidates, await history.changes.each(candidates), strict=True):
            if not undone.isdisjoint(change.marks) and _makes(change, undone, judgement.paths):
                undoing.append(commit)
            elif not ours.marks.isdisjoint(change.marks):
                redoing += [commit] * _makes(change, ours.marks, judgement.paths)
        for commit in undoing:  # It grows, since a revert can be reverted any number of times.
            again = self._saying_so([commit.id])
            redoing += again
            undoing += [x for x in self._saying_so(y.id for y in again) if x not in undoing]
        events = history.in_order([*undoing, *redoing])
        if not (events := [x for x in events if history.places[x.id] > self._after(judgement)]):
            return landing.revert
        if (last := events[-1]) not in undoing:
            return None
        paths = (last.paths & {*judgement.paths}) or last.paths or set(judgement.paths)
        return Alteration(
            commit=last.id,
            author=last.author,
            paths=tuple(sorted(paths)),
            diff=await diff_of(history.store, f"{last.id}^", last.id, paths),
            messages={last.message.strip(): last.author},
        )


def _makes(change: Change, wanted: frozenset[int], paths: tuple[str, ...]) -> bool:
    """Whether it makes those changes of lines. A rewrite, a move or a wider cut does not."""
    moved = {mark for mark in wanted if -mark in change.marks}
    marks = change.within(paths).marks
    added = {mark for mark in marks if mark > 0}
    is_little_else = weight(added - wanted) <= (1 - _NEARLY_ALL) * weight(wanted)
    is_little_else &= weight(marks - wanted) <= weight(wanted)
    return is_little_else and weight(wanted & marks - moved) >= _NEARLY_ALL * weight(wanted)
