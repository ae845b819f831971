"""Finding and checking the manifest that a user names. This imports no journal."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.graph.data import Json
from graphlemon.graph.loader import Loaded, load, load_data
from graphlemon.graph.models import Manifest
from graphlemon.library import Library, recipes
from graphlemon.runs.readiness import obstacles
from graphlemon.settings import project_root

Graph = str | PathLike[str] | Mapping[str, Json] | Manifest
"""A manifest's file, a recipe's name, a manifest as data, or one that is loaded already."""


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
