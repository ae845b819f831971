"""Warnings about graphs that would run, but more slowly or less safely than they could."""

import re
from collections.abc import Iterator
from itertools import combinations, islice

from jinja2 import nodes as tree

from graphlemon.graph import globs
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest, Node
from graphlemon.graph.problems import Report, SourcePosition
from graphlemon.graph.references import data_reads
from graphlemon.graph.syntax import is_plain, parse_expression
from graphlemon.graph.topology import dependencies, topological_layers
from graphlemon.graph.values import ExpressionError

# Writers are compared in pairs, so a huge graph has only its first ones compared.
_MAX_COMPARED = 200
_ITEM_BY_ITEM = ("map", "compact", "select", "reject", "selectattr", "rejectattr", "list")
_REFERENCE = re.compile(r"(nodes|inputs)(\.\w|\[)|.*\{\{ *(nodes|inputs|item)\b")


def review(graph: Manifest, report: Report) -> None:
    """Warn about the edges of a graph that has no cycle."""
    commits = _commits(graph)
    for node in graph.nodes:
        place = report.place(node)
        _idle_edges(node, graph, commits, place)
        _barrier(node, graph, place.at("for_each"))
        _doubtful_writes(node, place.at("writes"))
    _overlapping_writers(graph, commits, report)


def stray_reference(literal: Json) -> str | None:
    """Text inside a literal that was probably meant to be evaluated."""
    if isinstance(literal, str):
        return literal if _REFERENCE.match(literal) else None
    inner = literal.values() if isinstance(literal, dict) else literal
    found = map(stray_reference, inner) if isinstance(literal, dict | list) else ()
    return next(filter(None, found), None)


def _commits(graph: Manifest) -> dict[str, int]:
    """For each node, the writers whose commits it passes on, as one bit for each."""
    edges, bit = dependencies(graph), 1
    commits: dict[str, int] = {}
    for layer in topological_layers(graph):
        for node_id in layer:
            commits[node_id] = 0
            if graph.by_id[node_id].writes_anywhere:
                commits[node_id], bit = bit, bit << 1
            for upstream in edges[node_id]:
                commits[node_id] |= commits[upstream]
    return commits


def _idle_edges(
    node: Node, graph: Manifest, commits: dict[str, int], place: SourcePosition
) -> None:
    read = data_reads(node).nodes if node.depends_on else frozenset()
    for index, name in enumerate(node.depends_on):
        # Waiting for a person's approval is a purpose in itself.
        if commits.get(name) == 0 and name not in read and graph.by_id[name].kind != "ask":
            place.at("depends_on", index).warn(
                f"depends on '{name}', but gets neither data nor a commit from it. "
                "Unless the order matters, remove that from depends_on and they run in parallel"
            )


def _barrier(node: Node, graph: Manifest, place: SourcePosition) -> None:
    if not isinstance(node.for_each, str):
        return
    try:
        source: tree.Node | None = parse_expression(node.for_each)
    except ExpressionError:
        return
    while isinstance(source, tree.Filter) and source.name in _ITEM_BY_ITEM:
        source = source.node
    match source:
        case tree.Getitem(node=tree.Name(name="nodes"), arg=tree.Const(value=str(name))):
            upstream = graph.by_id.get(name)
            if not upstream or not upstream.has("for_each") or upstream.writes_anywhere:
                return
            if name not in data_reads(node.model_copy(update={"for_each": []})).nodes:
                place.warn(
                    f"waits at a barrier for every item of '{name}', but needs one at a time. "
                    "For a pipeline, put both in one 'graph' node with the for_each"
                )


def _doubtful_writes(node: Node, place: SourcePosition) -> None:
    """Warns of a `writes` that parallel items share, or that lets no change through."""
    fixed = list(filter(is_plain, node.writes)) if isinstance(node.writes, list) else []
    if node.has("for_each") and (shared := [glob for glob in fixed if not glob.startswith("!")]):
        place.warn(
            f"lets its parallel items overlap: each may write {shared[0]}, so they may "
            'conflict. Give each its own paths, such as "{{ item }}"'
        )
    if node.graph and node.writes and not node.graph.writes_anywhere:
        place.warn(
            "has 'writes', which only limits the nodes of its graph. None of them has any, so "
            "their changes are dropped. Give 'writes' to those that change files"
        )
    for glob in fixed:
        if ".." in glob.split("/") or glob.startswith("~/"):
            place.warn(f"may write {glob}, which matches nothing. Start from the repository's root")


def _overlapping_writers(graph: Manifest, commits: dict[str, int], report: Report) -> None:
    claims = ((node, list(_fixed_globs(node))) for node in graph.nodes if node.writes_anywhere)
    warned = set()
    for (one, ours), (other, theirs) in combinations(islice(claims, _MAX_COMPARED), 2):
        first, second = commits[one.node_id], commits[other.node_id]
        in_sequence = first | second in (first, second)
        # Two nodes with different conditions are usually branches, of which one runs.
        branches = one.has("when") and other.has("when") and one.when != other.when
        if in_sequence or branches or other.node_id in warned:
            continue
        if glob := globs.shared(ours[:_MAX_COMPARED], theirs[:_MAX_COMPARED]):
            warned.add(other.node_id)
            report.place(other).at("writes").warn(
                f"runs in parallel with '{one.node_id}', and their writes overlap at {glob}. "
                "Give them separate paths, or order them with depends_on"
            )


def _fixed_globs(node: Node) -> Iterator[str]:
    if isinstance(node.writes, list):
        yield from filter(is_plain, node.writes)
    elif node.graph:
        for inner in node.graph.nodes:
            yield from _fixed_globs(inner)
