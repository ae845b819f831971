"""The Validator: it folds the tests, runs the gates and the review, and has small faults mended."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from graphlemon.factory.benchmark_files import with_benchmark
from graphlemon.factory.commands.service_waits import rerun_on_resume
from graphlemon.factory.concerns import Concern, Doubt, Kind
from graphlemon.factory.doubts import of_caveats
from graphlemon.factory.moved_lines import moved_commits, moved_line
from graphlemon.factory.outputs import Coded, Merged, Validated, Vote
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations import folding, gates_and_review, mending
from graphlemon.factory.stations.folding import Tested
from graphlemon.text import head

_LONGEST_MEND = 40_000
_KEPT_BY_A_CLEAN_MERGE = ("mutation", "demonstrations", "caveats", "why_unfolded")


async def validate(scope: TaskScope) -> Validated:
    visits: list[Coded | Validated] = [*scope.history.all(Coded), *scope.history.all(Validated)]
    caveats = _distinct(chain.from_iterable(one.caveats for one in visits))
    changed = [change.path for change in await scope.mirror.changes(scope.base, scope.code)]
    plain = await folding.unfolded(scope)
    tested = await folding.fold(scope, plain)
    raised = [*await _inherited(scope, tested.commit), *of_caveats(caveats, changed)]
    # If a gate waits for a service, the Benchmark may have failed only for want of that.
    async with rerun_on_resume(scope.child(folding.FIRST_RUN)):
        validated = await gates_and_review.run(scope, tested, raised)
    suite = validated.gates["suite"]
    # The Coder's commit does not have a sealed problem by itself.
    if tested.is_folded and (suite.lost or any(one.sealed for one in validated.problems)):
        for problem in suite.problems[:1]:  # If it comes and goes, a second run would hide that.
            concern = Concern(
                reason=f"Seen once, with the new tests arranged otherwise: {problem.summary}"
            )
            raised.append(Doubt(kind=Kind.QUESTION, concern=concern))
        tested = plain.model_copy(update={"why_unfolded": "The gates failed with them folded."})
        validated = await gates_and_review.run(scope.child("unfolded"), tested, raised)
    validated = validated.model_copy(update={"caveats": caveats})
    can_mend = "mender" in scope.task.stations["validator"].by_id
    if validated.verdict == "passed" and mending.asked_for(validated) and can_mend:
        return await _mended(scope, tested, validated) or validated
    return validated


def _distinct(texts: Iterable[str]) -> list[str]:
    return [*dict.fromkeys(filter(None, map(str.strip, texts)))]


async def _inherited(scope: TaskScope, commit: str) -> list[Doubt]:
    """What is left open from the plan, from the work that this revises, and from a last review."""
    found = [Doubt(kind=Kind.EARLIER, concern=Concern(reason=one)) for one in _dissent(scope)]
    if scope.task.revises and (left := scope.task.revises.doubts):
        changed = [change.path for change in await scope.sealed.changes(scope.base, commit)]
        has_tests = any(map(folding.is_test_file, changed))
        for one in await _moved_doubts(scope, scope.start, commit, left):
            # Those lines are not mutated again, so the reviewer may look for their new tests.
            stands = not (one.can_be_settled or has_tests or one.concern.path in changed)
            found.append(one if stands else Doubt(kind=Kind.EARLIER, concern=one.concern))
    for passed in [one for one in scope.history.all(Validated) if one.verdict == "passed"][-1:]:
        left = [one for one in passed.doubts if one.kind <= Kind.QUESTION]
        found += await _moved_doubts(scope, passed.commit, commit, left)
    return found


def _dissent(scope: TaskScope) -> Iterator[str]:
    """Each juror of a plan looks for another kind of fault, so one who is outvoted may be right."""
    rows = (row for row in scope.rows("jury") if row.output and row.path.startswith("planner@"))
    for vote in (Vote.model_validate(row.output) for row in rows):
        against = [one for one in vote.judgments if one.category != vote.category == "pass"]
        yield from (f"A juror objected to the plan: {one.detail}" for one in against)


async def _mended(scope: TaskScope, tested: Tested, first: Validated) -> Validated | None:
    """Gives None if the mend fails. What passed before it then stands, with its concerns."""
    if (mended := await mending.mend(scope, tested, first)) is None:
        return None
    old, new = tested.commit, mended.tested.commit
    changed = [change.path for change in await scope.sealed.changes(scope.base, new)]
    # The experiments find the others again, but for those of an earlier delivery.
    left = [one for one in first.doubts if one.kind <= Kind.CAVEAT]
    left = await _moved_doubts(scope, old, new, left)
    left += [one for one in await _inherited(scope, new) if not one.can_be_settled]
    added = [one for one in _distinct(mended.caveats) if one not in first.caveats]
    diff = head(await scope.sealed.diff(old, new), _LONGEST_MEND)
    raised = [*left, *of_caveats(added, changed)]
    second = await gates_and_review.run(mended.scope, mended.tested, raised, mend_diff=diff)
    if second.verdict != "passed":
        return None
    said = tuple(one.concern.reason for one in of_caveats(first.caveats, changed))
    settled = [one for one in first.settled if one.reason.startswith(said)]
    assert first.review is not None
    assert second.review is not None
    detail = f"{first.review.detail} After the mends: {second.review.detail}"
    kept = {
        "review": second.review.model_copy(update={"detail": detail}),
        "caveats": first.caveats + added,
        "settled": await _moved(scope, old, new, settled) + second.settled,
        "commits": second.commits or await moved_commits(scope.sealed, old, new, first.commits),
    }
    return second.model_copy(update=kept)


async def validate_again(scope: TaskScope) -> Validated:
    """In the merge queue a clean merge keeps its review. What a resolver wrote has had none."""
    earlier = scope.history.last(Validated)
    if scope.history.last(Merged).resolved or not (new := await _carried(scope, earlier)):
        return await validate(scope)
    validated = await gates_and_review.run(scope, Tested(commit=new), review=earlier.review)
    old = earlier.commit
    kept = {name: getattr(earlier, name) for name in _KEPT_BY_A_CLEAN_MERGE} | {
        "doubts": await _moved_doubts(scope, old, new, earlier.doubts),
        "mended": await _moved(scope, old, new, earlier.mended),
        "settled": await _moved(scope, old, new, earlier.settled),
        "commits": await moved_commits(scope.sealed, old, new, earlier.commits),
    }
    return validated.model_copy(update=kept)


async def _carried(scope: TaskScope, earlier: Validated) -> str | None:
    """The merged code with the tests as they passed, or None if those conflict with it."""
    if not earlier.code:  # As 0.1.0 stored it.
        return await with_benchmark(scope, scope.code)

    async def onto(parent: str, commit: str) -> str:
        pin = scope.pin(f":{commit}")
        return await scope.sealed.squash(
            commit, parent, message="Merge", author=scope.author, pin=pin
        )

    # A rewritten branch leaves the two without an ancestor in common.
    sides = [await onto(earlier.code, side) for side in (scope.code, earlier.commit)]
    merged = await scope.sealed.merge(sides, pin=scope.pin(":carried"))
    return None if merged.conflicts else await onto(scope.code, merged.commit)


async def _moved(
    scope: TaskScope, old: str, new: str, concerns: Sequence[Concern]
) -> list[Concern]:
    async def moved(one: Concern) -> Concern:
        if not (one.path and one.line):
            return one
        line = await moved_line(scope.sealed, old, new, one.path, one.line)
        return one.model_copy(update={"line": line})

    return [await moved(one) for one in concerns]


async def _moved_doubts(
    scope: TaskScope, old: str, new: str, doubts: Sequence[Doubt]
) -> list[Doubt]:
    concerns = await _moved(scope, old, new, [one.concern for one in doubts])
    return [Doubt(kind=x.kind, concern=one) for x, one in zip(doubts, concerns, strict=True)]
