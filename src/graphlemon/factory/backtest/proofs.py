"""Which tests prove a change, and which of them a run leaves unmet. Nothing here runs any."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from graphlemon.project.reports.outcomes import Status
from graphlemon.project.testing.ids import apart, matches
from graphlemon.project.testing.results import TestRun

THE_SUITE = "the test command"
"""It is the one test of a run that reports only an exit code."""


class Proofs(NamedTuple):
    tests: list[str]
    """They fail without the change, and pass with it."""
    kept: list[str]
    """They pass without it and with it."""
    broken: list[str]
    """They pass without it, and fail with it."""


def statuses(run: TestRun) -> dict[str, Status]:
    return {THE_SUITE: "failed" if run.code else "passed"} if run.tests is None else run.tests


def passed(run: TestRun) -> list[str]:
    return [name for name, status in statuses(run).items() if status == "passed"]


def hides_tests(run: TestRun) -> bool:
    """Whether tests may be missing from it because something did not load or compile."""
    return bool(run.unloaded or (run.code and not run.tests))


def fails(name: str, run: TestRun) -> bool:
    """A test also fails by never starting, but not by being skipped or unknown to the runner."""
    status = statuses(run).get(name)
    return status == "failed" or (status is None and hides_tests(run))


def proofs_of(
    red: TestRun, green: TestRun, parent: TestRun | None = None, code: Collection[str] = ()
) -> Proofs:
    """Sorts the tests of a change.

    Args:
        red: The run of its tests over the old code.
        green: The run of its tests over its own code.
        parent: That of the old tests over the old code. It tells the old among those that
            `red` hides.
        code: The changed files that are not tests. Examples in them cannot be laid over other code.
    """
    before, passing = statuses(red), passed(green)
    old = {
        *passed(red),
        *(name for name in (passed(parent) if parent else ()) if name not in before),
    }
    failing = [name for name in passing if fails(name, red)]
    tests = [name for name in failing if name not in old and not _is_in(name, code)]
    # A changed test of an old name, or a changed import, may be all that a change has.
    if not tests:
        tests = [name for name in failing if not _is_in(name, code)]
    kept = [name for name in passing if name in old and name not in {*tests}]
    return Proofs(tests, kept, [name for name in green.having("failed") if name in old])


def unmet(names: Iterable[str], runs: Sequence[TestRun]) -> list[str]:
    """Those that pass in none of the runs."""
    met = {name for run in runs for name in passed(run)}
    return [name for name in names if name not in met]


def _is_in(name: str, files: Collection[str]) -> bool:
    is_named = any(path.endswith(apart(name)[1].partition(" - ")[0]) for path in files)
    is_rust_example = ".rs - " in name and is_named
    return is_rust_example or any(matches(path, name) for path in files if path.endswith(".py"))
