"""Which lines a diff replaces with which."""

import re
from typing import NamedTuple

_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.M)


class Hunk(NamedTuple):
    """The numbers of its lines. An empty range starts at the line that follows it."""

    old: range
    new: range

    @classmethod
    def of_whole(cls, old: bytes | None, new: bytes | None) -> "Hunk":
        ends = (one.removesuffix(b"\n").count(b"\n") + 2 if one else 1 for one in (old, new))
        return cls(*(range(1, end) for end in ends))


def hunks_in(patch: bytes) -> list[Hunk]:
    """Those of one file's diff, which has no context."""

    def lines(first: bytes, count: bytes) -> range:
        start = int(first) + (count == b"0")
        return range(start, start + int(count or 1))

    return [Hunk(lines(a, b), lines(c, d)) for a, b, c, d in _HEADER.findall(patch)]
