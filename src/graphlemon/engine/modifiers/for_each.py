"""`for_each`: the body once for each item, in parallel. No item waits for another."""

from collections.abc import Awaitable
from functools import partial

from graphlemon import paths
from graphlemon.engine import node_digests
from graphlemon.engine.joins import join
from graphlemon.engine.modifiers.on_error import require_a_success
from graphlemon.engine.parallel import run_children
from graphlemon.engine.results import Result, failures_of, require_all
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body, step
from graphlemon.errors import BadInput
from graphlemon.graph.data import MAX_ITEMS, Json, describe
from graphlemon.graph.expressions import evaluate
from graphlemon.graph.models import Node
from graphlemon.graph.topology import fewest_calls
from graphlemon.journal import NodeRecord

# The first items that are texts, such as file names, are journalled for displays to name them by.
_LABELS, _LONGEST_LABEL = 500, 100


def applies(node: Node) -> bool:
    return node.has("for_each")


async def run(scope: Scope, node: Node, body: Body) -> Result:
    work = partial(_fan_out, scope, node, body)
    return await step(scope, node.kind, node_digests.from_modifier(node, "for_each"), work)


async def _fan_out(scope: Scope, node: Node, body: Body, _: NodeRecord) -> Result:
    items = _items(scope, node)
    if calls := node.cached("calls per item", lambda: _calls_per_item(node)):
        scope.run.admission.require_calls_left(scope.path, calls * len(items))
    scope.run.size.expect(scope.path, len(items))
    texts = [item if isinstance(item, str) else None for item in items[:_LABELS]]
    labels = [text and text[:_LONGEST_LABEL] for text in scope.run.journal.secrets.hide_in(texts)]
    first = {"first": scope.first_item} if scope.first_item else {}
    scope.run.journal.note("node_fanned_out", scope.path, items=len(items), labels=labels, **first)
    child_paths = [paths.item(scope.path, scope.first_item + index) for index in range(len(items))]

    def one(index: int) -> Awaitable[Result]:
        names = {**scope.names, "item": items[index], "index": index}
        inner = scope.but(path=child_paths[index], names=names).after(items[index])
        # Earlier items go first, or a pipeline's first stage would fill the queue.
        return body(inner.behind(index))

    results = require_all(await run_children(one, range(len(items)), node.concurrency))
    require_a_success(scope, child_paths, results, "items")
    commit = await join(scope.child(":join"), (result.commit for result in results))
    return Result([result.output for result in results], commit, failures_of(results))


def _items(scope: Scope, node: Node) -> list[Json]:
    items = evaluate(node.for_each, scope.names)
    if not isinstance(items, list):
        fix = " For a node that may be skipped, add `| coalesce([])`." if items is None else ""
        raise BadInput(
            f"`for_each: {node.for_each}` must give a list, but gave {describe(items)}.{fix}"
        )
    if len(items) > MAX_ITEMS:
        raise BadInput(
            f"`for_each` has {len(items):,} items, and the limit is {MAX_ITEMS:,}. "
            "Group them with the `batch` filter."
        )
    return items


def _calls_per_item(node: Node) -> int:
    return fewest_calls(node.model_copy(update={"for_each": None, "when": None}))[0]
