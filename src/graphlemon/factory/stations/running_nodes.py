"""Running a choice of a station's nodes, and finding what they gave."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.engine.results import Result, digest, result_of
from graphlemon.engine.scheduler import run_graph
from graphlemon.factory.scope import TaskScope
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest, Node
from graphlemon.graph.references import reads
from graphlemon.graph.topology import dependencies


def adapted(template: Node, node_id: str, **changes: Json) -> Node:
    """A node from a template. `inputs` are added to its own, and None changes nothing."""
    given = {key: value for key, value in changes.items() if value is not None}
    if "inputs" in given:
        given["inputs"] = template.inputs | given["inputs"]
    return template.model_copy(update={"node_id": node_id, **given})


async def run_nodes(
    scope: TaskScope,
    station: str,
    nodes: Sequence[Node | str],
    inputs: BaseModel,
    given: BaseModel | None = None,
    own_inputs: Mapping[str, Mapping[str, Json]] | None = None,
    only_sealed: str | None = None,
) -> Result:
    """Runs these nodes as a graph, with those of the station's others that they read.

    A name in `nodes` means the station's node. Each field of `given` stands in for the output of
    an absent node. The result's output maps each node to its own. With `only_sealed`, all but that
    node and those after it work in the mirror, so that no shell of theirs can read its work.
    """
    values = given.model_dump() if given else {}
    visible = {name: Result(value, None, stamp=digest(value)) for name, value in values.items()}
    frozen = scope.task.stations[station]
    chosen = [frozen.by_id[one] if isinstance(one, str) else one for one in nodes]
    for node in chosen:
        absent = reads(node).nodes - {one.node_id for one in chosen} - visible.keys()
        chosen += [frozen.by_id[name] for name in sorted(absent)]
    outputs = ", ".join(f"'{node.node_id}': nodes['{node.node_id}']" for node in chosen)
    manifest = Manifest(nodes=chosen, result=f"{{{outputs}}}", folder=frozen.folder)
    scope = replace(scope, visible=visible)
    apart = _not_after(manifest, only_sealed) if only_sealed else []
    stores = dict.fromkeys(apart, str(scope.mirror.path))
    return await run_graph(
        scope, manifest, inputs.model_dump(), own_inputs=own_inputs, own_stores=stores
    )


def _not_after(manifest: Manifest, first: str) -> list[str]:
    needs, after = dependencies(manifest), {first}
    for name in TopologicalSorter(needs).static_order():
        if after.intersection(needs[name]):
            after.add(name)
    return [name for name in needs if name not in after]


async def run_one(
    scope: TaskScope, station: str, name: str, inputs: BaseModel, at: str | None = None
) -> Result:
    """Runs one of a station's nodes by itself, as the child `at` or under its own name."""
    node = adapted(scope.task.stations[station].by_id[name], at or name)
    result = await run_nodes(scope, station, [node], inputs)
    return replace(result, output=result.output[at or name])


def finished(scope: TaskScope, name: str) -> Result | None:
    """The result of a node that passed its checks, even if its graph has failed."""
    journal, path = scope.run.journal, paths.child(scope.path, name)
    rows = (journal.ruling(path), journal.last_attempt(path))
    row = next((row for row in rows if row and not row.superseded), None)
    return result_of(row) if row and row.stamp and path in scope.run.visited else None


def last_try(scope: TaskScope, name: str) -> Result | None:
    """What an agent last gave, whatever its checks made of that."""
    path = paths.child(scope.path, name)
    if path not in scope.run.visited:  # Any rows there are from before a redo.
        return None
    own = (row for row in scope.rows("agent") if row.attempt and row.path.partition("~")[0] == path)
    # The agents that check a later generation lie under its path.
    tries = [row for row in own if row.stamp and "/" not in row.path.removeprefix(path)]
    return result_of(max(tries, key=lambda row: row.started_at)) if tries else None
