"""The part of the gate `checks` that only a revision for red CI has."""

from graphlemon.factory.commands.compared_runs import Side, compared
from graphlemon.factory.commands.running import run_check
from graphlemon.factory.gate_results import Problem, explained
from graphlemon.factory.gates.guard import guarded_commands
from graphlemon.factory.red_jobs import RedCi, lines_of
from graphlemon.factory.scope import TaskScope
from graphlemon.project.guard.inspection import violations
from graphlemon.project.guard.settings import PIPELINES
from graphlemon.text import listed


async def findings(scope: TaskScope) -> tuple[list[Problem], list[str]]:
    """Gives problems and doubts. The baseline has CI's failure, and so would excuse it."""
    if (red := scope.red_ci) is None:
        return [], []
    problems, doubts = await _weakened(scope, red)
    doubts += [
        f"{x.unseen} So nothing shows that it is mended." for x in scope.red_jobs if x.why_not
    ]
    for index, line in enumerate(lines_of(scope.red_jobs)):
        here = scope.child(f"red[{index}]")
        now = Side(scope.code, await run_check(here.child("now").on(scope.code), line, once=True))
        if not now.run.code:
            continue
        base = Side(red.base, await run_check(here.child("base").on(red.base), line, once=True))
        result = await compared(scope, base, now)
        if result.worse:
            again = Side(scope.code, await run_check(here.without_benchmark(), line))
            shown = (await compared(scope, base, again)).worse
            summary = f"`{line}` still fails, as it did in CI."
            problems += explained(summary, for_coder=shown, beside=result.worse)
        elif result.hides:
            doubts.append(f"`{line}` fails at the base too, which hides {result.hides}.")
    return problems, doubts


async def _weakened(scope: TaskScope, red: RedCi) -> tuple[list[Problem], list[str]]:
    """A log can talk the Planner into unlocking a file, and CI would run it with its secrets."""
    changed = [one.path for one in await scope.mirror.changes(scope.base, scope.code)]
    own = {one.path for one in await scope.mirror.changes(red.base, scope.start)}
    problems, doubts = list[Problem](), list[str]()
    if files := listed([path for path in changed if PIPELINES.match(path) and path not in own]):
        summary = f"Red CI is never mended by changing CI. Put back {files}, and mend the cause."
        problems.append(Problem(summary=summary))
    unlocked = listed(scope.prd.superseded_tests + scope.prd.may_change)
    change, commands = (scope.mirror, scope.base, scope.code), guarded_commands(scope.project)
    if unlocked and await violations(*change, superseded=[], may_change=[], commands=commands):
        doubts.append(f"It mends CI by changing {unlocked}. See that CI is as strict as before.")
    return problems, doubts
