"""A graph as a Mermaid flowchart."""

from collections.abc import Iterator, Mapping

from graphlemon.graph.models import KINDS, Manifest, Node
from graphlemon.graph.topology import dependencies
from graphlemon.paths import child

_MODIFIERS = ("when", "for_each", "repeat", "best_of", "verify", "writes")


def mermaid(manifest: Manifest, statuses: Mapping[str, str] | None = None) -> str:
    """With `statuses`, by path, each node's label says how it stands in a run."""
    return "\n".join(["flowchart TD", *_lines(manifest, "n", "", statuses or {})]) + "\n"


def _lines(graph: Manifest, prefix: str, path: str, statuses: Mapping[str, str]) -> Iterator[str]:
    indent = "  " * (1 + prefix.count("_"))
    # Numbered, because an id such as `end` or `a--b` means something to Mermaid.
    keys = {node.node_id: f"{prefix}{index}" for index, node in enumerate(graph.nodes)}
    for node in graph.nodes:
        key, own = keys[node.node_id], child(path, node.node_id)
        status = statuses.get(own)
        if node.graph:
            yield f'{indent}subgraph {key}["{_label(node, ": ", status)}"]'
            yield from _lines(node.graph, f"{key}_", own, statuses)
            yield f"{indent}end"
        else:
            left, right = KINDS[node.kind].brackets
            yield f'{indent}{key}{left}"{_label(node, "<br/>", status)}"{right}'
    for node_id, upstreams in dependencies(graph).items():
        for upstream in upstreams:
            yield f"{indent}{keys[upstream]} --> {keys[node_id]}"


def _label(node: Node, separator: str, status: str | None) -> str:
    kind = f"jury of {len(node.jury.seats)}" if node.jury else node.kind
    notes = [kind, *filter(None, [node.model]), *filter(node.has, _MODIFIERS)]
    notes += filter(None, [status])
    return escape(node.node_id) + separator + escape(", ".join(notes))


def escape(text: str) -> str:
    def plain(character: str) -> bool:
        return character.isalnum() or character in " ,.-_" or character >= "\xa0"

    return "".join(c if plain(c) else f"#{ord(c)};" for c in " ".join(text.split()))
