"""Running a test command or a check as a journalled child, confined."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import BaseModel

from graphlemon.engine.leaves import execute, leaf
from graphlemon.engine.results import Result
from graphlemon.factory.command_results import CheckRun, Effects, SuiteRun
from graphlemon.factory.commands import earlier_runs
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.protocol import NO_LINES, CommandJob, CommandOutput, SetupFailed, WorktreeSpec
from graphlemon.journal import NodeRecord
from graphlemon.process import TIMED_OUT, LimitExceeded, TooMuchOutput
from graphlemon.project.testing.ids import matches
from graphlemon.project.testing.instrumentation import reporting
from graphlemon.project.testing.results import RESULT_LINES, TestRun, read_results, unfinished_tests
from graphlemon.text import listed, tail

NOT_STARTED = 126  # As a shell reports it.
_MOST_COMPARED = 1_000_000
_Reader = Callable[[CommandOutput], BaseModel]


def without_benchmark(scope: TaskScope) -> TaskScope:
    """The Coder's commit in the Coder's store: only what is printed there may be shown to it.

    Beside the Benchmark, its code could print that in a form that no redaction knows. But no
    verdict comes from here, since its shell can write this store's caches.
    """
    return scope.in_mirror(scope.code)


async def run_tests(
    scope: TaskScope, command: str, *, once: bool = False, seconds: float | None = None
) -> SuiteRun:
    """Runs a test command at the scope's path and commit, and reads it test by test.

    With `once`, a result that this tree has given already stands in for a run.
    """

    def read(ran: CommandOutput) -> BaseModel:
        reports = ran.get("reports", [])
        results = read_results(ran["code"], ran["stdout"], ran["stderr"], reports)
        if not ran.get("timed_out"):
            return results
        names = unfinished_tests(ran["stdout"], reports)
        output = results.output + (f" It was running {listed(names, 5)}." if names else "")
        return TestRun(code=ran["code"], output=output)

    job = replace(_job(scope, reporting(command), seconds), wanted_lines=RESULT_LINES)
    async with scope.run.tests:
        return SuiteRun.model_validate(await _run(scope, "tests", command, job, read, once))


async def run_check(scope: TaskScope, command: str, *, once: bool = False) -> CheckRun:
    """Runs any other shell line as `run_tests` does, and keeps its exit code and output."""

    def read(ran: CommandOutput) -> BaseModel:
        text = f"{ran['stdout'].rstrip()}\n{ran['stderr']}"
        printed = tail(text, _MOST_COMPARED) if ran["code"] else ""
        return CheckRun(code=ran["code"], output=tail(text), printed=printed)

    job = _job(scope, command, None)
    return CheckRun.model_validate(await _run(scope, "check", command, job, read, once))


def _job(scope: TaskScope, line: str, seconds: float | None) -> CommandJob:
    longest = scope.settings.test_timeout
    return CommandJob(
        WorktreeSpec(scope.store, scope.commit, setup=scope.setup),
        ("sh", "-c", line),
        confined=True,
        collect=True,
        seconds=min(seconds or longest, longest),
        wanted_lines=NO_LINES,
    )


async def _run(
    scope: TaskScope, kind: str, command: str, job: CommandJob, read: _Reader, once: bool
) -> object:
    """A hang, a cap or a broken set-up is a result too, since the code under test can cause it."""

    async def work(row: NodeRecord) -> Result:
        key = await earlier_runs.key_of(scope, kind, command)
        if once and (earlier := earlier_runs.reusable(scope, key)):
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


def failing(run: TestRun) -> list[str]:
    return [name for name, status in (run.tests or {}).items() if status == "failed"]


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
