"""What a run of tests says of a mutant, beside their run without it."""

import re
from collections import defaultdict
from collections.abc import Collection

from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands.running import NOT_STARTED
from graphlemon.factory.mutation_results import Fate
from graphlemon.factory.scope import TaskScope

_DOES_NOT_COMPILE = re.compile(
    r"\b(Syntax|Indentation)Error\b|(?i:\b(syntax|parse) error\b)|\berror(\[E\d+\]| [TC]S\d+)"
    r"|:\d+: error: "
)


def fate_of(run: SuiteRun, clean: SuiteRun, flaky: Collection[str], *, is_hunk: bool) -> Fate:
    """A hunk is needed if nothing builds without it. That says nothing of any other mutant."""
    if run.code == NOT_STARTED and run.set_up_output:
        return "broken"
    failed = {*run.having("failed")} - {*flaky, *clean.having("failed")}
    if run.timed_out or run.limit or not failed.isdisjoint(clean.having("passed")):
        return "killed"
    # A mutant can rename a test, as when a test's parameters come from the code.
    if failed - {*run.unloaded}:
        return "killed" if is_hunk or run.tests != dict.fromkeys(failed, "failed") else "broken"
    is_excused = bool(clean.code) or bool(run.having("failed"))
    has_stopped = bool(failed) or (bool(clean.tests) and not run.tests and bool(run.code))
    if not has_stopped and (not run.code or is_excused):
        return "survived"
    if is_hunk or not (clean.tests or _DOES_NOT_COMPILE.search(run.output)):
        return "killed"
    # Every test may have passed, and a linter or a threshold of coverage have objected.
    return "broken" if has_stopped or not clean.tests else "survived"


def flaky_tests(scope: TaskScope) -> set[str]:
    """Those that this task has seen both pass and fail on one commit."""
    runs = [(scope.base, scope.baseline.tests)]
    for row in scope.rows("run"):
        if row.stamp and isinstance(row.inputs, dict) and row.inputs.keys() == {"command", "key"}:
            runs.append((row.commit or "", row.output.get("tests")))
    seen: dict[tuple[str, str], set[str]] = defaultdict(set)
    for commit, tests in runs:
        for name, status in (tests or {}).items():
            seen[commit, name].add(status)
    return {name for (_, name), statuses in seen.items() if {"passed", "failed"} <= statuses}
