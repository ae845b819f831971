"""`value`: an expression."""

from graphlemon.engine import contracts
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import evaluate
from graphlemon.graph.models import Node


async def run(scope: Scope, node: Node) -> Result:
    return await contracts.node_step(scope, node, _work)


async def _work(scope: Scope, node: Node, inputs: dict[str, Json]) -> Result:
    return Result(evaluate(node.value, scope.names), scope.commit)
