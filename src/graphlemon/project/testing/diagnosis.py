"""Telling a suite that cannot run from one that is merely red."""

import re

from graphlemon.project.runners import any_runners, runner_of
from graphlemon.project.shell import invocations
from graphlemon.project.testing.results import TestRun, says_no_tests
from graphlemon.text import head, tail

_CANNOT_START = (
    r"No module named |Cannot find (module|package) |can't open file |: (\d+: )?cannot open "
    r"|Missing script|Command \".*\" not found|Could not read package\.json"
    r"|No rule to make target|no makefile found|make.*\] Error 12[67]$"
    r"|: (command )?not found$|^\S*sh: .*: (No such file or directory|Permission denied)$"
    r"|: error: (unrecognized|argument)"
)
_NO_TESTS = re.compile(r"no tests ran|NO TESTS RAN|No tests? (files )?found|make.*\] Error 5\b")
_UNREACHABLE = re.compile(
    r"connection refused|ECONNREFUSED|could not connect to server|can't connect to"
    r"|can't create a connection to host|connect call failed|is the server running"
    r"|the database system is (starting up|shutting down)",
    re.IGNORECASE,
)


def unreachable(run: TestRun) -> str | None:
    """The line in which a failure says that a service is down."""
    texts = run.messages.values() or [run.output] * bool(run.code)
    lines = (line for text in texts for line in text.split("\n"))
    found = next(filter(_UNREACHABLE.search, lines), None)
    return found and found.removeprefix("E ").strip()


def not_found_lines(output: str) -> list[str]:
    """The lines which say that a program, a module or a file is missing."""
    pattern = any_runners(lambda runner: runner.cannot_start, _CANNOT_START)
    return [line.strip() for line in output.split("\n") if pattern.search(line)]


def cannot_run(command: str, run: TestRun) -> str | None:
    """Why the baseline `run` of `command` leaves nothing to compare with, if it does."""
    name = f"`{head(command, 200)}`"
    tests = run.tests or {}
    ending = tail(run.output, 600) or "It printed nothing."
    causes = not_found_lines(run.output)
    if run.code in (126, 127):
        return f"{name} cannot run (exit code {run.code}): {tail(causes[-1] if causes else ending)}"
    if "passed" in tests.values():
        return None
    if tests:
        failure = next(iter(run.messages.items()), None)
        example = f"{failure[0]} failed: {tail(failure[1], 600)}" if failure else "All are skipped."
        return f"{name} has tests and none passes. {example}"
    if run.code != 0 and causes:
        error = re.findall(r"^E +(.+)", run.output, re.MULTILINE)[-1:]  # Marked as the error.
        why = [causes[0], *(one for one in error if one not in causes[0])]
        return f"{name} cannot run: {tail(' '.join(why), 600)}"
    is_empty = _NO_TESTS.search(run.output) or says_no_tests(run.output)
    if is_empty or (run.tests == {} and run.code in (0, 5)):
        return None
    if known := next(filter(None, map(runner_of, invocations(command))), None):
        return f"{name} ended with exit code {run.code} and no report from {known.name}: {ending}"
    return None
