"""What would stop a run's commits from being delivered, found before anything is spent."""

import re
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.jobs.delivery import branch_of
from graphlemon.redaction import secrets_of_run
from graphlemon.runs.spec import Spec
from graphlemon.workspace import CannotCommit, Export, Repository, Store, filters, signing, trees
from graphlemon.workspace.branch_names import free_name

# With a folder, since a bare name may be that of a file elsewhere, or no file's.
_PATH = re.compile(r"(?<![\w./-])(?:\w[\w-]*/)+\w[\w-]*(?:\.\w+)+", re.ASCII)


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


async def require_deliverable(home: Path, spec: Spec) -> list[str]:
    """Raises `BadInput` if the run's commits could not leave the mirror. Also gives notices."""
    assert spec.source is not None
    if spec.past:  # Its repository is ours, and neither signs nor filters.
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
            task = spec.task.text if spec.task and spec.settings.budget != 0 else None
            return await filter_notices(repository, store, export.start, task)
    except CannotCommit as error:
        raise BadInput(str(error)) from None


async def filter_notices(
    repository: Repository, store: Store, commit: str, task: str | None = None
) -> list[str]:
    """Gives a notice for each broken filter. Raises `CannotCommit` if `task` cannot avoid one.

    That is so if the filter covers every file, or a new one that the task names.
    """
    if not (named := await filters.named(repository.git, store.git, commit)):
        return []
    files = await store.files(commit)
    new = sorted(set(_PATH.findall(task or "")).difference(files))
    paths, notices = [*files, *new], []
    filtering = await filters.Filtering.of(repository.git, store.git, commit, commit, paths)
    for name, defined in named.items():
        own = [path for path in paths if filtering.name(path) == name]
        sample = next((path for path in own if (repository.root / path).is_file()), None)
        try:
            if not defined:
                raise CannotCommit(filters.unknown(name))
            if sample:
                await filtering.clean(sample, (repository.root / sample).read_bytes())
            elif own:
                await filtering.clean(own[0], b"")
        except CannotCommit as error:
            covers_all = {path for path in files if not path.startswith(".")} <= set(own)
            is_needed = task and own and (covers_all or own[-1] in new)
            # A filter that works may still refuse an empty file.
            if is_needed and (sample or not defined):
                raise
            notices.append(f"{error}\nUntil then, work that changes those files waits.")
    return notices


async def _require_fit_changes(export: Export) -> None:
    """Checks what `--dirty` took. Git took the clear text wherever a filter did not work."""
    user, store, base = export.repository, export.store, await export.base()
    edits = await trees.edits(store.git, base, export.start)
    if found := await export.leaks(edits):
        raise BadInput("\n".join(["--dirty would commit your changes, and:", *found]))
    paths = [edit.path for edit in edits if edit.new.mode in trees.REGULAR]
    filtering = await filters.Filtering.of(user.git, store.git, base, export.start, paths)
    for path in filter(filtering.on_disk.get, paths):
        await filtering.clean(path, (user.root / path).read_bytes())
