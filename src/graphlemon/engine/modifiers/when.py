"""`when`: skips a node, whose output is then null."""

from graphlemon.engine import steps
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body, rule
from graphlemon.graph.expressions import ExpressionError, holds
from graphlemon.graph.models import Node
from graphlemon.journal import Status


def applies(node: Node) -> bool:
    return node.has("when")


async def run(scope: Scope, node: Node, body: Body) -> Result:
    try:
        wanted = holds(node.when, scope.names)
    except ExpressionError as error:
        raise steps.rule_failed(scope, node.kind, error) from None
    if wanted:
        return await body(scope)
    fingerprint = scope.fingerprint("skipped")
    if found := steps.recall_ruling(scope, fingerprint):
        return found
    steps.supersede_earlier(scope)
    ruling = rule(scope, node.kind, Status.SKIPPED, fingerprint=fingerprint, event="node_skipped")
    return await steps.settle(scope, ruling, Result(None, scope.commit))
