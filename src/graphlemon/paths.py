"""Node paths, such as `port[7]~2/:verify[0]/security`. A path names one execution.

Paths are a stored format: journals and scripts hold them.
"""

import re
from collections.abc import Iterable

COPIES = ("[", "@", "~", ":angle[")
"""How the names begin of children that are the node itself again: an item, a round, a try."""
_LAST_STEP = re.compile(r"(?:(?:^|/)[^/\[@~]+|\[\d+\]|@\d+|~\d+)$")


def child(path: str, name: str) -> str:
    return f"{path}/{name}" if path else name


def item(path: str, index: int) -> str:
    return f"{path}[{index}]"


def in_round(path: str, number: int) -> str:
    return f"{path}@{number}"


def generation(path: str, number: int) -> str:
    return path if number == 1 else f"{path}~{number}"


def parent(path: str) -> str:
    """The path that holds this one: `a[2]` for `a[2]/b`, and `a` for that. The root is empty."""
    shorter = _LAST_STEP.sub("", path)
    return "" if shorter == path else shorter


def tree(paths: Iterable[str]) -> dict[str, set[str]]:
    """What lies directly inside each path, on the way from the root to these."""
    inside: dict[str, set[str]] = {}
    for path in paths:
        while path and path not in (siblings := inside.setdefault(outer := parent(path), set())):
            siblings.add(path)
            path = outer
    return inside


def is_within(path: str, outer: str) -> bool:
    """Whether `path` is `outer`, or one of its children, items, rounds or generations."""
    return path.startswith(outer) and path[len(outer) : len(outer) + 1] in ("", "/", "[", "@", "~")


def follows(path: str, first: str) -> bool:
    """Whether `path` is among the checks of the generation `first`, or those that replace it.

    A node's first generation shares the node's path, but is made from neither of these.
    """
    return path.startswith((f"{first}~", f"{first}/:verify["))
