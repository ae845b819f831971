"""Which of some branches will conflict when they are merged in turn.

Two hundred branches that change one file make 19,900 pairs. So they are merged one after another,
as they will be, and pairs are tried only to name the other side of a conflict.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from graphlemon.workspace.divergence import Divergence, Footprint

PAIRS_TRIED = 400
"""About so many pairs are tried in all, which for twenty branches is every pair."""


@dataclass(frozen=True)
class Candidate:
    id: str
    tip: str
    own: Footprint
    """That of its commits, without those of the branches that it contains."""
    contains: frozenset[str]


@dataclass(frozen=True)
class Clash:
    id: str
    earlier: str | None
    """None stands for the target."""
    paths: frozenset[str]


async def clashes(divergence: Divergence, candidates: Sequence[Candidate]) -> list[Clash]:
    """`candidates` are in the order of merging. What a branch only inherits is not repeated."""
    forecast = _Forecast(divergence, max(PAIRS_TRIED // max(len(candidates), 1), 1))
    rivals = {
        one.id: [x for x in candidates[:n] if x.id not in one.contains and x.own.meets(one.own)]
        for n, one in enumerate(candidates)
    }
    contested = {x.id for earlier in rivals.values() for x in earlier}
    for one in candidates:
        await forecast.add(one, rivals[one.id], is_contested=one.id in contested)
    return forecast.found


class _Forecast:
    def __init__(self, divergence: Divergence, tries: int) -> None:
        self._divergence, self._store, self._tries = divergence, divergence.store, tries
        self.found: list[Clash] = []
        self._merged: dict[str, str] = {}
        """Each branch that merged cleanly, with a commit that has it and those before it."""
        self._with_target: dict[str, frozenset[str]] = {}

    async def add(self, one: Candidate, rivals: list[Candidate], *, is_contested: bool) -> None:
        trial = await self._divergence.trial(one.tip)
        self._with_target[one.id] = trial.conflicts if trial else frozenset()
        inherited = (self._with_target.get(id, ()) for id in one.contains)
        if paths := self._with_target[one.id].difference(*inherited):
            self.found.append(Clash(one.id, None, paths))
        suspects = rivals
        if not self._with_target[one.id] and (rivals or is_contested):
            suspects = await self._merge_in_turn(one, rivals)
        for other in suspects[: self._tries]:
            conflicts = (await self._store.merge(other.tip, one.tip)).conflicts
            # Where they start from different commits, one brings the target's changes along.
            targets = self._with_target[one.id] | self._with_target[other.id]
            if paths := conflicts - (targets - (one.own.files & other.own.files)):
                self.found.append(Clash(one.id, other.id, paths))

    async def _merge_in_turn(self, one: Candidate, rivals: list[Candidate]) -> list[Candidate]:
        """Gives the rivals with which it may still conflict, the likeliest first."""
        onto = next(reversed(self._merged.values()), None)
        if onto is None:
            targets = self._divergence.targets
            onto = targets[0] if targets else one.tip
        trial = await self._store.merge(onto, one.tip)
        merged = [other for other in rivals if other.id in self._merged]
        held_up = [other for other in rivals if other.id not in self._merged]
        if trial.tree and not trial.conflicts:
            # Git's search for a merge base is quick only where dates rise.
            date = int(time.time()) + len(self._merged)
            self._merged[one.id] = await self._store.commit(trial.tree, onto, one.tip, date)
            return held_up
        first, last = 0, len(merged) - 1
        while first < last:
            middle = (first + last) // 2
            so_far = await self._store.merge(self._merged[merged[middle].id], one.tip)
            first, last = (first, middle) if so_far.conflicts else (middle + 1, last)
        return merged[first:] + held_up
