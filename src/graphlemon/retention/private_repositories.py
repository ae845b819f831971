"""A backtest's private repositories: where they lie, and all that goes with one."""

from collections.abc import Iterator
from pathlib import Path

from graphlemon.jobs.caches import cache_folder
from graphlemon.settings import run_folder
from graphlemon.workspace import Store, disk, layout, pins

_FOLDER = "repositories"
_ID_LENGTHS = (40, 64)


def root_of(home: Path, backtest_id: str, name: str) -> Path:
    return run_folder(home.resolve(), backtest_id) / _FOLDER / name


async def drop(home: Path, backtest_id: str, name: str) -> None:
    """Deletes that repository, with its mirror, sealed stores, worktrees and caches."""
    root = root_of(home, backtest_id, name)
    for store in list(_stores_of(home, root)):
        # HEAD says that a store is whole, so after a kill here the rest is made anew.
        for path in (store.path / "HEAD", *_paths_of(store)):
            await disk.in_thread(disk.remove, path)
    await disk.in_thread(disk.remove, root)


def all_paths(home: Path, backtest_id: str) -> list[Path]:
    """Those of all its repositories. Their own folder comes last, since it leads to the rest."""
    own = root_of(home, backtest_id, backtest_id)
    stores = (x for root in {own, *own.parent.glob("*")} for x in _stores_of(home, root))
    return [*(path for store in stores for path in _paths_of(store)), own.parent]


def shared_mirrors(home: Path) -> list[Store]:
    """Those of the user's own repositories."""
    roots = home.resolve().glob(f"runs/*/{_FOLDER}/*")
    private = {mirror.path.name for root in roots for mirror in _mirrors_of(home, root)}
    return [mirror for mirror in pins.mirrors(home) if mirror.path.name not in private]


def _mirrors_of(home: Path, root: Path) -> list[Store]:
    return [Store.mirror_at(home, root, length) for length in _ID_LENGTHS]


def _stores_of(home: Path, root: Path) -> Iterator[Store]:
    for mirror in _mirrors_of(home, root):
        sealed = pins.sealed_stores(home.resolve())
        borrowers = (one for one in sealed if mirror.path in layout.lenders(one.path))
        yield from {mirror.sealed_at(root.name), *borrowers}
        yield mirror


def _paths_of(store: Store) -> list[Path]:
    return [store.pool_path, cache_folder(store.home, store.path), store.path, store.use_lock]
