"""Tests that only lack their database say nothing about the code, so the task waits for it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from graphlemon.addresses import Address
from graphlemon.engine.results import Stopped
from graphlemon.engine.scope import Scope
from graphlemon.factory.asking import ask
from graphlemon.factory.case import case_of
from graphlemon.factory.command_runs import CheckRun, SuiteRun
from graphlemon.factory.gates.running import run_tests
from graphlemon.factory.obstacles import Obstacle, Surroundings, ports_of
from graphlemon.paths import is_within
from graphlemon.settings import home_folder


def surroundings(scope: Scope) -> Surroundings:
    case = case_of(scope)
    sandboxed = scope.run.executor.sandboxed
    return Surroundings(case.settings, case.repository.root, home_folder(), sandboxed)


async def run_served(scope: Scope, command: str) -> SuiteRun:
    """Runs tests as the child `tests`, and waits if a service is lost since the baseline."""
    case, run = case_of(scope), await run_tests(scope.child("tests"), command, once=True)
    suite, base = case.commands["test"], scope.child("at_base").on(case.base)
    if suite and await waited(scope, run, case.baseline, lambda: run_tests(base, suite)):
        return await run_tests(scope.child("tests_again"), command)
    return run


async def waited(
    scope: Scope,
    run: SuiteRun | CheckRun,
    before: SuiteRun | CheckRun,
    at_base: Callable[[], Awaitable[SuiteRun | CheckRun]],
    name: str = ":question",
) -> bool:
    """Waits if `run` met an obstacle that the base commit now meets too, and `before` did not."""
    around = surroundings(scope)
    new = run.model_copy(update={"blocked": [x for x in run.blocked if x not in before.blocked]})
    if not around.obstacle(new) or around.obstacle(before):
        return False
    # A wrong port in the change looks the same. Only the base commit can tell the two apart.
    if not (obstacle := around.obstacle(await at_base())):
        return False
    async with rerun_on_resume(scope):
        await wait_for_service(scope.child(name), [obstacle])
    return True


async def wait_for_service(scope: Scope, obstacles: Sequence[Obstacle]) -> None:
    question = surroundings(scope).advice([await _with_ports(scope, one) for one in obstacles])
    if any(one.needs_a_setting for one in obstacles):
        # Only a resume takes up settings, so a prompt on the terminal could not use the new line.
        scope = replace(scope, run=replace(scope.run, asker=None))
    await ask(scope, scope.run.journal.secrets.hide(question))


async def _with_ports(scope: Scope, obstacle: Obstacle) -> Obstacle:
    """A name whose port is still unknown may have one in the repository's files."""
    case, addresses = case_of(scope), list[Address]()
    for one in obstacle.addresses:
        search = ("grep", "-hIF", "-C2", "-e", one.host, case.base, "--")
        text = "" if one.port else await case.mirror.git.text(*search, ok=(0, 1))
        addresses += ports_of(one.host, text)[:3] or [one]
    return replace(obstacle, addresses=tuple(addresses))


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
