"""What would stop a sound manifest from running here. Finding it runs none of the graph's code."""

import re
import symtable
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from graphlemon.errors import did_you_mean
from graphlemon.graph.models import Manifest, Node

_CHANGING_TOOLS = ("Bash", "Write", "Edit")
# With any of these, a module's text does not tell which names it has.
_DYNAMIC = re.compile(r"import\s+\*|__getattr__|\b(globals|vars|exec|setattr)\(|sys\.modules")


def in_worktrees(manifest: Manifest) -> bool:
    nested = (node.graph for node in manifest.walk() if node.graph)
    return manifest.writes_anywhere or any(graph.isolate for graph in (manifest, *nested))


def obstacles(manifest: Manifest) -> Iterator[tuple[Node, str, str]]:
    """Each as its node, the key that it is about, and the rest of a sentence about the node."""
    for node, folder in calls(manifest):
        if cause := _missing(node.call or "", folder):
            yield node, "call", f"calls {node.call}, but {cause}"
    for node in () if in_worktrees(manifest) else manifest.walk():
        if tools := [tool for tool in node.tools or () if tool in _CHANGING_TOOLS]:
            yield (
                node,
                "tools",
                f"asks for {', '.join(tools)}, but this graph runs in your own folder, where "
                "agents only read. Give the node `writes`, or add `isolate: true` at the top",
            )


def calls(manifest: Manifest) -> Iterator[tuple[Node, Path | None]]:
    """Every `call` node and check, with the folder of the manifest that holds it."""
    for node in manifest.nodes:
        yield from ((one, manifest.folder) for one in (node, *node.verify) if one.call)
        if node.graph:
            yield from calls(node.graph)


def _missing(target: str, folder: Path | None) -> str | None:
    module, _, function = target.partition(":")
    top, *inner = module.split(".")
    spec = PathFinder.find_spec(top, [str(folder)]) if folder else None
    if spec is None and module in sys.modules:
        return None  # Such as the caller's `__main__`, which may have no file to read.
    spec = spec or (None if top in sys.modules else find_spec(top))
    spec = spec or getattr(sys.modules.get(top), "__spec__", None)
    for part in inner:
        if spec and spec.submodule_search_locations is None:
            return None  # A module can still provide one, as `os` does `os.path`.
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    if spec is None:
        return f"there is no module '{module}'. Put it beside the manifest, or install it"
    return _lacks(spec, function.partition(".")[0])


def _lacks(spec: ModuleSpec, function: str) -> str | None:
    file = Path(spec.origin or "")
    if file.suffix != ".py":
        return None
    try:
        source = file.read_text(encoding="utf-8-sig", errors="replace")
        symbols = symtable.symtable(source, str(file), "exec").get_symbols()
    except (OSError, SyntaxError, ValueError) as error:
        return f"{file} cannot be imported: {error}. Mend it"
    names = [symbol.get_name() for symbol in symbols]
    if function in names or _DYNAMIC.search(source):
        return None
    return f"{file} has no function '{function}'.{did_you_mean(function, names) or ' Define it'}"
