"""Tests that only lack their database say nothing about the code, so the task waits for it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from graphlemon.addresses import Address
from graphlemon.engine.results import Stopped
from graphlemon.factory.command_results import CommandRun, SuiteRun
from graphlemon.factory.commands.missing_access import Obstacle, ObstacleFinder, ports_of
from graphlemon.factory.commands.running import run_tests
from graphlemon.factory.questions import ask
from graphlemon.factory.scope import TaskScope
from graphlemon.paths import is_within
from graphlemon.settings import home_folder

_Probe = Callable[[], Awaitable[CommandRun]]


def obstacle_finder(scope: TaskScope) -> ObstacleFinder:
    sandboxed = scope.run.executor.sandboxed
    folder, in_past = scope.repository.folder, bool(scope.repository.stands_for)
    return ObstacleFinder(scope.settings, folder, home_folder(), sandboxed, in_past)


async def run_tests_or_wait(scope: TaskScope, command: str) -> SuiteRun:
    """Runs tests as the child `tests`, and waits if a service is lost since the baseline."""
    run = await run_tests(scope.child("tests"), command, once=True)
    suite, base = scope.commands.test, scope.child("at_base").on(scope.base)
    if suite and await waited(scope, run, scope.baseline, lambda: run_tests(base, suite)):
        return await run_tests(scope.child("tests_again"), command)
    return run


async def waited(
    scope: TaskScope, run: CommandRun, before: CommandRun, at_base: _Probe, name: str = ":question"
) -> bool:
    """Waits if `run` met an obstacle that the base commit now meets too, and `before` did not."""
    around = obstacle_finder(scope)
    new = run.model_copy(update={"blocked": [x for x in run.blocked if x not in before.blocked]})
    if not around.obstacle(new) or around.obstacle(before):
        return False
    # A wrong port in the change looks the same. Only the base commit can tell the two apart.
    if not (obstacle := around.obstacle(await at_base())):
        return False
    async with rerun_on_resume(scope):
        await wait_for_service(scope.child(name), [obstacle])
    return True


async def wait_for_service(scope: TaskScope, obstacles: Sequence[Obstacle]) -> None:
    question = obstacle_finder(scope).advice([await _with_ports(scope, one) for one in obstacles])
    if needs_a_setting := any(one.needs_a_setting for one in obstacles):
        # Only a resume takes up settings, so a prompt on the terminal could not use the new line.
        scope = replace(scope, run=replace(scope.run, asker=None))
    await ask(scope, scope.hide(question), needs_a_setting=needs_a_setting)


async def _with_ports(scope: TaskScope, obstacle: Obstacle) -> Obstacle:
    """A name whose port is still unknown may have one in the repository's files."""
    addresses = list[Address]()
    for one in obstacle.addresses:
        search = ("grep", "-hIF", "-C2", "-e", one.host, scope.base, "--")
        text = "" if one.port else await scope.mirror.git.text(*search, ok=(0, 1))
        addresses += ports_of(one.host, text)[:3] or [one]
    return replace(obstacle, addresses=tuple(addresses))


@asynccontextmanager
async def rerun_on_resume(scope: TaskScope) -> AsyncIterator[None]:
    """After a stop whose cause lies outside the repository, the commands' results do not stand."""
    try:
        yield
    except Stopped:
        inside = (row for row in scope.rows("run") if is_within(row.path, scope.path))
        scope.run.journal.supersede(inside)
        raise
