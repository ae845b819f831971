"""Deletes the objects of a mirror that no pin needs. Nobody may be using the mirror meanwhile."""

from collections.abc import Sequence
from pathlib import Path

from graphlemon.workspace import disk, lfs, partial_clones
from graphlemon.workspace.git import Git, terminated
from graphlemon.workspace.store import Store

_OBJECTS = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")


def untidy_mark(mirror: Store) -> Path:
    """This file is made before pins are dropped, and removed once their objects are gone."""
    return mirror.path / "untidy"


async def compact(mirror: Store, borrowers: Sequence[Store], lock: int) -> None:
    git, others = mirror.git.holding(lock), [store.git.holding(lock) for store in borrowers]
    with disk.as_fault():
        (mirror.path / "shallow.lock").unlink(missing_ok=True)
        if contents := lfs.refs(mirror.path):
            pointers = {blob for one in (git, *others) for blob in await _checked_out(one)}
            for ref in contents:
                if ref.name not in pointers:
                    ref.unlink()
        tips = await _tips(git)
        for borrower in others:
            await _copy_borrowed(borrower, git, tips)
        if partial_clones.mark(mirror.path).exists():
            await partial_clones.repack(git)
        else:
            # Pruning first makes room. `git gc` would pack the refs, which we read as files.
            await git.output("prune", "--expire=now")
            await git.output("repack", "-adnq", "--no-write-bitmap-index")
        untidy_mark(mirror).unlink(missing_ok=True)


async def _tips(git: Git, *only: str) -> set[str]:
    return set((await git.text("for-each-ref", "--format=%(objectname)", *only)).split())


async def _checked_out(git: Git) -> list[str]:
    """The objects that a worktree of this store may yet hold."""
    tips = await _tips(git, "refs/pins", "refs/submodules")
    return (await git.text(*_OBJECTS, "--no-walk", stdin=terminated(tips, "\n"))).split()


async def _copy_borrowed(borrower: Git, lender: Git, kept: set[str]) -> None:
    """Git writes no object that a lender has, even one that only a dropped pin was keeping."""
    wanted = [*await _tips(borrower), *(f"^{tip}" for tip in kept)]
    needed = await borrower.output(*_OBJECTS, stdin=terminated(wanted, "\n"))
    answers = await lender.text("cat-file", "--batch-check=%(objectname)", stdin=needed)
    if borrowed := sorted(line for line in answers.splitlines() if not line.endswith(" missing")):
        pack = ("pack-objects", "-q", "objects/pack/pack")
        await borrower.output(*pack, stdin=terminated(borrowed, "\n"))
