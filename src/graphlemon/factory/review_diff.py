"""The diff that a reviewer is given, and the files that it leaves unread."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pydantic import BaseModel

from graphlemon.project.guard.file_roles import is_code
from graphlemon.text import listed
from graphlemon.workspace import Store, trees
from graphlemon.workspace.git import terminated

LONGEST_DIFF = 120_000
HUGE_FILE = 5 * 2**20
Why = Literal["huge", "too long", "binary", "lock file"]

_SECTION = re.compile(r"^(?=diff --git )", re.M)
_BINARY = re.compile(r"^Binary files .* differ$", re.M)
_LOCK_FILE = re.compile(r"(\.lockb?|-lock\.(json|yaml)|shrinkwrap\.json|go\.(work\.)?sum)$")


class Unread(BaseModel):
    path: str
    why: Why
    size: int

    @property
    def needs_a_reader(self) -> bool:
        """A maintainer does not read an icon or a lock file either."""
        return self.why in ("huge", "too long") or is_code(self.path)


class ReviewDiff(NamedTuple):
    text: str
    unread: list[Unread]


async def review_diff(store: Store, old: str, new: str) -> ReviewDiff:
    """Gives whole files only, in git's order. If not all fit, source goes before the rest."""
    compare = ("-c", f"core.bigFileThreshold={HUGE_FILE}", "diff-tree", "-r", "-M", old, new)
    patch = (await store.git.output(*compare, "-p", "--")).decode(errors="replace")
    names = await store.git.records(*compare, "--name-status", "-z", "--")
    sections, sizes = dict(_by_file(names, patch)), await _sizes(store, old, new)
    unread: dict[str, Unread] = {}
    room = LONGEST_DIFF
    for path in sorted(sections, key=lambda path: (not is_code(path), len(sections[path]))):
        size = sizes.get(path)
        if size is None and len(sections[path]) > room:  # That a file is deleted says it all.
            sections[path] = sections[path].partition("\n--- ")[0] + "\n"
        fits = len(sections[path]) <= room
        if size is not None and _BINARY.search(sections[path]):
            why: Why = "huge" if size > HUGE_FILE else "binary"
            unread[path] = Unread(path=path, why=why, size=size)
        elif not fits:
            why = "lock file" if _LOCK_FILE.search(path) else "too long"
            unread[path] = Unread(path=path, why=why, size=size or 0)
        if fits:
            room -= len(sections[path])
        else:
            sections[path] = ""
    left_out = [path for path, section in sections.items() if not section]
    ending = f"\nLeft out, for lack of room: {listed(left_out, 50)}\n" if left_out else ""
    return ReviewDiff("".join(sections.values()) + ending, [unread[x] for x in sorted(unread)])


def _by_file(names: list[str], patch: str) -> Iterator[tuple[str, str]]:
    """Git lists the files in the order of their patches, whose headers may quote a name."""
    sections, records = iter(_SECTION.split(patch)[1:]), iter(names)
    for status in records:
        path = next(records)
        if status.startswith("R"):
            path = next(records)
        # A file that becomes a link is shown as removed, and then as added.
        yield path, next(sections) + (next(sections) if status == "T" else "")


async def _sizes(store: Store, old: str, new: str) -> dict[str, int]:
    """Gives the size of each file that is new or changed."""
    edits = await trees.edits(store.git, old, new)
    blobs = {one.path: one.new.object_id for one in edits if one.change.status != "D"}
    query = ("cat-file", "--batch-check=%(objectsize)")
    lines = (await store.git.text(*query, stdin=terminated(blobs.values(), "\n"))).splitlines()
    return {path: int(line) for path, line in zip(blobs, lines, strict=True) if line.isdigit()}


def sentences(unread: list[Unread]) -> list[str]:
    """What a report says of these files."""
    words = {
        "huge": "Huge, and read by nobody",
        "too long": "Left out of the reviewer's diff, which was too long",
        "binary": "Binary, and so not read",
        "lock file": "Lock files too long to be read",
    }

    def named(one: Unread) -> str:
        return f"{one.path} ({one.size / 2**20:.0f} MB)" if one.why == "huge" else one.path

    groups = {text: [named(one) for one in unread if one.why == why] for why, text in words.items()}
    return [f"{text}: {listed(names)}." for text, names in groups.items() if names]
