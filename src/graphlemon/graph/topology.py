"""The edges among a graph's own nodes. Nothing here recurses along them: chains can be long."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.graph.models import KINDS, Manifest, Node
from graphlemon.graph.references import reads


@dataclass(frozen=True)
class Shape:
    layers: list[list[str]]
    width: int
    # The fewest calls that a run in which nothing fails can make.
    agent_calls: int
    # Whether data can call for more: items, rounds, conditions, rejections, a drawn graph.
    more_calls: bool


def dependencies(manifest: Manifest) -> dict[str, list[str]]:
    """The siblings that each node waits for, all in manifest order. Cached: do not change it."""

    def find() -> dict[str, list[str]]:
        position = {node_id: index for index, node_id in enumerate(manifest.by_id)}
        return {
            node_id: sorted(
                (n for n in reads(node).nodes if n in position), key=position.__getitem__
            )
            for node_id, node in manifest.by_id.items()
        }

    return manifest.cached("dependencies", find)


def sketch(manifest: Manifest) -> Json:
    """What a picture needs: each node's kind, the siblings that it waits for, and any nested graph.

    This is a stored format.
    """
    return {
        name: {"kind": node.kind, "needs": needs}
        | ({"about": node.description} if node.description else {})
        | ({"graph": sketch(node.graph)} if node.graph else {})
        for name, needs in dependencies(manifest).items()
        for node in [manifest.by_id[name]]
    }


def final_nodes(manifest: Manifest) -> list[str]:
    """The nodes that no sibling waits for."""
    edges = dependencies(manifest)
    awaited = {upstream for upstreams in edges.values() for upstream in upstreams}
    return [node_id for node_id in edges if node_id not in awaited]


def topological_layers(manifest: Manifest) -> list[list[str]]:
    """The nodes by their longest distance from a start. A picture only: layers are no barriers."""
    edges = dependencies(manifest)
    depth: dict[str, int] = {}
    for node_id in _order(edges):
        depth[node_id] = max((depth[upstream] + 1 for upstream in edges[node_id]), default=0)
    layers: list[list[str]] = [[] for _ in range(max(depth.values()) + 1)]
    for node_id in edges:
        layers[depth[node_id]].append(node_id)
    return layers


def remaining_lengths(manifest: Manifest) -> dict[str, int]:
    """How many nodes are on the longest path from each node to an end, itself included."""
    edges = dependencies(manifest)
    lengths = dict.fromkeys(edges, 1)
    for node_id in reversed(_order(edges)):
        for upstream in edges[node_id]:
            lengths[upstream] = max(lengths[upstream], lengths[node_id] + 1)
    return lengths


def shape(manifest: Manifest) -> Shape:
    layers = topological_layers(manifest)
    return Shape(layers, max(map(len, layers)), *_total_calls(manifest.nodes))


def _order(edges: dict[str, list[str]]) -> list[str]:
    try:
        return list(TopologicalSorter(edges).static_order())
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise BadInput(f"These nodes form a cycle: {cycle}. Remove one of the edges.") from None


def _total_calls(nodes: list[Node]) -> tuple[int, bool]:
    counts = [fewest_calls(node) for node in nodes]
    return sum(least for least, _ in counts), any(more for _, more in counts)


def fewest_calls(node: Node) -> tuple[int, bool]:
    """The fewest agent calls that a node makes, and whether it may make more."""
    if node.when is False or node.for_each == []:
        return 0, False
    least, more = int(KINDS[node.kind].uses_agents), node.kind == "plan"
    if node.jury:
        least = len(node.jury.seats)
    if node.graph:
        least, more = _total_calls(node.graph.nodes)
    if node.verify:
        checks, more_checks = _total_calls(list(node.verify))
        least += checks
        more = more or more_checks or (least > 0 and node.regenerate > 0)
    if node.best_of:
        angles = node.best_of.angles
        if isinstance(angles, str):  # It may give one angle, and a lone try is not judged.
            more = True
        elif len(angles) > 1:
            least = least * len(angles) + node.best_of.judges
    if node.repeat:
        dry, most = node.repeat.until_dry, node.repeat.max_rounds
        rounds = min(dry.rounds, most) if dry else 1
        least, more = least * rounds, more or (least > 0 and most > rounds)
    if isinstance(node.for_each, list):
        least *= len(node.for_each)
    if isinstance(node.for_each, str) or isinstance(node.when, str):
        return 0, more or least > 0
    return least, more
