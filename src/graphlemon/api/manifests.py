"""Loading and checking Work Graphs. This needs no journal, so it imports none."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.graph import topology
from graphlemon.graph.data import Json
from graphlemon.graph.loader import Loaded, Problem, load, load_data
from graphlemon.graph.models import Manifest
from graphlemon.library import Library, recipes
from graphlemon.runs.readiness import obstacles
from graphlemon.settings import project_root

Graph = str | PathLike[str] | Mapping[str, Json] | Manifest
"""A manifest's file, a recipe's name, a manifest as data, or one that is loaded already."""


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


def examine(graph: Graph, folder: Path | None = None, library: Library | None = None) -> Loaded:
    if isinstance(graph, Manifest):
        return Loaded(graph, [])
    folder = folder or Path.cwd()
    project = project_root(folder)
    known = replace((library or Library.load(project)).known, obstacles=obstacles)
    if isinstance(graph, Mapping):
        return load_data(dict(graph), known, folder=folder)
    return load(_file(Path(graph), project), known)


def _file(named: Path, project: Path) -> Path:
    if named.suffix or len(named.parts) > 1 or named.is_file():
        return named
    bundled = recipes(project)
    if named.name not in bundled:
        hint = did_you_mean(named.name, bundled) or f" The recipes are: {', '.join(bundled)}."
        raise BadInput(f"'{named}' is neither a file nor a recipe.{hint}")
    return bundled[named.name]
