"""Loading and checking Work Graphs. This needs no journal, so it imports none."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from graphlemon.engine.call_modules import missing
from graphlemon.errors import BadInput, did_you_mean
from graphlemon.graph import topology
from graphlemon.graph.data import Json
from graphlemon.graph.loader import InvalidGraph, Loaded, Problem, load, load_data
from graphlemon.graph.models import Manifest, Node
from graphlemon.library import Library, recipes
from graphlemon.settings import REPOSITORY_FOLDER, project_root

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
    known = replace((library or Library.load(project)).known, obstacles=_obstacles)
    if isinstance(graph, Mapping):
        return load_data(dict(graph), known, folder=folder)
    return load(_file(Path(graph), project), known)


def examine_station(file: Path) -> Loaded | None:
    """A repository's station as a task would get it, or None if the file is not one."""
    folder = file.absolute().parent
    if not (folder.match(f"{REPOSITORY_FOLDER}/stations") and file.is_file()):
        return None
    from graphlemon.factory.stations.loading import load_stations

    project = folder.parents[1]
    try:
        return Loaded(load_stations(project, Library.load(project)).get(file.stem), [])
    except InvalidGraph as invalid:
        return Loaded(None, invalid.problems)


def _file(named: Path, project: Path) -> Path:
    if named.suffix or len(named.parts) > 1 or named.is_file():
        return named
    bundled = recipes(project)
    if named.name not in bundled:
        hint = did_you_mean(named.name, bundled) or f" The recipes are: {', '.join(bundled)}."
        raise BadInput(f"'{named}' is neither a file nor a recipe.{hint}")
    return bundled[named.name]


def _obstacles(manifest: Manifest) -> Iterator[tuple[Node, str, str]]:
    """What would stop a sound graph here: the node, its wrong key, and the rest of a sentence."""
    for node, folder in manifest.calls():
        if cause := missing(node.call or "", folder):
            yield node, "call", f"calls {node.call}, but {cause}"
    for node in () if manifest.needs_worktrees else manifest.walk():
        if tools := [tool for tool in node.tools or () if tool in ("Bash", "Write", "Edit")]:
            cause = "this graph runs in your own folder, where agents only read"
            fix = "Give the node `writes`, or add `isolate: true` at the top"
            yield node, "tools", f"asks for {', '.join(tools)}, but {cause}. {fix}"
