"""`repeat`: rounds, each starting from the last one's commit, until a condition or until dry."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial

from graphlemon import paths
from graphlemon.engine import node_digests
from graphlemon.engine.modifiers import on_error
from graphlemon.engine.results import NodeFailed, Result, digest, failures_of
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body, step
from graphlemon.errors import BadInput
from graphlemon.graph.data import Json, describe
from graphlemon.graph.expressions import ExpressionError, evaluate, holds
from graphlemon.graph.models import Node, Repeat, UntilDry, whole
from graphlemon.journal import Failure, NodeRecord
from graphlemon.text import head


def applies(node: Node) -> bool:
    return node.repeat is not None


async def run(scope: Scope, node: Node, body: Body) -> Result:
    assert node.repeat is not None
    if node.repeat.until_dry and on_error.applies(node):
        # Each round is tolerated alone, so that one crash does not lose what the others found.
        one_round = node_digests.from_modifier(node, "best_of")
        body = partial(on_error.tolerating, kind=node.kind, definition=one_round, body=body)
    work = partial(_until_dry if node.repeat.until_dry else _until, scope, node.repeat, body)
    return await step(scope, node.kind, node_digests.from_modifier(node, "repeat"), work)


async def _rounds(
    scope: Scope, spec: Repeat, body: Body, seen: dict[str, Json]
) -> AsyncIterator[tuple[Result, Json]]:
    """Each round's result, and the names that its condition sees. `seen` grows between rounds."""
    last = Result(None, scope.commit)
    for number in range(1, spec.max_rounds + 1):
        inner = scope.at(paths.in_round(scope.path, number)).on(last.commit)
        inner = inner.seeing(round=number, previous=last.output, seen=list(seen.values()))
        last = await body(inner.after(last.stamp, list(seen)))
        yield last, {**inner.names, "output": last.output}


async def _until(scope: Scope, spec: Repeat, body: Body, _: NodeRecord) -> Result:
    results = []
    async for result, names in _rounds(scope, spec, body, {}):
        results.append(result)
        if holds(spec.until, names):
            return replace(result, failures=failures_of(results))
    last = replace(results[-1], failures=failures_of(results))
    return _at_limit(scope, spec, last, f"`until: {spec.until}` did not come true", default="fail")


async def _until_dry(scope: Scope, spec: Repeat, body: Body, _: NodeRecord) -> Result:
    dry = spec.until_dry
    assert dry is not None
    seen: dict[str, Json] = {}
    results, dry_rounds = [], 0
    async for result, names in _rounds(scope, spec, body, seen):
        results.append(result)
        known = len(seen)
        for item in _found(dry, names, damaged=bool(result.failures)):
            seen.setdefault(_identity(dry, item), item)
        # Finders that crashed found nothing, which says nothing about what is left to find.
        dry_rounds = dry_rounds + 1 if len(seen) == known and not result.failures else 0
        if dry_rounds == dry.rounds:
            break
    child_paths = [paths.in_round(scope.path, number + 1) for number in range(len(results))]
    on_error.require_a_success(scope, child_paths, results, "rounds")
    found = Result(list(seen.values()), results[-1].commit, failures_of(results))
    if dry_rounds == dry.rounds:
        return found
    return _at_limit(scope, spec, found, "it did not run dry", default="continue")


def _found(dry: UntilDry, names: Json, *, damaged: bool) -> list[Json]:
    """A round's items. A finder that failed left a null, which is no item and has no fields."""
    try:
        items = evaluate(dry.items, names)
    except ExpressionError:
        if damaged:
            return []
        raise
    if items is None and damaged:
        return []
    if not isinstance(items, list):
        raise BadInput(f"`items: {dry.items}` must give a list, but gave {describe(items)}.")
    return [item for item in items if item is not None]


def _identity(dry: UntilDry, item: Json) -> str:
    text = json.dumps([_field(item, key) for key in dry.key] if dry.key else item)
    # Line 12 and line 12.0 are one finding.
    return digest(json.loads(text, parse_float=lambda number: whole(float(number))))


def _field(item: Json, key: str) -> Json:
    value = item
    for name in key.split("."):
        if not isinstance(value, dict) or name not in value:
            raise BadInput(
                f"`key` names '{key}', which this item lacks: {head(repr(item), 200)}. "
                "Make it a required field in the output_schema."
            )
        value = value[name]
    return value


def _at_limit(scope: Scope, spec: Repeat, last: Result, why: str, *, default: str) -> Result:
    failures = (*last.failures, Failure(scope.path, f"{why} within max_rounds ({spec.max_rounds})"))
    if (spec.on_limit or default) == "fail":
        raise NodeFailed(failures, retry=False)
    return replace(last, failures=failures)
