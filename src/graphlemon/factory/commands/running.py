"""Running a test command or a check as a journalled child, confined, or reusing an earlier run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.engine.leaves import execute, leaf
from graphlemon.engine.results import Result, digest
from graphlemon.factory.command_results import CheckRun, Effects, SuiteRun
from graphlemon.factory.outputs import Measured
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.protocol import NO_LINES, CommandJob, CommandOutput, SetupFailed, WorktreeSpec
from graphlemon.journal import NodeRecord
from graphlemon.process.child import TIMED_OUT
from graphlemon.process.command import TooMuchOutput
from graphlemon.process.limits import LimitExceeded
from graphlemon.project.testing.ids import matches
from graphlemon.project.testing.instrumentation import reporting
from graphlemon.project.testing.results import RESULT_LINES, TestRun, read_results, unfinished_tests
from graphlemon.text import listed, tail
from graphlemon.workspace import Store

NOT_STARTED = 126  # As a shell reports it.
_MOST_COMPARED = 1_000_000
_Reader = Callable[[CommandOutput], BaseModel]


async def run_tests(
    scope: TaskScope,
    command: str,
    *,
    once: bool = False,
    seconds: float | None = None,
    is_mutant: bool = False,
) -> SuiteRun:
    """Runs a test command at the scope's path and commit, and reads it test by test.

    With `once`, a result that this tree has given already stands in for a run. A mutant's
    result stands in for none, and names only one of the tests that did not fail.
    """

    def read(ran: CommandOutput) -> BaseModel:
        reports = ran.get("reports", [])
        # A task that 0.1.0 began has no project, and has stored ids with no folders.
        folders = scope.task.project is not None
        results = read_results(ran["code"], ran["stdout"], ran["stderr"], reports, folders=folders)
        if not ran.get("timed_out"):
            return _failures(results) if is_mutant else results
        names = unfinished_tests(ran["stdout"], reports)
        output = results.output + (f" It was running {listed(names, 5)}." if names else "")
        return TestRun(code=ran["code"], output=output)

    job = _job(scope, reporting(command), RESULT_LINES, seconds)
    job = replace(job, plain_line=command, is_mutant=is_mutant)
    async with scope.run.tests:
        kind = "mutant" if is_mutant else "tests"
        return SuiteRun.model_validate(await _run(scope, kind, command, job, read, once))


def _failures(run: TestRun) -> TestRun:
    """Hundreds of runs are stored, and a runner may report every test that it left out."""
    kept = [*run.having("failed"), *run.having("passed")[:1]]
    tests = run.tests and {name: run.tests[name] for name in kept}
    return TestRun(code=run.code, tests=tests, unloaded=run.unloaded, output=tail(run.output, 1500))


async def run_check(scope: TaskScope, command: str, *, once: bool = False) -> CheckRun:
    """Runs any other shell line as `run_tests` does, and keeps its exit code and output."""

    def read(ran: CommandOutput) -> BaseModel:
        text = f"{ran['stdout'].rstrip()}\n{ran['stderr']}"
        printed = tail(text, _MOST_COMPARED) if ran["code"] else ""
        return CheckRun(code=ran["code"], output=tail(text), printed=printed)

    job = _job(scope, command, NO_LINES)
    return CheckRun.model_validate(await _run(scope, "check", command, job, read, once))


def _job(scope: TaskScope, line: str, wanted: str, seconds: float | None = None) -> CommandJob:
    longest = scope.settings.test_timeout
    return CommandJob(
        WorktreeSpec(scope.store, scope.commit, setup=scope.setup),
        ("sh", "-c", line),
        confined=True,
        collect=True,
        seconds=min(seconds or longest, longest),
        wanted_lines=wanted,
    )


async def _run(
    scope: TaskScope, kind: str, command: str, job: CommandJob, read: _Reader, once: bool
) -> object:
    """A hang, a cap or a broken set-up is a result too, since the code under test can cause it."""

    async def work(row: NodeRecord) -> Result:
        key = await key_of(scope, kind, command)
        if once and (earlier := _reusable(scope, key)):
            row.inputs = {"command": command, "same_as": earlier.path}
            return Result(earlier.output, scope.commit)
        row.inputs = {"command": command, "key": key}
        try:
            ran: CommandOutput = (await execute(scope, row, job)).output
            effects = Effects.model_validate(ran)
        except (TooMuchOutput, LimitExceeded) as error:
            ran = CommandOutput(code=TIMED_OUT, stdout="", stderr=str(error))
            effects = Effects(limit=str(error) if isinstance(error, LimitExceeded) else "")
        except SetupFailed as error:
            ran = CommandOutput(code=NOT_STARTED, stdout="", stderr=str(error))
            limit = f"Before it began, {error}" if error.limit else ""
            effects = Effects.model_validate(vars(error) | {"limit": limit})
        return Result(read(ran).model_dump(mode="json") | effects.model_dump(), scope.commit)

    return (await leaf(scope, "run", command, work)).output


async def key_of(scope: TaskScope, kind: str, command: str) -> str:
    """The store counts, because the Coder's shell can write the mirror's caches."""
    assert scope.store is not None
    assert scope.commit is not None
    store = Store(Path(scope.store))
    return digest(store.path.name, await store.tree(scope.commit), scope.setup, kind, command)


def runs_of(scope: TaskScope, key: str) -> list[NodeRecord]:
    """The runs of one command on one tree, the earliest first."""
    rows = (row for row in scope.rows("run") if row.stamp and (row.inputs or {}).get("key") == key)
    return sorted(rows, key=lambda row: row.started_at)


def _reusable(scope: TaskScope, key: str) -> NodeRecord | None:
    """A failure or a new skip may be the work of a service, so it stands for one visit only."""
    rows = runs_of(scope, key)
    if first := next((row for row in rows if paths.is_within(row.path, scope.visit_path)), None):
        return first
    before = set(one.suite.having("skipped") if (one := scope.history.latest(Measured)) else ())
    runs = [SuiteRun.model_validate(row.output) for row in rows]
    # Every run counts, or a rerun's luck would stand for a test that comes and goes.
    is_clean = all(run.code == 0 and before.issuperset(run.having("skipped")) for run in runs)
    return rows[0] if rows and is_clean else None


def among(name: str, ids: Sequence[str]) -> bool:
    return any(matches(id, name) for id in ids)


def blocking(addresses: Sequence[str]) -> str:
    """Tells an agent, which cannot change the settings."""
    return (
        f"The sandbox blocked a connection to {listed(addresses) or 'another machine'}, which "
        "`network` does not name: tests must do without it, or start a server of their own."
    )


def printed(command: str, run: TestRun) -> str:
    return f"`{command}` exited with {run.code}:\n{run.output}".rstrip(":\n")
