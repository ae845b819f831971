"""What a node reads. A reference is an edge."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from jinja2 import nodes as tree

from graphlemon.graph.data import Json
from graphlemon.graph.expression_fields import expression_fields
from graphlemon.graph.models import Manifest, Node
from graphlemon.graph.syntax import is_plain, parse_expression, parse_template
from graphlemon.graph.values import ExpressionError


@dataclass(frozen=True)
class Reads:
    nodes: frozenset[str] = frozenset()
    # None stands for all of them: `inputs` was used whole, or with a computed key.
    inputs: frozenset[str] | None = frozenset()


def reads(node: Node) -> Reads:
    """All that a node reads or depends on outside itself, perhaps in an enclosing graph."""
    return node.cached(
        "reads", lambda: _union([data_reads(node), Reads(frozenset(node.depends_on))])
    )


def data_reads(node: Node) -> Reads:
    """As `reads`, without the node's own `depends_on`."""
    parts = [
        source_reads(field.source, template=field.form == "template")
        for field in expression_fields(node)
    ]
    parts += map(reads, node.verify)
    if node.graph and not node.graph.closed:
        parts.append(_free(node.graph, node.inputs))
    return _union(parts)


def source_reads(source: Json, *, template: bool = False) -> Reads:
    """What one expression or template reads: nothing, if it is malformed."""
    if not isinstance(source, str) or (template and is_plain(source)):
        return Reads()
    return _source_reads(source, template)


@lru_cache(maxsize=65536)
def _source_reads(source: str, template: bool) -> Reads:
    try:
        pending: list[tree.Node] = [(parse_template if template else parse_expression)(source)]
    except ExpressionError:
        return Reads()
    parts = []
    while pending:
        match part := pending.pop():
            case tree.Getitem(
                node=tree.Name(name="nodes" | "failures"), arg=tree.Const(value=str(key))
            ):
                parts.append(Reads(nodes=frozenset([key])))
            case tree.Getitem(node=tree.Name(name="inputs"), arg=tree.Const(value=str(key))):
                parts.append(Reads(inputs=frozenset([key])))
            case tree.Name(name="inputs"):
                parts.append(Reads(inputs=None))
            case _:
                pending += part.iter_child_nodes()
    return _union(parts)


def _free(graph: Manifest, handed: Collection[str]) -> Reads:
    """What an inline graph reads and does not define."""
    inner = _union([*map(reads, graph.nodes), source_reads(graph.result)])
    inputs = None if inner.inputs is None else inner.inputs.difference(graph.inputs, handed)
    return Reads(inner.nodes.difference(graph.by_id), inputs)


def _union(parts: list[Reads]) -> Reads:
    nodes = frozenset(name for part in parts for name in part.nodes)
    inputs = frozenset(name for part in parts for name in part.inputs or ())
    return Reads(nodes, None if any(part.inputs is None for part in parts) else inputs)
