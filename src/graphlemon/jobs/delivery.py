"""Handing a commit to the user, as a branch of their repository."""

from collections.abc import Collection

from graphlemon.workspace.branch_names import alternatives, free_name
from graphlemon.workspace.export import Export


def branch_of(run_id: str) -> str:
    """The name that a run's branch has, unless another ref is in its way."""
    return f"graphlemon/{run_id}"


async def exported(export: Export, commit: str, run_id: str) -> str:
    """The commit as the user's git would have made it. A redo gives the very same one."""
    return await export.commit(commit, pin=f"{run_id}/:exported/{commit}")


async def deliver(
    export: Export, commit: str, run_id: str, wanted: str, avoid: Collection[str] = ()
) -> tuple[str, str]:
    """Creates a branch, or moves it if it is still where this run last left it.

    Gives its name, which is another if a ref here or in `avoid` is in the way, and its commit.
    """
    repository, store = export.repository, export.store
    commit, refs = await exported(export, commit, run_id), await repository.refs()

    def left_at(branch: str) -> str:
        return f"{run_id}/:delivered/{branch}"

    branch, expected = free_name(wanted, [*refs, *avoid]), None
    for name in alternatives(wanted, refs):
        tip, left = await repository.branch_tip(name), store.pinned(left_at(name))
        moved_on = tip not in (left, commit) and commit != export.start
        if tip and moved_on and await repository.holds(tip, commit):
            return name, commit  # It was delivered before, and the user has built on it.
        if left or tip == commit:
            branch, expected = name, left
            break
    await repository.deliver(store, commit, branch, expected=expected)
    await store.pin(commit, left_at(branch))
    return branch, commit
