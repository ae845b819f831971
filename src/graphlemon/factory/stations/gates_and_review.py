"""One pass of the Validator's graph over one tree: the gates, the experiments and the review."""

from collections.abc import Sequence

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.addresses import Address
from graphlemon.engine.results import NodeFailed
from graphlemon.factory.artifacts import Benchmark, Prd, Review
from graphlemon.factory.command_results import Effects
from graphlemon.factory.commands.running import blocking
from graphlemon.factory.concerns import Doubt
from graphlemon.factory.delivery.carrying import unreviewed
from graphlemon.factory.doubts import findings_of
from graphlemon.factory.gate_results import GateResult, Problem
from graphlemon.factory.gates import Results, all_gates
from graphlemon.factory.outputs import Validated, Validation, Vote
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.factory.review_diff import review_diff
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations.experiments import Experiments
from graphlemon.factory.stations.folding import Tested, is_test_file
from graphlemon.factory.stations.repository_gates import own_gates, own_nodes, without_mending
from graphlemon.factory.stations.running_nodes import finished, run_nodes
from graphlemon.graph import globs
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest
from graphlemon.jobs.configured_addresses import network_line
from graphlemon.journal import Failure
from graphlemon.text import listed

_MOST_TOLD = 3


class Inputs(BaseModel):
    task: str
    prd: Prd
    benchmark: Benchmark | None
    base: str
    code: str
    """The Coder's commit."""
    reviewed: bool
    """Whether this is a clean merge of a change that has passed its review."""
    diff: str
    risky: bool
    tested: Tested
    raised: list[Doubt]
    """The doubts that were known before this pass."""
    mend_diff: str
    """What has changed since the first review. It is empty for that one."""


async def run(
    scope: TaskScope,
    tested: Tested,
    raised: Sequence[Doubt] = (),
    *,
    review: Vote | None = None,
    mend_diff: str = "",
) -> Validated:
    """With a `review` that still holds, only the gates run."""
    station, commit = scope.task.stations["validator"], tested.commit
    coded = [change.path for change in await scope.mirror.changes(scope.base, scope.code)]
    touches_risk = any(globs.matches(path, scope.settings.risky_paths) for path in coded)
    changes = await scope.sealed.changes(scope.base, commit)
    # The reviewer of a task that 0.1.0 began may be under way, on the Coder's part alone.
    is_whole = "experiments" in station.by_id
    old, new = (scope.origin, commit) if is_whole else (scope.base, scope.code)
    diff = await review_diff(scope.sealed, old, new)
    inputs = Inputs(
        task=scope.text,
        prd=scope.prd,
        benchmark=scope.benchmark,
        base=scope.base,
        code=scope.code,
        reviewed=review is not None,
        diff=diff.text,
        risky=(scope.prd.risk == "high" or touches_risk) and not mend_diff,
        tested=tested,
        raised=list(raised),
        mend_diff=mend_diff,
    )
    outputs, failures = await _run(scope.in_sealed(commit), station, inputs)
    gates = {
        name: await _with_sandbox(scope, name, GateResult.read(name, outputs[name]))
        for name in all_gates()
        if name in outputs  # A run keeps the gates that it started with.
    }
    gates |= own_gates(station, scope.path, outputs, failures)
    if answer := None if review else outputs["review"] or outputs["review_jury"]:
        review = Vote.model_validate(answer)
    seen = Experiments.model_validate(outputs.get("experiments") or {})
    changed = [change.path for change in changes]
    tests = [x.path for x in await scope.sealed.changes(scope.code, commit) if x.status != "D"]
    findings = findings_of(_reviews(answer), seen.doubts, changed)
    return Validated(
        verdict=verdict(gates, approved=review is not None and review.category == "pass"),
        commit=commit,
        code=scope.code,
        changed=changed,
        tests=tests
        or [one.path for one in changes if one.status != "D" and is_test_file(one.path)],
        why_unfolded=tested.why_unfolded,
        unread=diff.unread,
        gates=gates,
        review=review,
        confined=scope.run.executor.sandboxed,
        mutation=seen.mutation,
        demonstrations=seen.demonstrations,
        mended=findings.mended,
        settled=findings.settled,
        doubts=findings.open,
        unreviewed=await unreviewed(scope, commit),
        commits=findings.commits,
    )


def _reviews(answer: Json) -> list[Review]:
    """The reviewer's answer, or each juror's."""
    if not answer:
        return []
    votes = answer.get("judgments") or [answer]
    known = [{key: vote[key] for key in vote.keys() & Review.model_fields} for vote in votes]
    # A repository's own jury may have other categories.
    for one in known:
        one["category"] = "pass" if one["category"] == "pass" else "fail"
    return [Review.model_validate({"detail": "", **one}) for one in known]


def failed(gates: Results) -> Results:
    return {name: gate for name, gate in gates.items() if gate.status == "failed"}


def verdict(gates: Results, *, approved: bool) -> Validation:
    """Where it is plain who must mend a failure, no jury is needed."""
    usual = {name: gate.mender for name, gate in all_gates().items()}
    menders = {
        problem.mender or usual.get(name)
        for name, gate in failed(gates).items()
        for problem in gate.problems
    }
    if "coder" in menders:
        return "broke_rules"
    if menders == {"tester"}:
        return "benchmark_at_fault"
    return "passed" if approved and not failed(gates) else "failed"


async def _run(
    scope: TaskScope, station: Manifest, inputs: Inputs
) -> tuple[dict[str, Json], Sequence[Failure]]:
    """A command of the repository's own that fails is a verdict on the change, and no crash."""
    try:
        result = await run_nodes(scope, "validator", without_mending(station), inputs)
    except NodeFailed as stop:
        own = [paths.child(scope.path, one.node_id) for one in own_nodes(station) if one.run]
        if not all(any(paths.is_within(one.path, path) for path in own) for one in stop.failures):
            raise
        ends = {name: finished(scope, name) for name in station.by_id}
        return {name: end and end.output for name, end in ends.items()}, stop.failures
    return result.output, result.failures


async def _with_sandbox(scope: TaskScope, name: str, gate: GateResult) -> GateResult:
    """Adds the connections that the sandbox blocked, and the caps that it held.

    A cap fails the gate in whichever of its runs it was hit, so no rerun can excuse that.
    """
    path = paths.child(scope.path, name)
    inside = (row for row in scope.rows("run") if paths.is_within(row.path, path))
    rows = [row for row in inside if row.stamp and row.commit != scope.base]
    runs = [Effects.model_validate(row.output) for row in rows]
    # These explain the gate's own problems, so they must not change who mends those.
    mender = gate.problems[0].mender if gate.problems else None
    limits = dict.fromkeys(run.limit for run in runs if run.limit)
    said = [f"A command of the gate '{name}' hit a cap. {limit}" for limit in limits]
    notes, has_failed = gate.notes + said, bool(said) or gate.status == "failed"
    blocked = sorted({address for run in runs for address in run.blocked})
    # A test that was skipped, or excused as an old failure, may only have lacked its connection.
    is_red = any(row.output.get("code") for row in rows)
    if blocked and (gate.status != "passed" or gate.skipped or is_red):
        fix = f"To allow that, put this in {SETTINGS_FILE}: {network_line(scope.settings, blocked)}"
        fix = "A backtest has no network." if scope.repository.stands_for else fix
        notes += [f"The sandbox blocked {listed(blocked)}. {fix}"]
        if has_failed or gate.lost:  # The guard fails for tests that newly skip.
            told = [one for one in blocked if await _is_public(scope, Address.parse(one))]
            said.append(blocking(told[:_MOST_TOLD]))
    problems = [Problem(summary=summary, mender=mender) for summary in said]
    changes = {"problems": problems + gate.problems, "notes": notes}
    return gate.model_copy(update=changes | {"status": "failed" if has_failed else gate.status})


async def _is_public(scope: TaskScope, address: Address) -> bool:
    """Code that runs beside the Benchmark could spell that out in the names that it looks up."""
    return address.is_loopback or await scope.mirror.mentions(scope.code, address.host)
