"""What commits change, as counts of lines that can be added up and compared.

The counts of several commits add up to those of their squash, wherever it is applied.
"""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from zlib import crc32

from graphlemon.workspace.git import Git, terminated
from graphlemon.workspace.trial_store import Commit

_WORD = re.compile(rb"[\w\x80-\xff]")
_BLOBS = re.compile(rb"^index (\w+)\.\.(\w+)", re.MULTILINE)
_HEAVIEST = 63
_DIFF = ("-c", "core.bigFileThreshold=2m", "diff-tree", "-r", "--root", "--no-renames")


def marks_of(lines: Iterable[bytes]) -> list[int]:
    """A number for each line that has a word. Its low bits say how long the line is."""
    worded = (line.strip() for line in lines if _WORD.search(line))
    return [crc32(line) << 6 | min(len(line), _HEAVIEST) for line in worded]


def weight(marks: Iterable[int]) -> int:
    return sum(abs(mark) & _HEAVIEST for mark in marks)


@dataclass(frozen=True)
class FileChange:
    old: str
    new: str
    lines: dict[int, int]
    """By mark, how many more of that line the file has."""
    checksum: int
    """It also counts what marks leave out: spaces, lines with no word, and the file's mode."""

    def then(self, later: "FileChange") -> "FileChange":
        lines = Counter(self.lines)
        lines.update(later.lines)
        left = {mark: count for mark, count in lines.items() if count}
        return FileChange(self.old, later.new, left, self.checksum + later.checksum)


_UNCHANGED = FileChange("", "", {}, 0)


@dataclass(frozen=True)
class Change:
    files: dict[str, FileChange] = field(default_factory=dict)

    @classmethod
    def sum(cls, changes: Iterable["Change"]) -> "Change":
        files: dict[str, FileChange] = {}
        for change in changes:
            for path, one in change.files.items():
                files[path] = files[path].then(one) if path in files else one
        return cls({path: x for path, x in files.items() if x.checksum or x.old != x.new})

    def within(self, paths: Collection[str]) -> "Change":
        return Change({path: one for path, one in self.files.items() if path in paths})

    @cached_property
    def marks(self) -> frozenset[int]:
        """Those of all its files. A removed line's is negative."""
        counts = (pair for one in self.files.values() for pair in one.lines.items())
        return frozenset(mark if count > 0 else -mark for mark, count in counts)

    @cached_property
    def essence(self) -> frozenset[int]:
        """The lines by which it is known: those that it adds, or failing that removes."""
        return frozenset(mark for mark in self.marks if mark > 0) or self.marks

    def share_in(self, other: "Change") -> float:
        return weight(self.essence & other.marks) / (weight(self.essence) or 1)

    def differences(self, other: "Change") -> set[str]:
        """The files that the two change in different ways."""
        found = set()
        for path in self.files.keys() | other.files.keys():
            one, two = self.files.get(path, _UNCHANGED), other.files.get(path, _UNCHANGED)
            is_reordered = one.old == two.old and one.new != two.new
            if one.checksum != two.checksum or is_reordered or _UNCHANGED in (one, two):
                found.add(path)
        return found

    def is_nearer(self, near: "Change", far: "Change") -> bool:
        return self._distance(near) < self._distance(far)

    def _distance(self, other: "Change") -> tuple[int, int]:
        return weight(self.marks ^ other.marks), len(self.differences(other))


class Changes:
    """Reads the changes of many commits with two calls of git. A merge's is to its first parent."""

    def __init__(self, git: Git) -> None:
        self._git, self._known = git, dict[str, Change]()

    async def load(self, commits: Iterable[Commit]) -> None:
        if not (wanted := {one.id: one for one in commits if one.id not in self._known}):
            return
        pairs = terminated((" ".join([x.id, *x.parents[:1]]) for x in wanted.values()), "\n")
        found = await self._read("--stdin", stdin=pairs)
        self._known |= {id: Change(found.get(id, {})) for id in wanted}

    async def each(self, commits: Collection[Commit]) -> list[Change]:
        await self.load(commits)
        return [self._known[one.id] for one in commits]

    async def of(self, commits: Collection[Commit]) -> Change:
        return Change.sum(await self.each(commits))

    async def between(self, old: str, new: str) -> Change:
        return Change((await self._read(old, new)).get("", {}))

    async def _read(self, *what: str, stdin: bytes = b"") -> dict[str, dict[str, FileChange]]:
        # A partial clone may lack trees or files. What git could read before that still counts.
        raw = await self._git.attempt(*_DIFF, "--raw", "-z", *what, stdin=stdin)
        patches = await self._git.attempt(*_DIFF, "-U0", "--full-index", *what, stdin=stdin)
        lines = _lines_by_blobs(patches.stdout, is_whole=patches.code == 0)
        found: dict[str, dict[str, FileChange]] = {}
        records, commit = iter(os.fsdecode(raw.stdout).split("\0")[:-1]), ""
        for record in records:
            if record.startswith(":"):
                found.setdefault(commit, {})[next(records)] = _file_change(record, lines)
            else:
                commit = record
        return found


_Lines = tuple[list[bytes], list[bytes]]


def _lines_by_blobs(patches: bytes, *, is_whole: bool) -> dict[tuple[str, str], _Lines]:
    """What is removed and added between each two blobs, so that no quoted path needs reading."""
    found = {}
    for patch in patches.split(b"\ndiff --git ")[: None if is_whole else -1]:
        header, _, body = patch.partition(b"\n@@")
        if body and (blobs := _BLOBS.search(header)):
            lines = body.split(b"\n")
            removed, added = ([x[1:] for x in lines if x[:1] == sign] for sign in (b"-", b"+"))
            found[blobs[1].decode(), blobs[2].decode()] = removed, added
    return found


def _file_change(record: str, lines: Mapping[tuple[str, str], _Lines]) -> FileChange:
    old_mode, new_mode, old, new, _ = record[1:].split()
    # A file that is binary, huge or not at hand counts as one line.
    whole = ([blob.encode()] if blob.strip("0") else [] for blob in (old, new))
    removed, added = lines.get((old, new)) or whole
    counts = Counter(marks_of(added))
    counts.subtract(marks_of(removed))
    checksum = sum(map(crc32, added)) - sum(map(crc32, removed)) + len(added) - len(removed)
    left = {mark: count for mark, count in counts.items() if count}
    return FileChange(old, new, left, checksum + int(new_mode) - int(old_mode))
