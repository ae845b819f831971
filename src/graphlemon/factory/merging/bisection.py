"""Which branches of a queue to set aside so that the rest pass together. It does no I/O."""

from collections.abc import Sequence
from typing import Protocol

from graphlemon.factory.merging.records import Queued


class Passes(Protocol):
    async def __call__(self, branches: Sequence[Queued], /, *, to_blame: bool = False) -> bool:
        """With `to_blame`, a failure sets the last of them aside, so it must be no accident."""


async def sift(queue: Sequence[Queued], passes: Passes) -> tuple[list[Queued], list[list[Queued]]]:
    """Gives the branches that passed together, and each run of them that its last one made fail.

    Only beginnings of the queue are tried, so none lacks a branch that it contains, and of two
    that fail only together the later is blamed.
    """
    kept, failed, good = list(queue), list[list[Queued]](), 0
    while good < len(kept) and not await passes(kept):
        bad = len(kept)
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if await passes(kept[:middle]) else (good, middle)
        if await passes(kept[:bad], to_blame=True):
            good = bad
        else:
            failed.append(kept[:bad])
            kept = without(kept, kept[good])
    return kept, failed


def without(queue: Sequence[Queued], branch: Queued) -> list[Queued]:
    """The queue without this branch and all that contain it."""
    gone = {branch.id}
    for one in queue:
        if not gone.isdisjoint(one.contains):
            gone.add(one.id)
    return [one for one in queue if one.id not in gone]
