"""Whether a command shows what CI has failed on: it is run on the branch, and under it."""

from typing import NamedTuple

from graphlemon.factory.command_results import CheckRun
from graphlemon.factory.commands.compared_runs import Side, compared
from graphlemon.factory.commands.running import NOT_STARTED, run_check, run_tests
from graphlemon.factory.commands.shortfalls import NOT_FOUND, why_left_out
from graphlemon.factory.scope import TaskScope
from graphlemon.process.child import TIMED_OUT
from graphlemon.project.steps import Project
from graphlemon.project.testing.diagnosis import not_found_lines
from graphlemon.text import listed


class Trial(NamedTuple):
    why_not: str
    """A clause, which is empty if the command shows the failure."""
    lacks_a_tool: bool = False


async def tried(scope: TaskScope, project: Project, line: str, base: str) -> Trial:
    """The runs are sealed, since an agent that has read CI's log can write the mirror's caches."""
    scope = scope.in_sealed(scope.start).but(setup=project.setup)
    ours = await run_check(scope.child("ours"), line, once=True)
    if not ours.code:
        return Trial("passes here")
    under = await run_check(scope.child("base").on(base), line, once=True)
    left_out = why_left_out(under, await scope.sealed.files(base))
    if why := left_out or why_no_verdict(ours):
        is_missing = under.code == NOT_FOUND or bool(not_found_lines(under.output))
        return Trial(f"cannot judge a change, since {why}", is_missing)
    if not (await compared(scope, Side(base, under), Side(scope.start, ours))).worse:
        return Trial("fails here in the same way at the base")
    again = await run_check(scope.child("again"), line)
    return Trial("" if again.code else "fails here only now and then")


def why_no_verdict(run: CheckRun) -> str | None:
    """Such a failure is this machine's, and not the one that CI saw."""
    if run.limit or run.code in (TIMED_OUT, NOT_STARTED):
        return "it does not run to its end here"
    return f"the sandbox keeps it from {listed(run.blocked, 3)}" if run.blocked else None


async def keeps_the_tests(scope: TaskScope, before: Project, after: Project) -> bool:
    """A check's own installs may hide or replace a package that the tests need."""
    if not before.test:
        return True
    scope = scope.in_sealed(scope.start)
    old, new = [
        await run_tests(scope.child(name).but(setup=project.setup), project.test, once=True)
        for name, project in (("tests", before), ("tests_after", after))
    ]
    return bool(old.code or not new.code) and {*old.having("passed")} <= {*new.having("passed")}
