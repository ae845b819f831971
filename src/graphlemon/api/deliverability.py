"""What would stop a run's commits from being delivered, found before anything is spent."""

from pathlib import Path

from graphlemon.api.spec import Spec
from graphlemon.errors import BadInput
from graphlemon.hiding import secrets_of_run
from graphlemon.jobs.delivery import branch_of
from graphlemon.workspace import CannotCommit, Export, Repository, Store, filters, signing, trees
from graphlemon.workspace.branches import free_name


async def name_branch(repository: Repository, run_id: str) -> str:
    usual, refs = branch_of(run_id), await repository.refs()
    if f"refs/heads/{usual}" in refs:
        raise BadInput(f"{repository.root} already has a branch {usual}. Choose another --id.")
    return free_name(usual, refs)


def renamed(run_id: str, branch: str) -> list[str]:
    """A notice, if the run's branch does not have its usual name."""
    if branch == (usual := branch_of(run_id)):
        return []
    return [f"The branch will be {branch}, since another branch or a tag clashes with {usual}."]


async def require_deliverable(home: Path, spec: Spec, *, in_fleet: bool = False) -> list[str]:
    """Raises `BadInput`. Also gives what the user should know.

    A fleet pushes the starting commit even of a run that delivers nothing.
    """
    if not (spec.source and (spec.delivers or in_fleet)):
        return []
    repository, store = spec.repository, Store(spec.source.mirror)
    export = Export(
        repository, store, spec.source.base, secrets_of_run(home, spec.settings, spec.folder)
    )
    try:
        async with store.in_use():
            if spec.delivers and (spec.settings.budget != 0 or not spec.needs_agents):
                await signing.rehearse(repository, store)
            if repository.uncommitted:
                await _require_fit_changes(export)
            return await filter_notices(repository, store, export.start)
    except CannotCommit as error:
        raise BadInput(str(error)) from None


async def filter_notices(repository: Repository, store: Store, commit: str) -> list[str]:
    named = await filters.named(repository.git, store.git, commit)
    wait = "Until then, work that changes those files waits."
    return [f"{filters.unknown(name)}\n{wait}" for name, defined in named.items() if not defined]


async def _require_fit_changes(export: Export) -> None:
    """Of those that `--dirty` took. Git took the clear text wherever a filter did not work."""
    user, store, base = export.repository, export.store, await export.base()
    edits = await trees.edits(store.git, base, export.start)
    if found := await export.leaks(edits):
        raise BadInput("\n".join(["--dirty would commit your changes, and:", *found]))
    paths = [edit.path for edit in edits if edit.new.mode in trees.REGULAR]
    filtering = await filters.Filtering.of(user.git, store.git, base, export.start, paths)
    for path in filter(filtering.on_disk.get, paths):
        await filtering.clean(path, (user.root / path).read_bytes())
