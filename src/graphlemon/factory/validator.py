"""The Validator: the gates, and then a review, on the Coder's commit with the Benchmark added."""

from graphlemon.engine.scope import Scope
from graphlemon.factory.benchmark import with_benchmark
from graphlemon.factory.case import Case
from graphlemon.factory.gates.verdicts import GATES, read_gate
from graphlemon.factory.stations import run_nodes
from graphlemon.graph import globs
from graphlemon.graph.data import Json
from graphlemon.text import head

_LONGEST_DIFF = 60_000


async def validate(scope: Scope, case: Case, review: Json = None) -> Json:
    """With a `review` that still holds, only the gates run."""
    station, commit = case.task.stations["validator"], await with_benchmark(scope, case, case.code)
    changed = [change.path for change in await case.mirror.changes(case.base, case.code)]
    touches_risk = any(globs.matches(path, case.settings.risky_paths) for path in changed)
    inputs = {
        "task": case.words,
        "prd": case.plan["prd"],
        "benchmark": case.plan["benchmark"],
        "base": case.base,
        "code": case.code,
        "reviewed": review is not None,
        "diff": await diff(case),
        "risky": case.prd.risk == "high" or touches_risk,
    }
    result = await run_nodes(
        case.within(scope, case.sealed, commit), station, station.nodes, inputs
    )
    gates = {name: read_gate(name, result.output[name]) for name in GATES}
    review = review or result.output["review"] or result.output["review_jury"]
    failed = {name for name, gate in gates.items() if gate.status == "failed"}
    if failed & {"guard", "checks"}:
        verdict = "broke_rules"
    else:
        verdict = "passed" if not failed and review and review["category"] == "pass" else "failed"
    return {
        "verdict": verdict,
        "commit": commit,
        "changed": changed,
        "gates": {name: gate.model_dump() for name, gate in gates.items()},
        "review": review,
        "confined": scope.run.executor.sandboxed,
    }


async def diff(case: Case) -> str:
    return head(await case.mirror.diff(case.base, case.code), _LONGEST_DIFF)
