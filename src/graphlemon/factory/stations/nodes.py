"""Running a choice of a station's nodes, and finding what they gave."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.engine.results import Result, digest, result_of
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Scope
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest, Node
from graphlemon.graph.references import reads


def adapted(template: Node, node_id: str, **changes: Json) -> Node:
    """A node from a template. `inputs` are added to its own, and None changes nothing."""
    given = {key: value for key, value in changes.items() if value is not None}
    if "inputs" in given:
        given["inputs"] = template.inputs | given["inputs"]
    return template.model_copy(update={"node_id": node_id, **given})


async def run_nodes(
    scope: Scope,
    station: Manifest,
    nodes: Sequence[Node],
    inputs: BaseModel,
    given: BaseModel | None = None,
    own_inputs: Mapping[str, Mapping[str, Json]] | None = None,
) -> Result:
    """Runs these nodes as a graph, with those of the station's others that they read.

    Each field of `given` stands in for the output of an absent node. The result's output maps
    each node to its own.
    """
    values = given.model_dump() if given else {}
    visible = {name: Result(value, None, stamp=digest(value)) for name, value in values.items()}
    chosen = list(nodes)
    for node in chosen:
        absent = reads(node).nodes - {one.node_id for one in chosen} - visible.keys()
        chosen += [station.by_id[name] for name in sorted(absent)]
    outputs = ", ".join(f"'{node.node_id}': nodes['{node.node_id}']" for node in chosen)
    manifest = Manifest(nodes=chosen, result=f"{{{outputs}}}", folder=station.folder)
    scope = replace(scope, visible=visible)
    return await run_graph(scope, manifest, inputs.model_dump(), own_inputs=own_inputs)


async def run_one(
    scope: Scope, station: Manifest, name: str, inputs: BaseModel, at: str | None = None
) -> Result:
    """Runs one of a station's nodes by itself, as the child `at` or under its own name."""
    result = await run_nodes(scope, station, [adapted(station.by_id[name], at or name)], inputs)
    return replace(result, output=result.output[at or name])


def finished(scope: Scope, name: str) -> Result | None:
    """The result of a node that passed its checks, even if its graph has failed."""
    journal, path = scope.run.journal, paths.child(scope.path, name)
    rows = (journal.ruling(path), journal.last_attempt(path))
    row = next((row for row in rows if row and not row.superseded), None)
    return result_of(row) if row and row.stamp and path in scope.run.visited else None


def last_try(scope: Scope, name: str) -> Result | None:
    """What an agent last gave, whatever its checks made of that."""
    path = paths.child(scope.path, name)
    if path not in scope.run.visited:  # Any rows there are from before a redo.
        return None
    rows = (row for row in scope.run.journal.rows() if row.attempt and not row.superseded)
    own = (row for row in rows if row.path.partition("~")[0] == path and row.kind == "agent")
    # The agents that check a later generation lie under its path.
    tries = [row for row in own if row.stamp and "/" not in row.path.removeprefix(path)]
    return result_of(max(tries, key=lambda row: row.started_at)) if tries else None
