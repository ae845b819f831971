"""Globs as .gitignore writes them."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def escape(text: str) -> str:
    """The glob that matches this text and nothing else."""
    return re.sub(r"[\\*?\[\]]|^[!#]|^ | $", r"\\\g<0>", text)


def matches(path: str, globs: Iterable[str]) -> bool:
    """Whether the last glob that covers the path, or a folder above it, is not a `!` one."""
    covering = [glob for glob in globs if _covers(glob.removeprefix("!"), path)]
    return bool(covering) and not covering[-1].startswith("!")


def shared(ours: Sequence[str], theirs: Sequence[str]) -> str | None:
    """A glob of either list that covers a path which both lists cover."""
    for glob in (*ours, *theirs):
        # No glob names this character, so only a wildcard of one list matches that of the other.
        sample = re.sub(r"\*+|\?|(?<=/)$", "\0", glob).lstrip("/")
        if matches(sample, theirs) and matches(sample, ours):
            return glob
    return None


def _covers(glob: str, path: str) -> bool:
    # Part by part, because one regular expression for a glob can backtrack without end.
    names = path.removeprefix("./").split("/")
    anchored = "/" in glob.rstrip("/")
    parts = glob.removeprefix("./").strip("/").split("/")
    if parts[-1] == "**":
        parts[-1] = "*"
    elif glob.endswith("/"):
        parts.append("*")
    reached = {0} if anchored else set(range(len(names)))
    for part in parts:
        if part == "**":
            reached = set(range(min(reached, default=len(names)), len(names)))
            continue
        pattern = re.sub(r"\\([*?\[])|\\(.)", lambda m: m[2] or f"[{m[1]}]", part)
        reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], pattern)}
    return bool(reached)
