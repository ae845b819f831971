"""What would stop a sound manifest from running here. Finding it runs none of the graph's code."""

from collections.abc import Iterator
from pathlib import Path

from graphlemon.engine.modules import missing
from graphlemon.graph.models import Manifest, Node

_CHANGING_TOOLS = ("Bash", "Write", "Edit")


def in_worktrees(manifest: Manifest) -> bool:
    nested = (node.graph for node in manifest.walk() if node.graph)
    return manifest.writes_anywhere or any(graph.isolate for graph in (manifest, *nested))


def obstacles(manifest: Manifest) -> Iterator[tuple[Node, str, str]]:
    """Yields the node, the key that is wrong, and the rest of a sentence about the node."""
    for node, folder in calls(manifest):
        if cause := missing(node.call or "", folder):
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
