"""Private repositories that end at an old commit, so that no later object or ref is there."""

from collections.abc import Mapping
from pathlib import Path

from graphlemon.factory.backtest.later_copies import Search, solved_files
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.local import LocalExecutor
from graphlemon.jobs.protocol import JobKey, WorktreeSpec
from graphlemon.process.confinement import Access
from graphlemon.retention.private_repositories import root_of
from graphlemon.runs.preparation import identities_of
from graphlemon.runs.spec import Source
from graphlemon.workspace import Repository, Store, disk, layout
from graphlemon.workspace.git import Git

# The part of the system, as a sandbox shows it, into which packages are installed.
_SYSTEM = {Path("/usr"): Access.READ}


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
    """A sentence that says where a side could read the commit's solution, if it could anywhere.

    The scope's base is the commit's parent.
    """
    executor, base = scope.run.executor, scope.base
    assert isinstance(executor, LocalExecutor)
    search = Search(await solved_files(scope.mirror, base, commit))
    key = JobKey(scope.run.id, scope.child("later_copy").path, 1)
    workspace = WorktreeSpec(scope.store, base, setup=scope.commands.setup)
    ours = layout.work_folder(executor.policy.home).resolve()
    async with executor.set_up(key, workspace) as folders:
        rules = executor.policy.confinement(folders).access_rules(_SYSTEM)
        # This store has the whole history, but a side's has not.
        stores = [folders.cwd / ".git", *(folders.store.readable_paths if folders.store else ())]
        rules |= {path.resolve(): Access.HIDDEN for path in stores}
        place = await disk.in_thread(_first_copy, search, rules, ours)
        for folder in () if place else search.repositories:
            if not (await Git.of_store(folder).attempt("cat-file", "-e", commit)).code:
                place = f"the git repository {folder}"
    if place is None:
        return None
    how = "Set-up fetches or makes a copy" if str(ours) in place else "The sandbox shows a copy"
    return f"{how} of its solution: {place.replace(f'{folders.cwd}/', '')}"


def _first_copy(search: Search, rules: Mapping[Path, Access], ours: Path) -> str | None:
    closed = set(map(str, rules))  # Those that are shown have their own turn.
    shown = [path for path, access in rules.items() if access is not Access.HIDDEN]
    # What set-up made is the likeliest place, and the smallest.
    for root in sorted(shown, key=lambda path: not path.is_relative_to(ours)):
        if place := search.under(root, closed, is_cache=root.is_relative_to(ours)):
            return place
    return None
