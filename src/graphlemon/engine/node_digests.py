"""Which of a node's keys decide its result, and so go into its fingerprint."""

from graphlemon.engine.results import digest
from graphlemon.graph.data import Json
from graphlemon.graph.models import Node

# Editing these changes how work is done, never what finished work means.
_OPERATIONAL = {"description", "role", "concurrency", "retries", "timeout"}
# The outermost is first. The first three reach a result by edges, or by a ruling of their own.
_MODIFIERS = (
    *("node_id", "depends_on", "when"),
    *("for_each", "on_error", "repeat", "best_of", "verify", "regenerate"),
)


def from_modifier(node: Node, modifier: str) -> str:
    """A digest of the node from this modifier inwards, so that more rounds repeat no work."""
    return _without(node, _MODIFIERS.index(modifier))


def body(node: Node) -> str:
    """A digest of the node without its modifiers."""
    return _without(node, len(_MODIFIERS))


def _without(node: Node, outer: int) -> str:
    def compute() -> str:
        left_out = {*_OPERATIONAL, *_MODIFIERS[:outer], "graph", "verify"}
        parts: list[Json] = [node.model_dump(mode="json", exclude_unset=True, exclude=left_out)]
        if "verify" not in _MODIFIERS[:outer]:
            parts.append([_without(check, 0) for check in node.verify])
        if graph := node.graph:
            parts.append(graph.model_dump(exclude_unset=True, include={"inputs", "result"}))
            parts.append([_without(inner, 0) for inner in graph.nodes])
        return digest(*parts)

    return node.cached(f"definition without {outer}", compute)
