"""Loading and checking Work Graphs. This needs no journal, so it imports none."""

from graphlemon.graph import topology
from graphlemon.graph.loader import Problem
from graphlemon.graph.models import Manifest
from graphlemon.runs.manifests import Graph, examine


def load_graph(graph: Graph) -> Manifest:
    """The checked manifest. Raises `InvalidGraph`, which lists every problem.

    Args:
        graph: A manifest's file, a recipe's name, a manifest as data, or a `Manifest`.
    """
    return examine(graph).require()


def check_graph(graph: Graph) -> list[Problem]:
    """Every error and warning. It runs none of the graph's code.

    Args:
        graph: A manifest's file, a recipe's name, a manifest as data, or a `Manifest`.
    """
    return examine(graph).problems


def topological_layers(graph: Graph) -> list[list[str]]:
    """The node ids by their longest distance from a start. Layers are a picture, not barriers.

    Args:
        graph: A manifest's file, a recipe's name, a manifest as data, or a `Manifest`.
    """
    return topology.topological_layers(load_graph(graph))
