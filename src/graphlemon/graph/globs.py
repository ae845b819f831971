"""Globs, with the meaning that git gives to the lines of a .gitignore.

As in git, they match bytes, and a glob that cannot be read matches nothing. Unlike git, a leading
`./` stands for the root, since `find` prints paths so, and `!` also takes a path out of a covered
folder, since ignoring it would widen a `writes`. pathspec would widen one too: it takes `a[!x]b`
to cover `a/b`. It also lacks `[[:upper:]]`, and backtracks for seconds on `*a*a*a*a*a*a*b`.
"""

import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

_Step = frozenset[int] | None
"""The bytes that one character of a name may be, or None for a `*`."""

_ANY = frozenset(range(256))
_SLASH = frozenset(b"/")
_VISIBLE = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, (*range(32), 127))),
    "digit": string.digits,
    "graph": _VISIBLE,
    "lower": string.ascii_lowercase,
    "print": _VISIBLE + " ",
    "punct": string.punctuation,
    "space": " \t\n\r",
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}
_MEMBER = re.compile(rb"\[:([^\]]*):\]|(?:\\(.)|([^\\]))(?:-(?:\\(.)|([^\]\\])))?", re.DOTALL)


@dataclass(frozen=True)
class _Glob:
    negated: bool
    folders_only: bool
    anchored: bool
    parts: tuple[re.Pattern[bytes] | None, ...]
    """A pattern for each name, or None for any number of folders."""
    sample: str
    """A path that it covers. Wildcards stand as NUL, which only another wildcard matches."""

    def depths(self, names: Sequence[bytes]) -> set[int]:
        """The lengths of those beginnings of the path that it matches."""
        reached = {0} if self.anchored else set(range(len(names)))
        for part in self.parts:
            if part is None:
                reached = set(range(min(reached, default=len(names)), len(names)))
            else:
                reached = {n + 1 for n in reached if n < len(names) and part.fullmatch(names[n])}
        return reached


def escape(text: str) -> str:
    """The glob that matches this text and nothing else."""
    return re.sub(r"[\\*?\[\]]|^[!#]|^ |[ \r\n]\Z", r"\\\g<0>", text)


def matches(path: str, globs: Iterable[str]) -> bool:
    """Whether the last glob that covers the path, or a folder above it, is not a `!` one.

    The path is a file's, unless it ends in a slash.
    """
    names = [name for name in _encoded(path.removeprefix("./")).split(b"/") if name]
    covered = False
    for glob in filter(None, map(_parse, globs)):
        file_only = {len(names)} if glob.folders_only and not path.endswith("/") else set()
        if glob.depths(names) - file_only:
            covered = not glob.negated
    return covered


def is_readable(glob: str) -> bool:
    return _parse(glob) is not None


def shared(ours: Sequence[str], theirs: Sequence[str]) -> str | None:
    """A glob of either list that covers a path which both lists cover."""
    for text in (*ours, *theirs):
        glob = _parse(text)
        if glob and matches(glob.sample, theirs) and matches(glob.sample, ours):
            return text
    return None


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


@lru_cache(maxsize=65_536)
def _parse(text: str) -> _Glob | None:
    line = text.rstrip(" \r\n")
    if (len(line) - len(line.rstrip("\\"))) % 2:
        line = text[: len(line) + 1]  # The first of the trailing blanks is escaped.
    body = re.sub(r"^\./", "/", line.removeprefix("!"))
    folders_only, body = body.endswith("/"), body.removesuffix("/")
    if line.startswith("#") or not (names := _names(_encoded(body.removeprefix("/")))):
        return None
    parts = [None if len(name) > 1 and not any(name) else _pattern(name) for name in names]
    if parts[-1] is None:  # A final `**` is all that a folder holds, and not the folder itself.
        parts.append(_pattern([None]))
    sample = b"/".join(bytes(min(step or _ANY) for step in name) for name in names)
    path = (sample + b"/\0" * folders_only).decode(errors="surrogateescape")
    negated, anchored = line.startswith("!"), "/" in body
    return _Glob(negated, folders_only, anchored, tuple(parts), path)


def _names(glob: bytes) -> list[list[_Step]] | None:
    """The steps of each name between slashes. None if the glob can match nothing."""
    names: list[list[_Step]] = [[]]
    at = 0
    while at < len(glob):
        character, at = glob[at : at + 1], at + 1
        if character == b"*":
            names[-1].append(None)
            continue
        if character == b"[":
            step, at = _bracket(glob, at)
        elif character == b"\\":
            step, at = frozenset(glob[at : at + 1]), at + 1
        else:
            step = _ANY if character == b"?" else frozenset(character)
        if not step:
            return None
        if step == _SLASH:
            names.append([])
        else:
            names[-1].append(step)
    return names if all(names) else None


def _bracket(glob: bytes, start: int) -> tuple[frozenset[int], int]:
    """The bytes that the bracket allows, which are none if it is malformed, and where it ends."""
    negated = glob[start : start + 1] in (b"!", b"^")
    at = first = start + negated
    members: set[int] = set()
    while at == first or glob[at : at + 1] != b"]":
        if not (member := _MEMBER.match(glob, at)):
            return frozenset(), at
        if member[1] is None:
            low, high = member[2] or member[3], member[4] or member[5]
            members.update(low, range(ord(low), ord(high or low) + 1))
        elif named := _CLASSES.get(member[1].decode("latin-1")):
            members.update(named.encode())
        else:
            return frozenset(), at
        at = member.end()
    return (_ANY - members if negated else frozenset(members)) - _SLASH, at + 1


def _pattern(name: Sequence[_Step]) -> re.Pattern[bytes]:
    runs = [b""]
    for step in name:
        if step is None:
            runs.append(b"")
        else:
            runs[-1] += b"." if step is _ANY else b"[%s]" % b"".join(b"\\x%02x" % n for n in step)
    # Each run between two stars keeps the first place where it fits, which bounds backtracking.
    middle = b"".join(b"(?>.*?%s)" % run for run in runs[1:-1])
    return re.compile(runs[0] + middle + (b".*" + runs[-1] if len(runs) > 1 else b""), re.DOTALL)
