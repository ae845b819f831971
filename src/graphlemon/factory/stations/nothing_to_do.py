"""Whether a task is done already. The PRD claims it, and the engine runs each proof at the base."""

from collections import Counter

from graphlemon.factory.artifacts import Benchmark, Prd
from graphlemon.factory.commands.coverage import unproved, with_ids
from graphlemon.factory.commands.running import run_tests
from graphlemon.factory.commands.service_waits import run_tests_or_wait
from graphlemon.factory.gates.acceptance import unmet_by
from graphlemon.factory.outputs import Planned
from graphlemon.factory.scope import TaskScope
from graphlemon.project.testing.results import TestRun
from graphlemon.text import listed


def is_claimed(prd: Prd) -> bool:
    """Proofs that hold with no `unchanged` mark may be those of a refactoring or an upgrade.

    Where there are tests, their writer has been asked to object to that.
    """
    marked = prd.proved_by("test") or prd.requirements
    return all(one.unchanged for one in marked) and not prd.proved_by("review")


async def evidence(scope: TaskScope, plan: Planned) -> list[str]:
    """A sentence for each thing that was run. There is none unless every proof holds."""
    prd, shown = plan.prd, []
    if not (prd and is_claimed(prd)) or await scope.mirror.changes(scope.base, scope.code):
        return []
    if any(job.lines for job in scope.red_jobs):  # CI's failure has been seen here too.
        return []
    scope = scope.child(":already").in_sealed(scope.base)
    if by_suite := [one.id for one in prd.proved_by("existing_suite")]:
        named = await with_ids(prd, scope.mirror, scope.base, scope.baseline)
        if not (scope.commands.test and suite_shows(named, scope.baseline)):
            return []
        shown.append(_sentence(by_suite, f"`{scope.commands.test}`", scope.baseline))
    if tested := [one.id for one in prd.proved_by("test")]:
        assert plan.benchmark is not None
        run = await run_tests_or_wait(scope.on(plan.commit), plan.benchmark.command)
        if not benchmark_shows(prd, plan.benchmark, run):
            return []
        shown.append(_sentence(tested, "the tests written for this task", run))
    for index, one in enumerate(prd.proved_by("command")):
        run = await run_tests(scope.child(f"command[{index}]"), one.command, once=True)
        if not passes(run):
            return []
        shown.append(_sentence([one.id], f"`{one.command}`", run))
    return shown + [job.unseen for job in scope.red_jobs]


def passes(run: TestRun) -> bool:
    """A runner that finds no test, or skips them all, may exit with 0 too."""
    ran_something = run.tests is None or bool(run.having("passed"))
    return run.code == 0 and ran_something and not run.having("failed")


def benchmark_shows(prd: Prd, benchmark: Benchmark, run: TestRun) -> bool:
    unmet = (any(unmet_by(one, benchmark, run, run)) for one in prd.proved_by("test"))
    return passes(run) and not any(unmet)


def suite_shows(prd: Prd, run: TestRun) -> bool:
    """The gate excuses old failures, but here they may be just what the task is about."""
    names_its_tests = run.tests and all(one.tests for one in prd.proved_by("existing_suite"))
    return bool(names_its_tests or passes(run)) and not unproved(prd, run, run)


def _sentence(ids: list[str], what: str, run: TestRun) -> str:
    counts = (f"{n} {status}" for status, n in Counter((run.tests or {}).values()).items())
    return f"{listed(ids)}: {what} gave {', '.join(counts) or 'exit code 0'}."
