"""`graph`: a nested manifest."""

from graphlemon.engine import contracts, user_text
from graphlemon.engine.results import Result
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Scope
from graphlemon.graph.data import Json
from graphlemon.graph.inputs import bind_inputs
from graphlemon.graph.models import Node


async def run(scope: Scope, node: Node) -> Result:
    return await contracts.node_step(scope, node, _work)


async def _work(scope: Scope, node: Node, inputs: dict[str, Json]) -> Result:
    manifest = node.graph
    assert manifest is not None
    declared = {name: inputs[name] for name in inputs if name in manifest.inputs}
    inputs |= bind_inputs(manifest, inputs if manifest.closed else declared)
    inner = user_text.entering(contracts.scope_of_children(scope, node), node, inputs)
    return await run_graph(inner, manifest, inputs, nested=True)
