"""The Validator: it folds the tests, runs the gates and the review, and has small faults mended."""

from collections.abc import Iterable, Sequence

from graphlemon.factory.benchmark_files import with_benchmark
from graphlemon.factory.concerns import Concern
from graphlemon.factory.doubts import Doubt, Kind, of_caveats, of_gates
from graphlemon.factory.moved_lines import moved_commits, moved_line
from graphlemon.factory.outputs import Coded, Merged, Validated
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations import folding, gates_and_review, mending
from graphlemon.factory.stations.folding import Tested
from graphlemon.factory.stations.gates_and_review import Pass, failed
from graphlemon.text import head

_LONGEST_MEND = 40_000
_KEPT_BY_A_CLEAN_MERGE = {"mutation", "demonstrations", "caveats", "why_unfolded"}


async def validate(scope: TaskScope) -> Validated:
    caveats = _caveats(one for coded in scope.history.all(Coded) for one in coded.caveats)
    changed = [change.path for change in await scope.mirror.changes(scope.base, scope.code)]
    plain = await folding.unfolded(scope)
    tested = await folding.fold(scope, plain)
    left = scope.task.revises.concerns if scope.task.revises else []
    left = await _moved(scope, scope.start, tested.commit, left)
    raised = [*(Doubt(kind=Kind.EARLIER, concern=x) for x in left), *of_caveats(caveats, changed)]
    first = await gates_and_review.run(scope, tested, raised)
    if tested.is_folded and (blamed := _blamed_on_the_fold(first.validated)):
        # If the test only comes and goes, the second run would hide that.
        concern = Concern(reason=f"With the tests folded, and not without: {blamed}")
        raised.append(Doubt(kind=Kind.UNSEEN, concern=concern))
        tested = plain.model_copy(update={"why_unfolded": "The gates failed with them folded."})
        first = await gates_and_review.run(scope.child("unfolded"), tested, raised)
    validated = first.validated.model_copy(update={"caveats": caveats})
    can_mend = "mender" in scope.task.stations["validator"].by_id
    if validated.verdict == "passed" and first.findings.mends and can_mend:
        return await _mended(scope, tested, first, caveats) or validated
    return validated


def _caveats(texts: Iterable[str]) -> list[str]:
    return [*dict.fromkeys(filter(None, map(str.strip, texts)))]


def _blamed_on_the_fold(validated: Validated) -> str | None:
    """A sealed problem is one that the Coder's commit does not have by itself."""
    gates = failed(validated.gates)
    if not gates or gates.keys() - {"suite", "checks"}:
        return None
    is_ours = all(any(one.sealed for one in gate.problems) for gate in gates.values())
    return validated.problems[0].summary if is_ours else None


async def _mended(
    scope: TaskScope, tested: Tested, first: Pass, caveats: list[str]
) -> Validated | None:
    """Gives None if the mend fails. What passed before it then stands, with its concerns."""
    if (mended := await mending.mend(scope, tested, first.findings.mends)) is None:
        return None
    old, new = tested.commit, mended.tested.commit
    changed = [change.path for change in await scope.sealed.changes(scope.base, new)]
    raised = [
        Doubt(kind=one.kind, concern=(await _moved(scope, old, new, [one.concern]))[0])
        for one in first.findings.open
        if one.kind <= Kind.CAVEAT  # The experiments find the others again.
    ]
    added = [one for one in _caveats(mended.caveats) if one not in caveats]
    diff = head(await scope.sealed.diff(old, new), _LONGEST_MEND)
    raised += of_caveats(added, changed)
    second = await gates_and_review.run(mended.scope, mended.tested, raised, mend_diff=diff)
    if (validated := second.validated).verdict != "passed":
        return None
    before = await _moved(scope, old, new, first.findings.settled)
    settled = [one for one in before if any(one.reason.startswith(x) for x in caveats)]
    commits = validated.commits or await moved_commits(
        scope.sealed, old, new, first.findings.commits
    )
    kept = {"caveats": caveats + added, "settled": settled + validated.settled, "commits": commits}
    return validated.model_copy(update=kept)


async def validate_again(scope: TaskScope) -> Validated:
    """In the merge queue a clean merge keeps its review. What a resolver wrote has had none."""
    earlier = scope.history.last(Validated)
    if scope.history.last(Merged).resolved or not (commit := await _carried(scope, earlier)):
        return await validate(scope)
    now = (
        await gates_and_review.run(scope, Tested(commit=commit), review=earlier.review)
    ).validated
    old, of_the_gates = earlier.commit, of_gates(earlier)
    concerns = [one for one in earlier.concerns if one not in of_the_gates]
    kept = {name: getattr(earlier, name) for name in _KEPT_BY_A_CLEAN_MERGE} | {
        "concerns": now.concerns + await _moved(scope, old, commit, concerns),
        "mended": await _moved(scope, old, commit, earlier.mended),
        "settled": await _moved(scope, old, commit, earlier.settled),
        "commits": await moved_commits(scope.sealed, old, commit, earlier.commits),
    }
    return now.model_copy(update=kept)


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
