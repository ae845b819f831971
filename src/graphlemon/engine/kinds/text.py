"""`text`: a template."""

from graphlemon.engine import contracts, definitions
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import step
from graphlemon.graph.expressions import render
from graphlemon.graph.models import Node
from graphlemon.journal import NodeRecord


async def run(scope: Scope, node: Node) -> Result:
    async def work(row: NodeRecord) -> Result:
        assert node.text is not None
        contracts.checked_inputs(scope, node, row)
        return contracts.checked_output(node, Result(render(node.text, scope.names), scope.commit))

    return await step(scope, "text", definitions.body(node), work)
