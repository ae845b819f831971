"""What belongs to no run: left by a kill, by a refused task, or by a run that is forgotten."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from graphlemon.agents.claude_code import leftover_files
from graphlemon.jobs.caches import cache_folder
from graphlemon.journal import Journal, Owned
from graphlemon.process.temporary import abandoned, temporary_root
from graphlemon.retention import private_repositories
from graphlemon.retention.sweep import HOUR, Sweep, last_change
from graphlemon.workspace import pins
from graphlemon.workspace.layout import work_folder


async def remove(sweep: Sweep, journal: Journal, *others: Journal) -> None:
    journals = journal, *others
    for path in [*temporary_root().iterdir(), *leftover_files.call_folders()]:
        if sweep.now - last_change([path]) > HOUR:
            with sweep.trying(path), abandoned(path) as is_free:
                await sweep.delete("temporary files", path, "left by a kill", [path] * is_free)
    for kind, path in list(_unclaimed(sweep.home, journals)):
        if sweep.present([path]) and sweep.is_stale(path) and sweep.is_old(last_change([path])):
            with sweep.trying(path):
                await sweep.delete(kind, path, "no run needs it", [path])
    # Agents could write to these caches of 0.1.0, so nothing reads them any more.
    work = work_folder(sweep.home)
    for path in (one for name in ("all", "cargo") for one in work.glob(f"caches/*/{name}")):
        if not {path, path.parent} & sweep.gone and sweep.is_stale(path):
            with sweep.trying(path):
                await sweep.delete("worktrees and caches", path, "no run needs it", [path])
    for folder in sweep.present(sweep.home.glob("runs/[!.]*")):
        if sweep.is_stale(folder) and not any(one.has(folder.name) for one in journals):
            with sweep.trying(folder), suppress(Owned):
                # Taking the lock can make its file, and the folder would then look fresh.
                with nullcontext() if sweep.dry_run else journal.locks.owning(folder.name):
                    paths = [*private_repositories.all_paths(sweep.home, folder.name), folder]
                    moved = [] if journal.has(folder.name) else sweep.set_aside(paths)
                await sweep.delete("logs and transcripts", folder, "no run needs it", moved)


def _unclaimed(home: Path, journals: Sequence[Journal]) -> Iterator[tuple[str, Path]]:
    yield from (("temporary files", draft) for draft in home.glob("owners/*.draft"))
    stores = [*pins.mirrors(home), *pins.sealed_stores(home)]
    caches = set(work_folder(home).glob("caches/[!.]*"))
    caches -= {cache_folder(home, one.path) for one in stores}
    yield from (("worktrees and caches", cache) for cache in sorted(caches))
    repositories = {run.repo for journal in journals for run in journal.runs()}
    yield from (("demos", one) for one in home.glob("demos/*") if str(one) not in repositories)
    # The journal forgets a conversation that never got a reply.
    by_run = (journal.history.conversations() for journal in journals)
    known = {one for runs in by_run for found in runs.values() for one in found}
    for project in leftover_files.projects_in_worktrees(work_folder(home)):
        for path in list(project.iterdir()) or [project]:
            if path.stem not in known:
                yield "logs and transcripts", path
