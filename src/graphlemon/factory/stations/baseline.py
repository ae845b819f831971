"""Before anything is spent: how the suite and the checks stand at the base commit."""

import time
from contextlib import AsyncExitStack

from graphlemon.engine.steps import failure
from graphlemon.factory.benchmark_files import taken_paths
from graphlemon.factory.command_results import CheckRun, SuiteRun
from graphlemon.factory.commands import shared_baselines
from graphlemon.factory.commands.obstacles import Obstacle
from graphlemon.factory.commands.running import NOT_STARTED, run_check, run_tests
from graphlemon.factory.commands.services import obstacle_finder, rerun_on_resume, wait_for_service
from graphlemon.factory.commands.set_up_ahead import can_overlap, setting_up
from graphlemon.factory.outputs import Baseline, Measured, Planned
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations import baseline_errors
from graphlemon.process import TIMED_OUT
from graphlemon.project.testing.diagnosis import cannot_run
from graphlemon.text import listed
from graphlemon.workspace.disk import locked

_NOT_FOUND = 127


async def measure(scope: TaskScope) -> Measured:
    scope = scope.in_mirror(scope.base)
    async with rerun_on_resume(scope):
        found = await _find(scope)
    subjects = await scope.mirror.log_subjects(scope.base, 5)
    return Measured(verdict="measured", **dict(found), recent_commits=subjects)


async def measure_again(scope: TaskScope) -> Measured:
    """Measures the newer base onto which the merge queue has put the change."""
    measured = await measure(scope)
    if taken := await taken_paths(scope, scope.code):
        problem = f"{scope.task.branch} now has files of its own at {listed(taken)}."
        return measured.model_copy(update={"verdict": "clashed", "problem": problem})
    return measured.model_copy(update={"verdict": "measured_again"})


async def _find(scope: TaskScope) -> Baseline:
    file = await shared_baselines.file_of(scope, scope.base)
    # Tasks that start together take turns, so that only the first runs the suite.
    async with AsyncExitStack() as meanwhile, locked(file.with_suffix(".flock")):
        if known := shared_baselines.read(file):
            return known
        began, set_up = time.time(), None
        if can_overlap(scope) and not scope.history.latest(Planned):
            # One first fills the package cache, which some installers cannot do together.
            set_up = await run_check(scope.child("set_up"), "true")
            if not set_up.code:  # For the Planner and the Validator.
                await meanwhile.enter_async_context(setting_up(scope, scope.sealed))
        suite, checks, obstacles = await _run_all(scope, set_up, may_wait=True)
        if not obstacles:
            baseline = shared_baselines.as_baseline(suite, checks)
            shared_baselines.share(file, baseline, began)
            return baseline
    await wait_for_service(scope.child(":question"), obstacles)
    suite, checks, _ = await _run_all(scope, None, may_wait=False)
    return shared_baselines.as_baseline(suite, checks)


async def _run_all(
    scope: TaskScope, set_up: CheckRun | None, *, may_wait: bool
) -> tuple[SuiteRun, list[CheckRun], list[Obstacle]]:
    """The checks run even if the suite must wait, so that one line of settings serves them all."""
    again, obstacles = "" if may_wait else "_again", list[Obstacle]()

    async def judge(run: SuiteRun | CheckRun, what: str, cause: str | None, setting: str) -> None:
        if may_wait and (obstacle := obstacle_finder(scope).obstacle(run)):
            obstacles.append(obstacle)
        elif run.limit or run.code == TIMED_OUT:
            raise failure(scope, baseline_errors.unfinished(what, run))
        elif cause is not None:
            raise failure(scope, await baseline_errors.not_working(scope, what, cause, setting))

    command, checks, suite = scope.commands.test, list[CheckRun](), SuiteRun(code=0)
    if set_up and set_up.code:
        suite = SuiteRun.model_validate(set_up.model_dump())
    elif command:
        suite = await run_tests(scope.child(f"suite{again}"), command, once=may_wait)
    cause = suite.output if suite.code == NOT_STARTED else cannot_run(command, suite)
    await judge(suite, f"The test command `{command}`", cause, "--test")
    for index, check in enumerate(scope.settings.checks if suite.code != NOT_STARTED else ()):
        checks.append(ran := await run_check(scope.child(f"check{again}[{index}]"), check))
        cause = ran.output if ran.code in (NOT_STARTED, _NOT_FOUND) else None
        await judge(ran, f"The check `{check}`", cause, "`checks`")
    return suite, checks, obstacles
