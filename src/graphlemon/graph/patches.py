"""Cutting the output of `git diff` into pieces that an agent can read alone."""

import re
from collections.abc import Iterator
from itertools import groupby

from graphlemon.graph.data import Json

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
        for group in packed(short, list(map(len, short)), size) or [[]]:
            body = "".join(group)
            changed = body.count("\n+") + body.count("\n-")
            pieces.append({"file": file, "lines": changed, "binary": binary, "text": header + body})
    return pieces


def packed(items: list[Json], sizes: list[int], room: int) -> list[list[Json]]:
    """Neighbours in groups that fit the room. An item that is too large gets its own."""
    numbers, number, used = [], 0, 0
    for size in sizes:
        if used + size > room:
            number, used = number + 1, 0
        used += size
        numbers.append(number)
    groups = groupby(zip(numbers, items, strict=True), key=lambda pair: pair[0])
    return [[item for _, item in group] for _, group in groups]


def _cut(hunk: str, size: int) -> Iterator[str]:
    """A long hunk as short ones, each of which says at which line it starts."""
    starts = _STARTS.match(hunk)
    if len(hunk) <= size or not starts:
        yield hunk
        return
    old, new = map(int, starts.groups())
    lines = _LINE.findall(hunk)[1:]
    for group in packed(lines, list(map(len, lines)), size):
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
