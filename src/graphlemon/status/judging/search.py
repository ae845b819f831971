"""Finding the commits of a target that hold some delivered work, in whatever form."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphlemon.status.judging.pieces import Piece
from graphlemon.workspace.line_changes import Change, weight
from graphlemon.workspace.target_history import TargetHistory
from graphlemon.workspace.trial_store import Commit

_MOST = 0.5
_NEARLY_ALL = 0.8
_SOME = 0.1


@dataclass(frozen=True)
class Found:
    commits: list[Commit]
    is_a_guess: bool = False
    """Whether it only resembles the work, so that another work may have a better claim."""


@dataclass(frozen=True)
class Search:
    history: TargetHistory
    pieces: Sequence[Piece]
    after: int
    """The place of the commit that the work started from."""
    is_gone: bool
    may_hold_it: Callable[[Commit], bool]
    """False for another task's commit, which may well make the same change."""

    @cached_property
    def total(self) -> Change:
        return Change.sum(one.change for one in self.pieces)

    @cached_property
    def paths(self) -> set[str]:
        return {path for one in self.pieces for path in one.change.files}

    def named(self) -> list[Commit]:
        """Our own commits, and those with our trailer."""
        history, paths = self.history, self.paths
        own = [history.commits[one.id] for one in self.pieces if one.id in history.places]
        if len(own) == len(self.pieces):
            return history.in_order(own)
        # A branch of amended skills has the trailer too, and none of the work.
        copies = (
            commit
            for commit in history.naming({one.run for one in self.pieces})
            if history.places[commit.id] > self.after
            if commit.paths & paths or not (paths and commit.paths) or self._quotes(commit)
        )
        return history.in_order([*own, *copies])

    async def candidates(self) -> list[Commit]:
        """The commits to read, unless those that are named have all of the work."""
        named = self.named()
        if not self.total.differences(await self.history.changes.of(named)):
            return []
        paths = await self.history.with_new_names(self.paths)
        return [one for one in self.history.touching(paths, self.after) if one not in named]

    async def find(self) -> Found | None:
        history, total, named = self.history, self.total, self.named()
        if not (candidates := await self.candidates()):
            return Found(named) if named else None
        paths = await history.with_new_names(self.paths)
        missing = total.essence - (await history.changes.of(named)).marks
        taken, is_quoted = list(named), False
        for commit, whole in zip(candidates, await history.changes.each(candidates), strict=True):
            change = whole.within(paths)
            if total.essence and change.marks.isdisjoint(total.marks):
                continue
            is_new = not missing.isdisjoint(change.marks)
            quotes = self._quotes(commit) and (is_new or not taken)
            # Lines cannot tell a change that only moves them, or has no word in it.
            is_same = not (taken or total.differences(change))
            is_part = is_new and change.share_in(total) >= _NEARLY_ALL
            is_most = total.share_in(change) > _MOST and is_new
            is_step = any(not one.change.differences(whole) for one in self.pieces) and is_new
            if (quotes or is_same or is_part or is_most or is_step) and self.may_hold_it(commit):
                taken.append(commit)
                missing, is_quoted = missing - change.marks, is_quoted or quotes
        taken = history.in_order(taken)
        theirs = (await history.changes.of(taken)).within(paths)
        if named or (taken and not total.differences(theirs)):
            return Found(taken)
        # Once a branch is deleted, it is likelier that a few lines in common came from it.
        is_similar = total.share_in(theirs) > (_SOME if self.is_gone else _MOST)
        is_similar &= weight(total.marks & theirs.marks) > _SOME * weight(total.marks)
        is_whole = bool(total.marks) and total.marks <= theirs.marks
        return Found(taken, is_a_guess=not is_whole) if is_quoted or is_similar else None

    def _quotes(self, commit: Commit) -> bool:
        """A squash lists the subjects that it joins, and a forge adds the request's number."""
        lines = {re.sub(r" \(#\d+\)$", "", x.strip(" *\r")) for x in commit.message.split("\n")}
        return any(one.subject in lines for one in self.pieces if one.subject)
