"""Cutting the output of `git diff` into pieces that an agent can read alone.

unidiff misreads a name that is quoted or holds " b/", and refuses a diff that is cut short.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from graphlemon.graph.data import Json

T = TypeVar("T")

_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(r"^(?=@@ )", re.MULTILINE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NEW_NAME = re.compile(r"^(?:rename|copy) to (.*)", re.MULTILINE)
_STARTS = re.compile(r"@@ -(\d+)\S* \+(\d+)")


def split_patches(diff: str, size: int) -> list[dict[str, Json]]:
    """One piece for each file, or several where its hunks hold more than `size` characters."""
    pieces = []
    for section in _FILE.split(diff)[1:]:
        header, *hunks = _HUNK.split(section)
        file, binary = _name(header), "\nBinary files " in header
        short = [part for hunk in hunks for part in _cut(hunk, size)]
        for group in packed(short, len, size) or [[]]:
            body = "".join(group)
            changed = body.count("\n+") + body.count("\n-")
            pieces.append({"file": file, "lines": changed, "binary": binary, "text": header + body})
    return pieces


def packed(items: Iterable[T], size_of: Callable[[T], int], capacity: int) -> list[list[T]]:
    """Neighbours in groups that fit the capacity. An item that is too large gets its own."""
    groups: list[list[T]] = []
    used = 0
    for item in items:
        used += (size := size_of(item))
        if used > capacity or not groups:
            groups.append([])
            used = size
        groups[-1].append(item)
    return groups


def _cut(hunk: str, size: int) -> Iterator[str]:
    """A long hunk as short ones, each of which says at which line it starts."""
    starts = _STARTS.match(hunk)
    if len(hunk) <= size or not starts:
        yield hunk
        return
    old, new = map(int, starts.groups())
    lines = _LINE.findall(hunk)[1:]
    for group in packed(lines, len, size):
        before = sum(line[0] in " -" for line in group)
        after = sum(line[0] in " +" for line in group)
        yield f"@@ -{old},{before} +{new},{after} @@\n" + "".join(group)
        old, new = old + before, new + after


def _name(header: str) -> str:
    if renamed := _NEW_NAME.search(header):
        return _unquoted(renamed[1])
    # "a/NAME b/NAME" is cut in the middle, because a name may hold " b/".
    names = header.partition("\n")[0].removeprefix("diff --git ")
    return _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def _unquoted(name: str) -> str:
    """Git quotes an unusual name as C does, with its bytes in octal."""
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
