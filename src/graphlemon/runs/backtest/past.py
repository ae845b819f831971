"""Private repositories that end at an old commit, so that no later object or ref is there."""

from pathlib import Path

from graphlemon.factory.scope import TaskScope
from graphlemon.retention.private_repositories import root_of
from graphlemon.runs.preparation import identities_of
from graphlemon.runs.spec import Source
from graphlemon.workspace import Repository, Store, disk, layout


async def private_source(
    home: Path, users: Repository, backtest_id: str, name: str, commit: str
) -> tuple[Repository, Source]:
    """The repository `name`, with `main` at the commit, and its mirror, pinned for the run `name`.

    Only the mirror reads the user's repository. Raises `BadInput` if that lacks a submodule's
    commit or an LFS file.
    """
    private = Repository(root_of(home, backtest_id, name))
    async with Store.opened(home, private, like=commit) as mirror:
        await mirror.take(users, commit, pin=f"{name}/:base")
        await disk.in_thread(layout.create_private, private.root, mirror.path, commit)
    facts = {"mirror": mirror.path, "base": commit}
    return private, Source.model_validate(facts | await identities_of(users))


async def later_copy(scope: TaskScope, commit: str) -> str | None:
    return None
