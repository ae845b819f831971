"""The Validator: the gates, and then a review, on the Coder's commit with the Benchmark added."""

from collections.abc import Sequence

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.engine.results import NodeFailed
from graphlemon.factory.artifacts import Benchmark, Prd
from graphlemon.factory.benchmark_files import with_benchmark
from graphlemon.factory.gate_results import GateResult
from graphlemon.factory.gates import Results, all_gates
from graphlemon.factory.outputs import Merged, Validated, Validation, Vote
from graphlemon.factory.review_diff import review_diff
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations.nodes import finished, run_nodes
from graphlemon.factory.stations.repository_gates import own_gates, own_nodes, without_mending
from graphlemon.factory.stations.sandbox_findings import with_sandbox
from graphlemon.graph import globs
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest
from graphlemon.journal import Failure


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
        name: await with_sandbox(scope, name, GateResult.read(name, outputs[name]))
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
    history = scope.history
    review = None if history.last(Merged).resolved else history.last(Validated).review
    return await validate(scope, review)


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
        result = await run_nodes(scope, station, without_mending(station), inputs)
    except NodeFailed as stop:
        own = [paths.child(scope.path, one.node_id) for one in own_nodes(station) if one.run]
        if not all(any(paths.is_within(one.path, path) for path in own) for one in stop.failures):
            raise
        ends = {name: finished(scope, name) for name in station.by_id}
        return {name: end and end.output for name, end in ends.items()}, stop.failures
    return result.output, result.failures
