"""Handing a commit to the user, as a branch of their repository."""

from graphlemon.workspace import Repository, Store


def branch_of(run_id: str) -> str:
    return f"graphlemon/{run_id}"


async def deliver(
    repository: Repository, store: Store, commit: str, run_id: str, branch: str
) -> None:
    """Creates the branch, or moves it if it is still where this run last left it."""
    left_at = f"{run_id}/:delivered/{branch}"
    await repository.deliver(store, commit, branch, expected=store.pinned(left_at))
    await store.pin(commit, left_at)
