"""The Validator: the gates, and then a review, on the Coder's commit with the Benchmark added."""

from collections.abc import Sequence

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.addresses import Address
from graphlemon.engine.results import NodeFailed
from graphlemon.factory.artifacts import Benchmark, Prd
from graphlemon.factory.benchmark_files import with_benchmark
from graphlemon.factory.command_results import Effects
from graphlemon.factory.commands.running import blocking
from graphlemon.factory.gate_results import GateResult, Problem
from graphlemon.factory.gates import Results, all_gates
from graphlemon.factory.outputs import Merged, Validated, Validation, Vote
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.factory.review_diff import review_diff
from graphlemon.factory.scope import TaskScope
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


async def validate(scope: TaskScope, review: Vote | None = None) -> Validated:
    """With a `review` that still holds, only the gates run."""
    station, commit = scope.task.stations["validator"], await with_benchmark(scope, scope.code)
    changed = [change.path for change in await scope.mirror.changes(scope.base, scope.code)]
    touches_risk = any(globs.matches(path, scope.settings.risky_paths) for path in changed)
    diff = await review_diff(scope.mirror, scope.base, scope.code)
    inputs = Inputs(
        task=scope.text,
        prd=scope.prd,
        benchmark=scope.benchmark,
        base=scope.base,
        code=scope.code,
        reviewed=review is not None,
        diff=diff.text,
        risky=scope.prd.risk == "high" or touches_risk,
    )
    outputs, failures = await _run(scope.in_sealed(commit), station, inputs)
    gates = {
        name: await _with_sandbox(scope, name, GateResult.read(name, outputs[name]))
        for name in all_gates()
        if name in outputs  # A run keeps the gates that it started with.
    }
    gates |= own_gates(station, scope.path, outputs, failures)
    if review is None and (answer := outputs["review"] or outputs["review_jury"]):
        review = Vote.model_validate(answer)
    return Validated(
        verdict=verdict(gates, approved=review is not None and review.category == "pass"),
        commit=commit,
        changed=changed,
        unread=diff.unread,
        gates=gates,
        review=review,
        confined=scope.run.executor.sandboxed,
    )


async def validate_again(scope: TaskScope) -> Validated:
    """In the merge queue a clean merge keeps its review. What a resolver wrote has had none."""
    is_clean = not scope.history.last(Merged).resolved
    return await validate(scope, scope.history.last(Validated).review if is_clean else None)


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
