"""The tree that ships is the tree that passed, so no command may mend its copy of a file."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Mapping

from graphlemon.factory.command_results import CommandRun, SuiteRun
from graphlemon.factory.commands.reruns import without_numbers
from graphlemon.factory.commands.running import run_check, run_tests
from graphlemon.factory.gate_results import Problem
from graphlemon.factory.scope import TaskScope
from graphlemon.project.guard.file_roles import is_code
from graphlemon.text import listed
from graphlemon.workspace.file_kinds import is_dependency_file

Diffs = Mapping[str, str]
"""What a command did to each tracked file that it changed."""
_Rerun = Callable[[TaskScope], Awaitable[Diffs]]


def unexcused(now: Diffs, before: Diffs, changed: Collection[str]) -> list[str]:
    """The rewritten files that the same command does not rewrite so at the base."""

    def is_old(path: str) -> bool:
        if path not in before:
            return False
        new, old = _edited_lines(now[path]), _edited_lines(before[path])
        if not is_dependency_file(path):
            # A log differs from run to run, and other files only in their stamps.
            if path not in changed and not is_code(path):
                return True
            new, old = without_numbers(new), without_numbers(old)
        return Counter(new) <= Counter(old)

    return [path for path in now if not is_old(path)]


async def by_command(
    scope: TaskScope, command: str, now: CommandRun, before: CommandRun
) -> list[Problem]:
    run = run_tests if isinstance(now, SuiteRun) else run_check

    async def again(place: TaskScope) -> Diffs:
        return (await run(place, command)).rewritten

    return await _problems(scope, f"`{command}`", again, now.rewritten, before.rewritten)


async def by_set_up(scope: TaskScope, now: CommandRun) -> list[Problem]:
    async def again(place: TaskScope) -> Diffs:
        return (await run_check(place, "true")).set_up_rewritten

    what, before = f"Set-up (`{scope.commands.setup}`)", scope.baseline.set_up_rewritten
    return await _problems(scope, what, again, now.set_up_rewritten, before)


async def _problems(
    scope: TaskScope, what: str, again: _Rerun, now: Diffs, before: Diffs
) -> list[Problem]:
    if not now:
        return []
    changed = {one.path for one in await scope.mirror.changes(scope.base, scope.code)}
    if unexcused(now, before, changed):  # The baseline may not have run this very command.
        before = await again(scope.child("at_base").on(scope.base))
    if not (paths := unexcused(now, before, changed)):
        return []
    why = "so what passes is not what would be delivered"
    shown = await again(scope.without_benchmark())
    if scope.benchmark and not any(path in shown for path in paths):
        summary = f"With the acceptance tests, {what} changes {listed(paths)}, {why}."
        return [Problem(summary=summary, evidence=_diff(paths, now), sealed=True, mender="tester")]
    own = [path for path in paths if path in shown] or paths
    summary = f"{what} changes {listed(own)}, {why}. Run it, and keep its changes."
    return [Problem(summary=summary, evidence=_diff(own, shown), mender="coder")]


def _diff(paths: list[str], diffs: Diffs) -> str:
    return "\n".join(f"{path}\n{diffs[path]}" for path in paths if path in diffs)


def _edited_lines(diff: str) -> list[str]:
    """Leaves out the positions, which move when a line is added above."""
    return [line for line in diff.split("\n") if not line.startswith(("@@", "index "))]
