"""`text`: a template."""

from graphlemon.engine import contracts
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import render
from graphlemon.graph.models import Node


async def run(scope: Scope, node: Node) -> Result:
    return await contracts.node_step(scope, node, _work)


async def _work(scope: Scope, node: Node, inputs: dict[str, Json]) -> Result:
    assert node.text is not None
    return Result(render(node.text, scope.names), scope.commit)
