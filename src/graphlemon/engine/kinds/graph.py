"""`graph`: a nested manifest."""

from graphlemon.engine import contracts, definitions, user_text
from graphlemon.engine.results import Result
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import step
from graphlemon.graph.inputs import bind_inputs
from graphlemon.graph.models import Manifest, Node
from graphlemon.journal import NodeRecord


async def run(scope: Scope, node: Node) -> Result:
    async def work(row: NodeRecord) -> Result:
        manifest = node.graph
        assert isinstance(manifest, Manifest)
        inputs = contracts.checked_inputs(scope, node, row)
        declared = {name: inputs[name] for name in inputs if name in manifest.inputs}
        inputs |= bind_inputs(manifest, inputs if manifest.closed else declared)
        inner = user_text.entering(contracts.scope_of_children(scope, node), node, inputs)
        result = await run_graph(inner, manifest, inputs, nested=True)
        return contracts.checked_output(node, result)

    return await step(scope, "graph", definitions.body(node), work, timeout=node.timeout_seconds)
