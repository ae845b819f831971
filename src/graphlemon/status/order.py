"""What comes after what, where no manifest says, and the critical path."""

import math
import re
from itertools import pairwise

from graphlemon.journal import Status
from graphlemon.status.tree_nodes import Place

_IN_TURN = re.compile(r"~|@|:verify|:draw|:question|:resolve")
_INDEX = re.compile(r"\[(\d+)\]")


def arrange(holder: Place) -> None:
    """Puts a node's children in order, and joins its steps: a drawing, then the drawn graph."""
    steps: dict[object, list[Place]] = {}
    for child in holder.children:
        steps.setdefault(_step_of(child), []).append(child)
    ordered = sorted(steps.values(), key=_beginning)
    for step in ordered:
        if step[0].graph is None:
            step.sort(key=lambda one: ([*map(int, _INDEX.findall(one.name))], one.name))
    holder.children = [child for step in ordered for child in step]
    for before, after in pairwise(ordered):
        if max(one.end or math.inf for one in before) <= _beginning(after):
            awaited = {need for one in before for need in one.needs}
            last = [one for one in before if one not in awaited]
            for first in after:
                first.needs = first.needs or last


def _step_of(child: Place) -> object:
    if child.graph is not None:
        return child.graph
    if child.kind == "station" or _IN_TURN.match(child.name):
        return child.name
    return child.name.partition("[")[0] if child.name[0] in ":[" else None


def _beginning(step: list[Place]) -> float:
    return min(one.start or math.inf for one in step)


def mark_critical(holder: Place) -> None:
    """From the child that ended last, back through whichever need was met last."""
    child = _last(holder.children)
    while child:
        child.facts["critical"] = True
        mark_critical(child)
        child = _last(child.needs)


def _last(places: list[Place]) -> Place | None:
    begun = (one for one in places if one.start and one.status != Status.BLOCKED)
    return max(begun, key=lambda one: (one.end or math.inf, -(one.start or 0)), default=None)
