"""What the base commit shows of commands that were learnt, and not given by the user."""

from collections.abc import Collection

from graphlemon.factory.command_results import CheckRun, SuiteRun
from graphlemon.factory.commands.complaints import names_places
from graphlemon.factory.commands.running import NOT_STARTED
from graphlemon.process.child import TIMED_OUT
from graphlemon.project.steps import Project
from graphlemon.project.testing.diagnosis import cannot_run, not_found_lines
from graphlemon.text import head, listed
from graphlemon.workspace.file_kinds import is_dependency_file

NOT_FOUND = 127
_FEW = 2
_MOST_FAILED = 0.1
_MOST_SKIPPED = 0.05
_MOST_SKIPPED_AS_IN_CI = 0.25  # Its CI probably skips some too.


def why_no_start(command: str, suite: SuiteRun) -> str | None:
    """Why this run leaves nothing to compare a change with, if it does."""
    if suite.limit or suite.code == TIMED_OUT:
        return f"`{head(command, 200)}` does not finish. {suite.limit or suite.output}"
    return suite.output if suite.code == NOT_STARTED else cannot_run(command, suite)


def shortfall(project: Project, suite: SuiteRun, test_files: Collection[str]) -> str | None:
    """Why the tests seem not to run as their authors run them, if they do.

    `test_files` are those by which the repository seems to have tests.
    """
    in_ci = any(step.in_ci for step in project.having("test"))
    if why := why_no_start(project.test, suite):
        return why
    if not project.test or suite.tests == {}:
        some = listed(sorted(test_files), 3)
        return f"No tests were collected, though there seem to be some in {some}." if some else None
    if suite.tests is None:
        if suite.code:
            return f"The tests exit with {suite.code}, and report no single results."
        return None if in_ci or not test_files else "The tests report no single results."
    most_skipped = _MOST_SKIPPED_AS_IN_CI if in_ci else _MOST_SKIPPED
    failed, skipped, total = (
        len(suite.having("failed")),
        len(suite.having("skipped")),
        len(suite.tests),
    )
    if suite.unloaded:
        return f"These do not load, so their tests do not run: {listed(suite.unloaded, 3)}."
    if failed > max(_FEW, total * _MOST_FAILED):
        return f"{failed} of {total} tests fail."
    if skipped > max(_FEW, total * most_skipped):
        return f"{skipped} of {total} tests are skipped."
    if suite.code and not failed:
        return f"The test command exits with {suite.code}, though no test fails."
    return None


def why_left_out(run: CheckRun, files: Collection[str]) -> str | None:
    """Why a learnt check can judge no change, given its `run` at the base commit."""
    if stamped := listed([path for path in run.rewritten if is_dependency_file(path)]):
        return f"it rewrites {stamped}"
    if not run.code:
        return None
    if run.limit or run.code == TIMED_OUT:
        return "it does not finish here"
    if run.code in (NOT_STARTED, NOT_FOUND) or not names_places(run, files):
        lines = not_found_lines(run.output) or run.output.strip().split("\n")[-3:]
        cause = head(" ".join(" ".join(lines[-3:]).split()), 200)
        if run.blocked:
            return f"the sandbox keeps it from {listed(run.blocked, 3)}"
        return f"it fails here before any change ({cause or f'exit code {run.code}'})"
    return None
