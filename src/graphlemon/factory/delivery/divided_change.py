"""Dividing one change, line by line, among the commits that a reviewer has planned."""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphlemon.factory.artifacts import PlannedCommit
from graphlemon.factory.moved_lines import named_lines, renames, replacements
from graphlemon.workspace import Store, lfs, trees
from graphlemon.workspace.hunks import Hunk
from graphlemon.workspace.trees import Edit, Entry

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_WORD = re.compile(rb"[\w\x80-\xff]")
_MOST_CANDIDATES, _LONGEST_COMPARED = 30, 200


class _Range(NamedTuple):
    lines: range
    commit: int


class _Piece(NamedTuple):
    """From this commit on, the file has `new` in place of `old`."""

    commit: int
    old: list[bytes]
    new: list[bytes]


@dataclass(frozen=True)
class DividedFile:
    edits: list[Edit]
    """The file's whole edit, after the deletion of its old path if it was renamed."""
    commits: set[int]
    """Those that change it."""
    pieces: Sequence[_Piece]

    @property
    def last(self) -> int:
        return max(self.commits)

    def is_partial(self, commit: int) -> bool:
        return min(self.commits) <= commit < self.last

    def content(self, commit: int) -> bytes:
        lines = [x for one in self.pieces for x in (one.new if one.commit <= commit else one.old)]
        # A last line that had no ending may now have others after it.
        ending = b"\r\n" if any(line.endswith(b"\r\n") for line in lines) else b"\n"
        ended = (line if line.endswith(b"\n") else line + ending for line in lines[:-1])
        return b"".join([*ended, *lines[-1:]])

    async def edits_until(self, store: Store, commit: int) -> list[Edit]:
        """What this commit and the earlier ones have done to the base."""
        if not self.is_partial(commit):
            return self.edits if commit >= self.last else []
        *deletion, edit = self.edits
        blob = await store.git.write_blob(self.content(commit))
        return [*deletion, Edit(edit.path, edit.old, Entry(edit.new.mode, blob))]


async def divide(
    store: Store, base: str, commit: str, plan: Sequence[PlannedCommit], whole: Collection[str] = ()
) -> list[DividedFile]:
    """Gives every changed line to one of the plan's commits, counted from 0.

    The narrowest claim to a line wins, and among equals the latest. What nobody claims is the last
    commit's. The files in `whole` are never divided.
    """
    edits = {edit.path: edit for edit in await trees.edits(store.git, base, commit)}
    moves = {new: edits.pop(old) for old, new in (await renames(store, base, commit)).items()}
    claims = [
        (*((change, []) if change in edits else named_lines(change)), number)
        for number, planned in enumerate(plan)
        for change in map(str.strip, planned.changes)
    ]
    files = []
    for path, edit in edits.items():
        own = [moves[path], edit] if path in moves else [edit]
        names = [one.path for one in own]
        ranges = [
            _Range(range(first, last + 1), number)
            for named, ends, number in claims
            for first, last in (ends if named in names else ())
        ]
        holders = [
            (len(named) if named not in names else float("inf"), number)
            for named, ends, number in claims
            if not ends and any(f"{one}/".startswith(f"{named.rstrip('/')}/") for one in names)
        ]
        rest = max(holders)[1] if holders else len(plan) - 1
        may_divide = ranges and not any(name in whole for name in names)
        pieces = await _pieces(store, own[0].old, edit.new, ranges, rest) if may_divide else []
        owners = {one.commit for one in pieces if one.old != one.new}
        undivided = min((one.commit for one in ranges), default=rest)
        files.append(DividedFile(own, owners or {undivided}, pieces))
    return files


async def _pieces(
    store: Store, old: Entry, new: Entry, ranges: list[_Range], rest: int
) -> list[_Piece]:
    """A file that is no text, or that is deleted, has no change in its pieces."""
    if new.mode not in trees.REGULAR or old.mode not in (*trees.REGULAR, trees.ABSENT):
        return []
    old_blob = await store.git.write_blob(b"") if old.mode == trees.ABSENT else old.object_id
    contents = await store.git.read_blobs([old_blob, new.object_id])
    if any(map(lfs.Pointer.parse, contents)):
        return []
    before, after = ([b"", *_LINE.findall(one)] for one in contents)  # Lines count from 1.
    pieces, done = [], 1
    for hunk in await replacements(store, old_blob, new.object_id):
        kept, done = before[done : hunk.old.start], hunk.old.stop
        pieces += [_Piece(0, kept, kept), *_in_hunk(hunk, before, after, ranges, rest)]
    return [*pieces, _Piece(0, before[done:], before[done:])]


def _in_hunk(
    hunk: Hunk, before: list[bytes], after: list[bytes], ranges: list[_Range], rest: int
) -> list[_Piece]:
    def claimed(*lines: int) -> int | None:
        """A range that holds all of these goes before one that holds some."""
        ranks = [
            (held, -len(one.lines), one.commit)
            for one in ranges
            if (held := sum(line in one.lines for line in lines))
        ]
        return max(ranks)[2] if ranks else None

    removed, added = [before[at] for at in hunk.old], [after[at] for at in hunk.new]
    if not added:
        owner = claimed(hunk.new.start - 1, hunk.new.start)
        return [_Piece(rest if owner is None else owner, removed, [])]
    owners = _with_neighbours(added, [claimed(at) for at in hunk.new], rest)
    if len(set(owners)) == 1:
        return [_Piece(owners[0], removed, added)]
    replaced = _replaced(removed, added)
    return [_Piece(owners[at], replaced[at], [line]) for at, line in enumerate(added)]


def _with_neighbours(added: list[bytes], claims: list[int | None], rest: int) -> list[int]:
    """Blank lines, and brackets that nobody claims, go with the code that they set off."""
    owners = {
        at: rest if claim is None else claim
        for at, (line, claim) in enumerate(zip(added, claims, strict=True))
        if _WORD.search(line) or (line.strip() and claim is not None)
    }
    if not owners:
        return [rest if claim is None else claim for claim in claims]
    # Blank lines open each part of a hunk, unless its end shows that they close each.
    blanks_close = bool(added[0].strip()) and not added[-1].strip()
    earlier, later = owners[min(owners)], iter(sorted(owners))
    following, found = next(later), []
    for at, line in enumerate(added):
        if at in owners:
            earlier, following = owners[at], next(later, at)
        closes = at in owners or line.strip() or blanks_close
        found.append(earlier if closes else owners[following])
    return found


def _replaced(removed: list[bytes], added: list[bytes]) -> list[list[bytes]]:
    """The removed lines that each added line stands for: those like it, or else at its position."""
    texts = [line[:_LONGEST_COMPARED].decode(errors="replace") for line in added]
    found: list[list[bytes]] = [[] for _ in added]
    at = 0
    for line in removed:
        start = min(at + bool(found[at]), len(added) - 1)
        text, near = line[:_LONGEST_COMPARED].decode(errors="replace"), texts[start:]
        like = difflib.get_close_matches(text, near[:_MOST_CANDIDATES], n=1)
        at = start + (near.index(like[0]) if like else 0)
        found[at].append(line)
    return found
