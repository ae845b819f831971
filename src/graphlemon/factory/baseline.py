"""Before anything is spent: how the suite and the checks stand at the base commit."""

import time
from contextlib import AsyncExitStack

from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure
from graphlemon.factory import refusals, shared_baselines
from graphlemon.factory.case import Case
from graphlemon.factory.command_runs import CheckRun, SuiteRun
from graphlemon.factory.gates.running import NOT_STARTED, run_check, run_tests
from graphlemon.factory.obstacles import Obstacle
from graphlemon.factory.services import rerun_on_resume, surroundings, wait_for_service
from graphlemon.factory.set_up_ahead import can_overlap, setting_up
from graphlemon.graph.data import Json
from graphlemon.process import TIMED_OUT
from graphlemon.project.testing import cannot_run
from graphlemon.workspace.disk import locked

_NOT_FOUND = 127


async def measure(scope: Scope, case: Case) -> Json:
    scope = case.within(scope, case.mirror, case.base)
    async with rerun_on_resume(scope):
        found = await _find(scope, case)
    subjects = await case.mirror.log_subjects(case.base, 5)
    return {"verdict": "measured", **found, "recent_commits": subjects}


async def _find(scope: Scope, case: Case) -> Json:
    file = await shared_baselines.file_of(scope, case, case.base)
    # Tasks that start together take turns, so that only the first runs the suite.
    async with AsyncExitStack() as meanwhile, locked(file.with_suffix(".flock")):
        if known := shared_baselines.read(file):
            return known
        began, set_up = time.time(), None
        if can_overlap(scope, case) and not case.plan:
            # One first fills the package cache, which some installers cannot do together.
            set_up = await run_check(scope.child("set_up"), "true")
            if not set_up.code:  # For the Planner and the Validator.
                await meanwhile.enter_async_context(setting_up(scope, case, case.sealed))
        suite, checks, obstacles = await _run_all(scope, case, set_up, may_wait=True)
        if not obstacles:
            shared_baselines.share(file, suite, checks, began)
            return shared_baselines.as_baseline(suite, checks)
    await wait_for_service(scope.child(":question"), obstacles)
    suite, checks, _ = await _run_all(scope, case, None, may_wait=False)
    return shared_baselines.as_baseline(suite, checks)


async def _run_all(
    scope: Scope, case: Case, set_up: CheckRun | None, *, may_wait: bool
) -> tuple[SuiteRun, list[CheckRun], list[Obstacle]]:
    """The checks run even if the suite must wait, so that one line of settings serves them all."""
    again, obstacles = "" if may_wait else "_again", list[Obstacle]()

    async def judge(run: SuiteRun | CheckRun, what: str, cause: str | None, setting: str) -> None:
        if run.limit:
            raise failure(scope, refusals.over_limit(what, run.limit))
        if may_wait and (obstacle := surroundings(scope).obstacle(run)):
            obstacles.append(obstacle)
        elif run.code == TIMED_OUT:
            raise failure(scope, refusals.unfinished(what, run.output))
        elif cause is not None:
            sandboxed = scope.run.executor.sandboxed
            why = await refusals.not_working(case, what, cause, setting, sandboxed=sandboxed)
            raise failure(scope, why)

    command, checks, suite = case.commands["test"], list[CheckRun](), SuiteRun(code=0)
    if set_up and set_up.code:
        suite = SuiteRun.model_validate(set_up.model_dump())
    elif command:
        suite = await run_tests(scope.child(f"suite{again}"), command, once=may_wait)
    cause = suite.output if suite.code == NOT_STARTED else cannot_run(command, suite)
    await judge(suite, f"The test command `{command}`", cause, "--test")
    for index, check in enumerate(case.settings.checks if suite.code != NOT_STARTED else ()):
        checks.append(ran := await run_check(scope.child(f"check{again}[{index}]"), check))
        cause = ran.output if ran.code in (NOT_STARTED, _NOT_FOUND) else None
        await judge(ran, f"The check `{check}`", cause, "`checks`")
    return suite, checks, obstacles
