"""Choosing a name that git can give a new branch, and that will then mean only that branch."""

import re
from collections.abc import Collection
from itertools import chain, count

from graphlemon.workspace.disk import parents


def refs_named(name: str) -> list[str]:
    """The refs that git would take a short name for, as gitrevisions(7) lists them."""
    folders = ("", "tags/", "heads/", "remotes/")
    return [*(f"refs/{folder}{name}" for folder in folders), f"refs/remotes/{name}/HEAD"]


def _clashes(branch: str, refs: Collection[str]) -> bool:
    """Whether a ref has this name, or a branch needs the same file or folder."""
    own = f"refs/heads/{branch}"
    taken = {*refs_named(branch), *parents(own)}
    return any(ref in taken or ref.startswith(f"{own}/") for ref in refs)


def free_name(wanted: str, refs: Collection[str]) -> str:
    """The name itself, or else that name in no folder, or else with a number too."""
    flat = wanted.replace("/", "-")
    names = chain((wanted, flat), (f"{flat}-{number}" for number in count(2)))
    return next(name for name in names if not _clashes(name, refs))


def alternatives(wanted: str, refs: Collection[str]) -> list[str]:
    """The branches among `refs` whose names `free_name` may have given."""
    names = f"{re.escape(wanted)}|{re.escape(wanted.replace('/', '-'))}(?:-[0-9]+)?"
    return [found[1] for ref in refs if (found := re.fullmatch(f"refs/heads/({names})", ref))]
