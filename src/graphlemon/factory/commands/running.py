"""Running a test command or a check as a journalled child, confined."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from graphlemon.engine.leaves import execute, leaf
from graphlemon.engine.results import Result
from graphlemon.factory.command_results import CheckRun, Effects, SuiteRun
from graphlemon.factory.commands import earlier_runs
from graphlemon.factory.state import TaskScope
from graphlemon.graph.data import Json
from graphlemon.jobs.protocol import NO_LINES, CommandJob, SetupFailed, WorktreeSpec
from graphlemon.journal import NodeRecord
from graphlemon.process import TIMED_OUT, LimitExceeded, TooMuchOutput
from graphlemon.project.testing import (
    RESULT_LINES,
    TestRun,
    matches,
    read_results,
    reporting,
    unfinished_tests,
)
from graphlemon.text import listed, tail

NOT_STARTED = 126  # As a shell reports it.
_MOST_COMPARED = 1_000_000


def without_benchmark(scope: TaskScope) -> TaskScope:
    """The Coder's commit in the Coder's store: only what is printed there may be shown to it.

    Beside the Benchmark, its code could print that in a form that no redaction knows. But no
    verdict comes from here, since its shell can write this store's caches.
    """
    return scope.in_mirror(scope.state.code)


async def run_tests(
    scope: TaskScope, command: str, *, once: bool = False, seconds: float | None = None
) -> SuiteRun:
    """With `once`, a result that this tree has given already stands in for a run."""

    def read(ran: Json) -> Json:
        results = read_results(ran["code"], ran["stdout"], ran["stderr"], ran["reports"])
        if not ran.get("timed_out"):
            return results.model_dump(mode="json")
        names = unfinished_tests(ran["stdout"], ran["reports"])
        output = results.output + (f" It was running {listed(names, 5)}." if names else "")
        return SuiteRun(code=ran["code"], output=output).model_dump(mode="json")

    job = replace(_job(scope, reporting(command), seconds), wanted_lines=RESULT_LINES)
    async with scope.run.tests:
        return SuiteRun.model_validate(await _run(scope, "tests", command, job, read, once))


async def run_check(scope: TaskScope, command: str, *, once: bool = False) -> CheckRun:
    def read(ran: Json) -> Json:
        text = f"{ran['stdout'].rstrip()}\n{ran['stderr']}"
        printed = tail(text, _MOST_COMPARED) if ran["code"] else ""
        return {"code": ran["code"], "output": tail(text), "printed": printed}

    job = _job(scope, command, None)
    return CheckRun.model_validate(await _run(scope, "check", command, job, read, once))


def _job(scope: TaskScope, line: str, seconds: float | None) -> CommandJob:
    longest = scope.state.settings.test_timeout
    return CommandJob(
        WorktreeSpec(scope.store, scope.commit, setup=scope.setup),
        ("sh", "-c", line),
        confined=True,
        collect=True,
        seconds=min(seconds or longest, longest),
        wanted_lines=NO_LINES,
    )


async def _run(
    scope: TaskScope,
    kind: str,
    command: str,
    job: CommandJob,
    read: Callable[[Json], Json],
    once: bool,
) -> Json:
    """A hang, a cap or a broken set-up is a result too, since the code under test can cause it."""

    async def work(row: NodeRecord) -> Result:
        key = await earlier_runs.key_of(scope, kind, command)
        if once and (earlier := earlier_runs.reusable(scope, key)):
            row.inputs = {"command": command, "same_as": earlier.path}
            return Result(earlier.output, scope.commit)
        row.inputs = {"command": command, "key": key}
        try:
            ran = (await execute(scope, row, job)).output
        except TooMuchOutput as error:
            ran = _cut_short(TIMED_OUT, str(error))
        except LimitExceeded as error:
            ran = _cut_short(TIMED_OUT, str(error)) | {"limit": str(error)}
        except SetupFailed as error:
            ran = _cut_short(NOT_STARTED, str(error))
            ran |= {"blocked": error.blocked, "unanswered": error.unanswered}
            ran["limit"] = f"Before it began, {error}" if error.limit else ""
        return Result(read(ran) | Effects.model_validate(ran).model_dump(), scope.commit)

    return (await leaf(scope, "run", command, work)).output


def _cut_short(code: int, why: str) -> Json:
    return {"code": code, "stdout": "", "stderr": why, "reports": []}


def failing(run: TestRun) -> list[str]:
    return [name for name, status in (run.tests or {}).items() if status == "failed"]


def among(name: str, ids: Sequence[str]) -> bool:
    return any(matches(id, name) for id in ids)


def blocking(addresses: Sequence[str]) -> str:
    """For an agent, which cannot change the settings."""
    return (
        f"The sandbox blocked a connection to {listed(addresses) or 'another machine'}, which "
        "`network` does not name: tests must do without it, or start a server of their own."
    )


def printed(command: str, run: TestRun) -> str:
    return f"`{command}` exited with {run.code}:\n{run.output}".rstrip(":\n")
