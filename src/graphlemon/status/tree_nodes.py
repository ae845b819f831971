"""The nodes of the dashboard's tree, their order where no manifest says, and the critical path."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from graphlemon.graph.data import Json
from graphlemon.journal import Status

_IN_TURN = re.compile(r"~|@|:verify|:draw|:question|:resolve")
_INDEX = re.compile(r"\[(\d+)\]")


@dataclass(slots=True, eq=False)
class TreeNode:
    path: str
    name: str
    """What the path adds to that of the node around it."""
    kind: str
    status: str = Status.PENDING
    start: float | None = None
    end: float | None = None
    cost: float = 0.0
    """It includes the cost of all that is inside the node."""
    children: list["TreeNode"] = field(default_factory=list)
    needs: list["TreeNode"] = field(default_factory=list)
    graph_began: float | None = None
    """When the graph that declares it began. No graph declares an item, a check or a juror."""
    facts: dict[str, Json] = field(default_factory=dict)

    def flattened(self, parent: "TreeNode | None" = None) -> Iterator[Json]:
        """Yields the node and all inside it. Empty fields are left out, as there may be many."""
        data = {"path": self.path, "name": self.name, "kind": self.kind, "status": self.status}
        more = {"start": self.start, "end": self.end, "cost": round(self.cost, 6), **self.facts}
        more["needs"] = [need.path for need in self.needs]
        inside = {"parent": parent.path} if parent else {}
        yield data | inside | {key: value for key, value in more.items() if value}
        for child in self.children:
            yield from child.flattened(self)


def arrange(parent: TreeNode) -> None:
    """Puts a node's children in order, and joins its steps: a drawing, then the drawn graph."""
    steps: dict[object, list[TreeNode]] = {}
    for child in parent.children:
        steps.setdefault(_step_of(child), []).append(child)
    ordered = sorted(steps.values(), key=_beginning)
    for step in ordered:
        if step[0].graph_began is None:
            step.sort(key=lambda one: ([*map(int, _INDEX.findall(one.name))], one.name))
    parent.children = [child for step in ordered for child in step]
    for before, after in pairwise(ordered):
        if max(one.end or math.inf for one in before) <= _beginning(after):
            awaited = {need for one in before for need in one.needs}
            last = [one for one in before if one not in awaited]
            for first in after:
                first.needs = first.needs or last


def _step_of(child: TreeNode) -> object:
    if child.graph_began is not None:
        return child.graph_began
    if child.kind == "station" or _IN_TURN.match(child.name):
        return child.name
    return child.name.partition("[")[0] if child.name[0] in ":[" else None


def _beginning(step: list[TreeNode]) -> float:
    return min(one.start or math.inf for one in step)


def mark_critical(parent: TreeNode) -> None:
    """Starts from the child that ended last, and goes back through whichever need was met last."""
    child = _last(parent.children)
    while child:
        child.facts["critical"] = True
        mark_critical(child)
        child = _last(child.needs)


def _last(nodes: list[TreeNode]) -> TreeNode | None:
    begun = (one for one in nodes if one.start and one.status != Status.BLOCKED)
    return max(begun, key=lambda one: (one.end or math.inf, -(one.start or 0)), default=None)
