"""The stations' manifests: loading them, and running a choice of their nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from graphlemon import paths
from graphlemon.engine.results import Result, digest, result_of
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Scope
from graphlemon.errors import BadInput
from graphlemon.factory import artifacts, drawing
from graphlemon.graph.data import Json
from graphlemon.graph.documents import read_data
from graphlemon.graph.loader import load_data
from graphlemon.graph.models import Manifest, Node
from graphlemon.graph.schemas import Generated
from graphlemon.library import Library, station_files

# The nodes that each station must have, with the answer that the factory reads from each.
NODES: dict[str, dict[str, type[artifacts.Artifact] | None]] = {
    "planner": {
        "scaffold": artifacts.Scaffold,
        "draw": drawing.PlannerDrawing,
        "notes": None,
        "brd": artifacts.Brd,
        "prd": artifacts.Prd,
        "sdd": artifacts.Sdd,
        "benchmark": artifacts.Benchmark,
    },
    "coder": {
        "draw": drawing.CoderDrawing,
        "together": None,
        **dict.fromkeys(("writer", "module", "integrator", "fixer"), artifacts.Account),
    },
    "validator": {
        **dict.fromkeys(("acceptance", "suite", "guard", "checks", "review_jury")),
        "review": artifacts.Review,
    },
    "jury": {"root_cause": None, "amendment": artifacts.Amendment},
}


def load_stations(project: Path, library: Library) -> dict[str, Manifest]:
    files = station_files(project)
    if unknown := sorted(files.keys() - NODES.keys()):
        raise BadInput(
            f"{files[unknown[0]]}: there is no such station. They are: {', '.join(NODES)}."
        )
    return {name: _load(files[name], answers, library) for name, answers in NODES.items()}


def _load(
    file: Path, answers: Mapping[str, type[artifacts.Artifact] | None], library: Library
) -> Manifest:
    data = read_data(file)
    nodes = data.get("nodes") if isinstance(data, dict) else None
    for node in nodes if isinstance(nodes, list) else ():
        if isinstance(node, dict) and (answer := answers.get(str(node.get("node_id")))):
            node["output_schema"] = Generated(answer.model_json_schema())
    manifest = load_data(data, library.known, file=str(file), folder=file.parent).require()
    if missing := sorted(answers.keys() - manifest.by_id.keys()):
        raise BadInput(
            f"{file}: the factory needs the nodes {', '.join(missing)}. Start from a copy of the "
            "bundled station, and keep every node of it."
        )
    return manifest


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
    inputs: Mapping[str, Json],
    given: Mapping[str, Json] | None = None,
) -> Result:
    """Runs these nodes as a graph, in which `given` stands in for the outputs of absent ones.

    The output maps each of the nodes to its own.
    """
    visible = {
        name: Result(value, None, stamp=digest(value)) for name, value in (given or {}).items()
    }
    outputs = ", ".join(f"'{node.node_id}': nodes['{node.node_id}']" for node in nodes)
    manifest = Manifest(nodes=list(nodes), result=f"{{{outputs}}}", folder=station.folder)
    return await run_graph(replace(scope, visible=visible), manifest, inputs)


async def run_one(
    scope: Scope, station: Manifest, name: str, inputs: Mapping[str, Json], at: str | None = None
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
