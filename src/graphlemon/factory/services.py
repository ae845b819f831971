"""Tests that only lack their database say nothing about the code, so the task waits for it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from graphlemon.engine.results import Stopped
from graphlemon.engine.scope import Scope
from graphlemon.factory.asking import ask
from graphlemon.factory.case import case_of
from graphlemon.factory.command_runs import SuiteRun
from graphlemon.factory.gates.running import run_tests
from graphlemon.factory.runners import unreachable
from graphlemon.paths import is_within
from graphlemon.text import head


async def run_served(scope: Scope, command: str) -> SuiteRun:
    """Runs tests as the child `tests`, and waits if a service has gone down since the baseline."""
    case, run = case_of(scope), await run_tests(scope.child("tests"), command)
    if not (unreachable(run) and case.commands["test"]) or unreachable(case.baseline):
        return run
    # A wrong port in the change looks the same. Only the base commit can tell the two apart.
    probe = await run_tests(scope.child("at_base").on(case.base), case.commands["test"])
    if not (cause := unreachable(probe)):
        return run
    async with rerun_on_resume(scope):
        await wait_for_service(scope, cause)
    return await run_tests(scope.child("tests_again"), command)


async def wait_for_service(scope: Scope, cause: str) -> None:
    advice = (
        "Start it, and resume. An approval runs the tests again, and goes on even if they fail."
        if case_of(scope).settings.network is not False
        else "`network = false` cuts tests off from every service. Remove it, and start a new task."
    )
    question = f"The tests cannot reach a service:\n{head(cause, 400)}\n{advice}"
    await ask(scope.child(":question"), question)


@asynccontextmanager
async def rerun_on_resume(scope: Scope) -> AsyncIterator[None]:
    """For a stop whose cause lies outside the repository: the commands' results do not stand."""
    try:
        yield
    except Stopped:
        journal = scope.run.journal
        inside = (row for row in journal.rows() if is_within(row.path, scope.path))
        journal.supersede(row for row in inside if row.kind == "run")
        raise
