"""How the suite and the checks stand at the base commit, or why no task can start from it."""

import os
import re
import shlex
import sys
import sysconfig
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from importlib.machinery import PathFinder
from pathlib import Path

from graphlemon.engine.steps import failure
from graphlemon.factory.benchmark_files import taken_paths
from graphlemon.factory.command_results import CheckRun, CommandRun, SuiteRun
from graphlemon.factory.commands import shared_baselines
from graphlemon.factory.commands.coverage import files_like_tests
from graphlemon.factory.commands.missing_access import NO_MODULE, Obstacle
from graphlemon.factory.commands.running import NOT_STARTED, run_check, run_tests
from graphlemon.factory.commands.service_waits import (
    obstacle_finder,
    rerun_on_resume,
    wait_for_service,
)
from graphlemon.factory.commands.set_up_ahead import can_overlap, setting_up
from graphlemon.factory.commands.shortfalls import NOT_FOUND, shortfall, why_left_out, why_no_start
from graphlemon.factory.outputs import Baseline, Measured, Planned
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.factory.red_jobs import lines_of
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs import variables
from graphlemon.process.child import TIMED_OUT
from graphlemon.project.stacks import Tree
from graphlemon.project.steps import AGENT, SETTINGS, NotRun, Project
from graphlemon.project.testing.detection import candidates
from graphlemon.settings import Settings
from graphlemon.text import listed
from graphlemon.workspace.disk import locked

_NO_PROGRAM = re.compile(r"""([\w.+-]+)['’]?: (?:(?:command )?not found|No such file)""")


async def measure(scope: TaskScope) -> Measured:
    scope = scope.in_mirror(scope.base)
    async with rerun_on_resume(scope):
        found = await _find(scope)
    subjects = await scope.mirror.log_subjects(scope.base, 5)
    project = without_checks(scope.project, found.left_out)
    measured = Measured(verdict="measured", **dict(found), recent_commits=subjects, project=project)
    if _may_ask_an_agent(scope, found.suite):
        files = [] if found.suite.tests else await files_like_tests(scope.mirror, scope.base)
        if why := shortfall(scope.project, found.suite, files):
            return measured.model_copy(update={"verdict": "short", "problem": why})
    return measured


async def may_find_tests(scope: TaskScope) -> bool:
    """For a task with no test command: whether an agent should look for one before a scaffold."""
    may_ask = _may_ask_an_agent(scope, SuiteRun(code=0))
    return may_ask and bool(await files_like_tests(scope.mirror, scope.base))


def _may_ask_an_agent(scope: TaskScope, suite: SuiteRun) -> bool:
    """An agent is asked once for a repository, and again only if its own commands stop working."""
    project = scope.project
    if not scope.task.project or scope.task.revises or scope.history.visits:
        return False
    # A task that 0.1.0 queued has frozen a Planner with no such node.
    if project.is_from(SETTINGS, "test") or "learner" not in scope.task.stations["planner"].by_id:
        return False
    if suite.code == NOT_STARTED and project.is_from(SETTINGS, "setup"):
        return False
    has_broken = project.is_from(AGENT, "test") or project.is_from(AGENT, "setup")
    return project.agent_said is None or (has_broken and bool(why_no_start(project.test, suite)))


def without_checks(project: Project, left_out: Mapping[str, str]) -> Project:
    checks = project.having("check")
    not_run = [
        NotRun.of(one.from_root, one.source, left_out[one.from_root])
        for one in checks
        if one.from_root in left_out
    ]
    kept = project.replacing("check", (one for one in checks if one.from_root not in left_out))
    return kept.model_copy(update={"not_run": (*not_run, *project.not_run)})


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
        if can_overlap(scope) and not (scope.task.only or scope.history.latest(Planned)):
            # One first fills the package cache, which some installers cannot do together.
            set_up = await run_check(scope.child("set_up"), "true")
            if not set_up.code:  # For the Planner and the Validator.
                await meanwhile.enter_async_context(setting_up(scope, scope.sealed))
        baseline, obstacles = await _run_all(scope, set_up, may_wait=True)
        if not obstacles:
            if not why_no_start(scope.commands.test, baseline.suite):
                shared_baselines.share(file, baseline, began)
            return baseline
    await wait_for_service(scope.child(":question"), obstacles)
    baseline, _ = await _run_all(scope, None, may_wait=False)
    return baseline


async def _run_all(
    scope: TaskScope, set_up: CheckRun | None, *, may_wait: bool
) -> tuple[Baseline, list[Obstacle]]:
    """The checks run even if the suite must wait, so that one line of settings serves them all."""
    again, obstacles = "" if may_wait else "_again", list[Obstacle]()

    def waits(run: CommandRun) -> bool:
        obstacle = may_wait and obstacle_finder(scope).obstacle(run)
        obstacles.extend([obstacle] if obstacle else [])
        return bool(obstacle)

    async def require(run: CommandRun, what: str, cause: str | None, setting: str) -> None:
        if run.limit or run.code == TIMED_OUT:
            raise failure(scope, _unfinished(what, run))
        if cause is not None:
            raise failure(scope, await _not_working(scope, what, cause, setting))

    command, suite = scope.commands.test, SuiteRun(code=0)
    if set_up and set_up.code:
        suite = SuiteRun.model_validate(set_up.model_dump())
    elif command:
        suite = await run_tests(scope.child(f"suite{again}"), command, once=may_wait)
    if not (waits(suite) or _may_ask_an_agent(scope, suite)):
        await require(
            suite, f"The test command `{command}`", why_no_start(command, suite), "--test"
        )
    checks, left_out = list[CheckRun](), dict[str, str]()
    steps = scope.project.having("check") if suite.code != NOT_STARTED else []
    for index, step in enumerate(steps):
        line = step.from_root
        ran = await run_check(scope.child(f"check{again}[{index}]"), line)
        if step.source != SETTINGS:
            files = await scope.mirror.files(scope.base) if ran.code else []
            # What CI failed on is known to fail here, and is judged against an earlier commit.
            if line not in lines_of(scope.red_jobs) and (why := why_left_out(ran, files)):
                left_out[line] = scope.hide(why)
                continue
        elif not waits(ran):
            cause = ran.output if ran.code in (NOT_STARTED, NOT_FOUND) else None
            await require(ran, f"The check `{line}`", cause, "`checks`")
        checks.append(ran)
    baseline = shared_baselines.as_baseline(suite, checks)
    return baseline.model_copy(update={"left_out": left_out}), obstacles


def _unfinished(what: str, run: CommandRun) -> str:
    fix = "If it needs that much, raise that setting"
    if not run.limit:
        fix = "Mend what hangs, or leave it out of the command. "
        fix += "If it only needs longer, raise `test_timeout`"
    return (
        f"{what} does not finish at the base commit, so no change could be checked:\n"
        f"{run.limit or run.output}\n{fix} in {SETTINGS_FILE}."
    )


async def _not_working(scope: TaskScope, what: str, cause: str, setting: str) -> str:
    found = await candidates(await Tree.at(scope.mirror, scope.base))
    usual = next((one.commands.setup for one in found if one.commands.setup), "")
    unused = usual and usual not in scope.commands.setup
    example = f", such as:\n  --setup {shlex.quote(usual)}" if unused else "."
    where = (
        "a fresh, sandboxed checkout, without your untracked files (see the setting `copy`), "
        "other folders (`read_paths`), variables (`env`), and services or hosts (`network`)"
        if scope.run.executor.sandboxed
        else "a fresh checkout, without your untracked files (see the setting `copy`) and secret "
        "variables (see `env`)"
    )
    said = scope.project.agent_said
    ours = f"An agent has tried to mend that, and says: {said}\n" if said else ""
    if name := only_ours(scope.settings, scope.repository.folder, cause):
        ours += (
            f"graphlemon's own virtual environment has {name}, and is left off the PATH of agents "
            f'and tests. To pass your whole PATH, put env = ["PATH"] in {SETTINGS_FILE}.\n'
        )
    return (
        f"{what} does not work at the base commit, so no change could be checked:\n{cause}\n{ours}"
        f"It runs in {where}. Correct it with {setting}, or give a --setup command that installs "
        f"what it needs into the worktree or $HOME, since nothing else of set-up is kept{example}"
    )


def only_ours(settings: Settings, root: Path, cause: str) -> str | None:
    """The missing program or module, if the user's own PATH would have found it with us."""
    programs = Path(sys.prefix, "bin").resolve()
    given = variables.path_of_jobs(root, settings)
    users, tests = (map(os.path.realpath, os.get_exec_path(one)) for one in (None, {"PATH": given}))
    if str(programs) not in set(users) - set(tests):
        return None
    packages = [sysconfig.get_path("purelib")]
    found = [name for name in _NO_PROGRAM.findall(cause) if (programs / name).is_file()]
    found += [name for name in NO_MODULE.findall(cause) if PathFinder.find_spec(name, packages)]
    return next(iter(found), None)
