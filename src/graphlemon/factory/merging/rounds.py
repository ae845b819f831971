"""A round of a merge tests a queue on its target's tip, and lands unless that has moved."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.engine.results import Result
from graphlemon.engine.steps import failure, step
from graphlemon.factory.commands.service_waits import rerun_on_resume
from graphlemon.factory.delivery.landing import waiting_for_the_user
from graphlemon.factory.merging import records
from graphlemon.factory.merging.bisection import sift
from graphlemon.factory.merging.combining import Combination, Combiner, Link
from graphlemon.factory.merging.judging import Judge
from graphlemon.factory.merging.reasons import Reasons
from graphlemon.factory.merging.records import Arrival, MergeResult, Queued, SetAside, Target
from graphlemon.factory.merging.replaying import Replayer
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.delivery import branch_of
from graphlemon.journal import NodeRecord
from graphlemon.journal.memos import Memos
from graphlemon.text import listed
from graphlemon.workspace import trees
from graphlemon.workspace.branch_names import free_name
from graphlemon.workspace.git import GRAPHLEMON


class Tested(BaseModel):
    """What a round would land. The journal stores it."""

    tip: str | None = None
    commit: str | None
    merged: list[Arrival] = []
    blamed: list[SetAside] = []
    held_back: list[SetAside] = []
    """Those that only contain one that is blamed."""
    sides: dict[str, str] = {}
    """The commit of each side branch."""
    notes: list[str] = []


@dataclass(frozen=True)
class Rounds:
    memos: Memos
    exchange: str | None
    named: bool
    numbers: Iterator[int] = field(default_factory=lambda: count(1))

    async def merge(self, scope: TaskScope, target: Target, result: MergeResult) -> str | None:
        """Adds to `result`, and gives the target's new tip."""
        async with scope.run.admission.turn(scope.run.journal.run.repo, target.branch):
            while True:
                number = next(self.numbers)
                queue = scope.at(paths.in_round("queue", number))
                made = await step(queue, "graph", "test", partial(self._test, queue, target))
                tested = Tested.model_validate(made.output)
                landing = scope.at(paths.in_round("landing", number)).after(made.stamp)
                land = partial(self._land, landing, target, tested)
                if (await step(landing, "graph", "land", land)).output:
                    break
        result.merged += tested.merged
        result.set_aside += [*tested.blamed, *tested.held_back]
        result.notes += tested.notes
        return tested.commit

    async def _test(self, scope: TaskScope, target: Target, _: NodeRecord) -> Result:
        tip, scope = await _on_the_tip(scope, target)
        combiner = await self._combiner(scope, target, tip)
        judge = Judge(scope, target, named=self.named)
        objections: dict[str, list[str]] = {}

        async def passes(branches: Sequence[Queued], /, *, to_blame: bool = False) -> bool:
            together = await combiner.of(branches)
            async with rerun_on_resume(scope):
                commit = together.top.commit or scope.base
                found = await judge.objections(commit, to_blame=to_blame)
            if to_blame:
                objections[branches[-1].id] = found
            elif together.links:
                words = f"{listed([*together.links], 4)}: {found[0] if found else 'passed'}"
                scope.run.journal.note("merge_tried", scope.path, move=scope.hide(words))
            return not found

        kept, failed = await sift(target.queue, passes)
        whole = await combiner.of(kept)
        async with rerun_on_resume(scope):
            remarks = await judge.remarks(whole.top.commit or scope.base)
            if remarks.doubts and not self.named:
                raise failure(scope, _unverified(target, [*whole.links], remarks.doubts))
        failing = {one[-1].id: await combiner.of(one) for one in failed}
        replayer = Replayer(scope, target, tip, combiner)
        with waiting_for_the_user(scope):
            tested = await self._written(scope, target, replayer, whole, failing, objections)
        tested.tip, tested.notes = tip, remarks.notes
        return Result(scope.run.journal.secrets.hide_in(tested.model_dump()), tested.commit)

    async def _combiner(self, scope: TaskScope, target: Target, tip: str | None) -> Combiner:
        """Its first link has the tip's files, and every commit that must not be brought again."""
        if tip is None:
            return Combiner(scope, target, Link(None), settled=target.settled)
        tips = [one.tip for one in target.queue]
        own = set((await scope.mirror.git.text("rev-list", *tips, f"^{tip}")).split())
        lost, settled = [x for x in target.origins if x in own], own.intersection(target.settled)
        copies = {x: some for x, some in records.copies(self.memos).items() if x in own}
        known = set(lost)
        for made in {commit for some in copies.values() for commit in some}:
            if await scope.repository.holds(tip, made):
                known |= {x for x in copies if made in copies[x]}
        settled -= known
        plain = Combiner(scope, target, Link(tip), lost, settled)
        if not known:
            return plain
        heads = (await scope.mirror.git.text("merge-base", "--independent", *sorted(known))).split()
        return Combiner(scope, target, Link(await plain.commit(tip, [tip, *heads])), lost, settled)

    async def _written(
        self,
        scope: TaskScope,
        target: Target,
        replayer: Replayer,
        whole: Combination,
        failing: dict[str, Combination],
        objections: dict[str, list[str]],
    ) -> Tested:
        found = Tested(commit=await replayer.commit_of(whole.top))
        reasons = Reasons(target.branch, self.exchange)

        async def side(one: Queued, link: Link) -> str | None:
            if (made := await replayer.side_of(link, one.tip)) is None:
                return None
            name = free_name(branch_of(f"{scope.run.id}-{one.id}"), await scope.repository.refs())
            found.sides[name] = await scope.mirror.pin(made, scope.pin(f":side/{made}"))
            return name

        for one in target.queue:
            if link := whole.links.get(one.id):
                facts = one.model_dump(include={"id", "branch", "title", "tip"})
                facts |= {"into": target.branch, "commit": await replayer.commit_of(link)}
                found.merged.append(Arrival(**facts, resolved=whole.resolved[one.id]))
            elif one.id in failing:
                name = await side(one, failing[one.id].top)
                found.blamed.append(reasons.failing(one, objections[one.id], name))
            elif (link := whole.conflicted.get(one.id)) and link.resolution:
                found.blamed.append(reasons.conflicted(one, link.resolution, await side(one, link)))
            else:
                others = [id for id in one.contains if id not in whole.links]
                found.held_back.append(reasons.containing(one, others))
        return found

    async def _land(
        self, scope: TaskScope, target: Target, tested: Tested, _: NodeRecord
    ) -> Result:
        repository, mirror = scope.repository, scope.mirror
        if tested.commit and tested.merged:
            tips = [one.tip for one in tested.merged]
            # Before the target moves, so that no later merge can miss that it has them.
            if copied := (await mirror.git.text("rev-list", *tips, f"^{tested.commit}")).split():
                self.memos.set(records.REPLAYED + tested.commit, copied)
            with waiting_for_the_user(scope):
                if not await repository.advance(mirror, tested.commit, target.branch, tested.tip):
                    return Result(False, None)
        for one in tested.merged:
            self.memos.set(records.MERGED + one.id, {"tip": one.tip, "commit": one.commit})
            self.memos.set(records.SET_ASIDE + one.id, None)
        for name, commit in tested.sides.items():
            if not await repository.branch_tip(name):
                await repository.deliver(mirror, commit, name)
        for aside in tested.blamed:
            self.memos.set(records.SET_ASIDE + aside.id, aside.model_dump())
        return Result(True, None)


async def _on_the_tip(scope: TaskScope, target: Target) -> tuple[str | None, TaskScope]:
    """The scope's base is the tip, or an empty commit if the target has none yet."""
    git, tip = scope.mirror.git, await scope.repository.branch_tip(target.branch)
    if tip:
        await scope.mirror.take(scope.repository, base := tip, pin=scope.pin(f":tip/{tip}"))
    elif target.unborn:
        empty = await trees.commit_tree(git, await git.text("mktree"), [], "Start", GRAPHLEMON, 0)
        base = await scope.mirror.pin(empty, scope.pin(":empty"))
    else:
        raise failure(scope, f"The branch {target.branch} is gone. Put it back, and resume.")
    return tip, replace(scope, start=base, visit_path=scope.path).after(base)


def _unverified(target: Target, ids: Sequence[str], doubts: Sequence[str]) -> str:
    return (
        f"Nothing was merged, since the tests cannot tell whether it works. {' '.join(doubts)}\n"
        f"Mend {target.branch} and resume. Or, to merge it as it is: "
        + shlex.join(["graphlemon", "merge", *ids])
    )
