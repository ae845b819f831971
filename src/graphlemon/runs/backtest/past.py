"""Private repositories that end at an old commit, so that no later object or ref is there."""

from pathlib import Path

from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.caches import cache_folder
from graphlemon.runs.preparation import identities_of
from graphlemon.runs.spec import Source
from graphlemon.settings import run_folder
from graphlemon.workspace import Repository, Store, disk, layout, pins

_ID_LENGTHS = (40, 64)


async def private_source(
    home: Path, users: Repository, backtest_id: str, name: str, commit: str
) -> tuple[Repository, Source]:
    """The repository `name`, with `main` at the commit, and its mirror, pinned for the run `name`.

    Only the mirror reads the user's repository. Raises `BadInput` if that lacks a submodule's
    commit or an LFS file.
    """
    private = Repository(_root(home, backtest_id, name))
    async with Store.opened(home, private, like=commit) as mirror:
        await mirror.take(users, commit, pin=f"{name}/:base")
        await disk.in_thread(layout.create_private, private.root, mirror.path, commit)
    facts = {"mirror": mirror.path, "base": commit}
    return private, Source.model_validate(facts | await identities_of(users))


async def drop(home: Path, backtest_id: str, name: str) -> None:
    """Deletes that repository, with its mirror, sealed stores, worktrees and caches."""
    root = _root(home, backtest_id, name)
    for mirror in (Store.mirror_at(home, root, length) for length in _ID_LENGTHS):
        sealed = (
            one for one in pins.sealed_stores(home) if mirror.path in layout.lenders(one.path)
        )
        for store in {mirror.sealed_at(name), *sealed}:
            await _delete(store)
        await _delete(mirror)
        await disk.in_thread(disk.remove, mirror.use_lock)
    await disk.in_thread(disk.remove, root)


async def _delete(store: Store) -> None:
    # HEAD says that a store is whole, so after a kill here the rest is made anew.
    folders = (store.pool_path, cache_folder(store.home, store.path), store.path)
    for path in (store.path / "HEAD", *folders):
        await disk.in_thread(disk.remove, path)


async def later_copy(scope: TaskScope, commit: str) -> str | None:
    return None


def _root(home: Path, backtest_id: str, name: str) -> Path:
    return run_folder(home.resolve(), backtest_id) / "repositories" / name
