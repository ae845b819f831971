"""`on_error: continue`: a failure becomes null, and is listed in the run's failures."""

from collections.abc import Sequence

from graphlemon.engine import node_digests
from graphlemon.engine.results import NodeFailed, Result, failures_of
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body, cause, is_ruled, recall_ruling, rule, settle, withdraw
from graphlemon.graph.models import Node
from graphlemon.journal import Failure, Status


def applies(node: Node) -> bool:
    return node.on_error == "continue"


async def run(scope: Scope, node: Node, body: Body) -> Result:
    return await tolerating(scope, node.kind, node_digests.from_modifier(node, "on_error"), body)


async def tolerating(scope: Scope, kind: str, definition: str, body: Body) -> Result:
    # The null is journalled: dependants have acted on it, so a resume must not try again.
    fingerprint = scope.fingerprint(["tolerated", definition])
    if found := recall_ruling(scope, fingerprint):
        return found
    try:
        return await body(scope)
    except NodeFailed as stop:
        replaced = scope.run.journal.ruling(scope.path)
        ruling = rule(
            scope,
            kind,
            Status.FAILED,
            fingerprint=fingerprint,
            event="node_tolerated",
            error=cause(scope.path, stop),
            passed_on=stop.arose_inside(scope.path),
            inputs=replaced and replaced.inputs,  # Where `verify` counts its generations.
        )
        return await settle(scope, ruling, Result(None, scope.commit, tuple(stop.failures)))


def require_a_success(
    scope: Scope, child_paths: Sequence[str], results: Sequence[Result], what: str
) -> None:
    """Fails a node if each of its items, or rounds, failed and was tolerated."""
    if child_paths and all(is_ruled(scope, path, Status.FAILED) for path in child_paths):
        for path in child_paths:
            withdraw(scope, scope.run.journal.ruling(path))
        own = Failure(scope.path, f"every one of its {len(child_paths)} {what} failed")
        raise NodeFailed([own, *failures_of(results)])
