"""The narrow form in which the Planner and the Coder draw their graphs, and its checks."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import Literal, Self

from pydantic import BaseModel, Field

from graphlemon.errors import did_you_mean
from graphlemon.factory.artifacts import Artifact, Module, Prd, Sdd, as_check, bad_names, repeats
from graphlemon.graph import globs

MOST_NODES = 24
# What each of the Planner's artifacts is given, whether or not the drawing says so.
GIVEN = {"brd": (), "prd": ("brd",), "sdd": ("prd",), "benchmark": ("prd",)}


class Drawn(Artifact):
    node_id: str
    artifact_type: str
    brief: str
    depends_on: list[str] = Field(default=[], description="The ids of other nodes.")
    model: Literal["haiku", "sonnet", "opus"] | None = None


class PlannerNode(Drawn):
    artifact_type: Literal["notes", "brd", "prd", "sdd", "benchmark"]


class CoderNode(Drawn):
    artifact_type: Literal["module"]
    writes: list[str] = Field(default=[], description="Leave it out to keep the SDD's.")


class PlannerGraph(Artifact):
    size: Literal["small", "large", "unclear"]
    prd: Prd | None = Field(default=None, description="For a small task.")
    edges: list[str] = Field(default=[], description="For each edge, what flows along it.")
    nodes: list[PlannerNode] = Field(default=[], max_length=MOST_NODES)
    question: str = Field(default="", description="For an unclear task.")

    def canonical(self) -> list[PlannerNode]:
        """The nodes, with each artifact named after its type and given what it always is."""
        names = {n.node_id: n.artifact_type for n in self.nodes if n.artifact_type in GIVEN}
        drawn = set(names.values())
        nodes = []
        for node in self.nodes:
            needs = [names.get(name, name) for name in node.depends_on]
            needs += [name for name in GIVEN.get(node.artifact_type, ()) if name in drawn]
            changes = {"node_id": names.get(node.node_id, node.node_id)}
            nodes.append(node.model_copy(update=changes | {"depends_on": [*dict.fromkeys(needs)]}))
        return nodes


class Assignment(BaseModel):
    """What one coder is told of its module."""

    name: str
    brief: str
    writes: list[str]
    test_command: str


class CoderGraph(Artifact):
    edges: list[str] = Field(default=[], description="For each edge, what flows along it.")
    nodes: list[CoderNode] = Field(min_length=1, max_length=MOST_NODES)

    @classmethod
    def of_one(cls, module: Module) -> Self:
        node = CoderNode(node_id=module.name, artifact_type="module", brief=module.purpose)
        return cls(nodes=[node])

    def modules(self, sdd: Sdd) -> dict[str, Assignment]:
        designed = {module.name: module for module in sdd.modules}
        return {
            node.node_id: Assignment(
                name=node.node_id,
                brief=node.brief,
                writes=node.writes or designed[node.node_id].writes,
                test_command=designed[node.node_id].test_command,
            )
            for node in self.nodes
        }


def check_planner_graph(output: PlannerGraph) -> bool | str:
    return as_check(_planner_objections(output))


def check_coder_graph(output: CoderGraph, sdd: Sdd, revising: bool = False) -> bool | str:
    drawn = {node.node_id for node in output.nodes}
    forgotten = [
        f"Nobody builds the module '{module.name}'. Give it a node."
        for module in sdd.modules
        if module.name not in drawn and not revising
    ]
    return as_check([*_coder_objections(output, sdd), *forgotten])


def _planner_objections(graph: PlannerGraph) -> Iterator[str]:
    if graph.size == "unclear":
        if not graph.question.strip():
            yield "An unclear task needs a `question` for its author."
    elif graph.size == "large":
        yield from _large_objections(graph)
    elif graph.prd is None:
        yield "A small task needs its `prd`."
    else:
        yield from graph.prd.objections()


def _large_objections(graph: PlannerGraph) -> Iterator[str]:
    types: list[str] = [node.artifact_type for node in graph.nodes]
    mistakes = [
        f"The drawing has {types.count(kind)} nodes of type `{kind}`, and needs one."
        for kind in GIVEN
        if types.count(kind) != 1 and (kind != "brd" or kind in types)
    ]
    mistakes += repeats((node.node_id for node in graph.nodes), "node")
    mistakes += [
        f"'{node.node_id}' is the name of an artifact. Give these notes another."
        for node in graph.nodes
        if node.artifact_type == "notes" and node.node_id in GIVEN
    ]
    nodes = graph.canonical()
    mistakes = mistakes or list(_edge_objections(nodes))
    yield from mistakes
    for node in nodes:
        if "benchmark" in node.depends_on:
            yield f"'{node.node_id}' depends on the Benchmark, which nobody else may see."
    if not mistakes and "sdd" in _upstream(nodes)["benchmark"]:
        yield "The Benchmark depends on the SDD. It tests the PRD, and runs beside the SDD."


def _coder_objections(graph: CoderGraph, sdd: Sdd) -> Iterator[str]:
    names = [module.name for module in sdd.modules]
    mistakes = [
        f"'{node.node_id}' is not a module of the SDD. Those are: {', '.join(names)}."
        for node in graph.nodes
        if node.node_id not in names
    ]
    mistakes += repeats((node.node_id for node in graph.nodes), "node")
    mistakes = mistakes or list(_edge_objections(graph.nodes))
    yield from mistakes
    if mistakes:
        return
    upstream, modules = _upstream(graph.nodes), graph.modules(sdd)
    for one, other in combinations(modules, 2):
        in_sequence = one in upstream[other] or other in upstream[one]
        if not in_sequence and (glob := globs.shared(modules[one].writes, modules[other].writes)):
            yield (
                f"'{one}' and '{other}' run in parallel, and both may write {glob}. Give that "
                "path to one of them in `writes`, or make one depend on the other."
            )


def _edge_objections(nodes: Sequence[Drawn]) -> Iterator[str]:
    names = [node.node_id for node in nodes]
    yield from bad_names(names)
    for node in nodes:
        for name in node.depends_on:
            if name not in names:
                hint = did_you_mean(name, names)
                yield f"'{node.node_id}' depends on '{name}', which is not in the drawing.{hint}"
    try:
        _upstream(nodes)  # It sorts them, and so meets any cycle.
    except CycleError as error:
        yield f"These nodes wait for each other: {' -> '.join(error.args[1])}. Remove an edge."


def _upstream(nodes: Sequence[Drawn]) -> dict[str, set[str]]:
    edges = {node.node_id: node.depends_on for node in nodes}
    found: dict[str, set[str]] = {}
    for name in TopologicalSorter(edges).static_order():
        found[name] = {up for need in edges.get(name, ()) for up in (need, *found[need])}
    return found
