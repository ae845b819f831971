"""Running the project's formatters over a task's files, so that no round is lost to layout."""

from collections.abc import Mapping

from graphlemon.engine.leaves import execute, leaf
from graphlemon.engine.results import Result
from graphlemon.factory.command_results import CheckRun
from graphlemon.factory.commands.running import NOT_STARTED, key_of, runs_of
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.protocol import NO_LINES, CommandJob, SetupFailed, WorktreeSpec
from graphlemon.journal import NodeRecord
from graphlemon.process.command import TooMuchOutput
from graphlemon.process.limits import LimitExceeded
from graphlemon.project.guard.inspection import violations
from graphlemon.text import tail
from graphlemon.workspace import Store

_MOST_SECONDS = 300
_MESSAGE = "Format the changed files"


async def formatted(scope: TaskScope, store: Store, base: str, commit: str) -> str:
    """`commit`, with the formatters' edits of the files that it has changed since `base`."""
    lines = scope.project.lines("format")
    if not lines or not (origins := await _origins(store, base, commit)):
        return commit
    latest = commit
    for index, line in enumerate(lines):
        name = f":format[{index}]"
        result = await _run(scope.child(name).in_store(store, latest), line) or latest
        edited = [one.path for one in await store.changes(latest, result) if one.status == "M"]
        paths = [path for path in edited if path in origins]
        if any(origins[path] for path in paths):
            # Some of a formatter's edits without the others may not even parse, so a file that it
            # would rewrite anyway is left whole.
            before = await _run(scope.child(f":format_base[{index}]").in_store(store, base), line)
            noisy = {one.path for one in await store.changes(base, before or base)}
            paths = [p for p in paths if not origins[p] or (before and origins[p] not in noisy)]
        if paths:
            latest = await scope.overlay(store, latest, result, paths, _MESSAGE, f"{name}/:kept")
    if latest == commit or not any(origins.values()):
        return latest
    return await _within_the_guard(scope, store, base, commit, latest)


async def _origins(store: Store, base: str, commit: str) -> Mapping[str, str]:
    """Each file that was added, changed or moved, with its path at the base. A new one has none."""
    options = ("-r", "-z", "-M", "--name-status", "--diff-filter=AMR")
    records, origins = iter(await store.git.records("diff-tree", *options, base, commit)), {}
    for status in records:
        path = next(records)
        origins[next(records) if status.startswith("R") else path] = "" if status == "A" else path
    return origins


async def _within_the_guard(
    scope: TaskScope, store: Store, base: str, commit: str, latest: str
) -> str:
    """A new line can make a formatter rearrange old ones, which a locked test may not be."""
    prd = scope.prd
    objections = await violations(
        store, base, latest, superseded=prd.superseded_tests, may_change=prd.may_change, commands=[]
    )
    edited = [change.path for change in await store.changes(commit, latest)]
    if locked := [path for path in edited if any(path in one for one in objections)]:
        message = "Leave locked tests as they were written"
        return await scope.overlay(store, latest, commit, locked, message, ":format_undone")
    return latest


async def _run(scope: TaskScope, line: str) -> str | None:
    """A commit with all that the line changed, or None if it failed. A tree is formatted once."""
    spec = WorktreeSpec(
        scope.store, scope.commit, writes=(("*",),), message=_MESSAGE, setup=scope.setup
    )
    seconds = min(_MOST_SECONDS, scope.settings.test_timeout)
    job = CommandJob(
        spec, ("sh", "-c", line), confined=True, seconds=seconds, wanted_lines=NO_LINES
    )

    async def work(row: NodeRecord) -> Result:
        key = await key_of(scope, "format", line)
        if earlier := next(iter(runs_of(scope, key)), None):
            row.inputs = {"command": line, "same_as": earlier.path}
            return Result(earlier.output, earlier.commit)
        row.inputs = {"command": line, "key": key}
        try:
            outcome = await execute(scope, row, job)
        except (TooMuchOutput, LimitExceeded, SetupFailed) as error:
            return Result(CheckRun(code=NOT_STARTED, output=str(error)).model_dump(), scope.commit)
        ran = outcome.output
        run = CheckRun(code=ran["code"], output=tail(f"{ran['stdout']}\n{ran['stderr']}"))
        return Result(run.model_dump(), scope.commit if run.code else outcome.commit)

    result = await leaf(scope, "run", line, work)
    return None if result.output["code"] else result.commit
