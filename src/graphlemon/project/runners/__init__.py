"""The test runners. Each module here defines one, as `RUNNER = Runner(...)`, and no list names it.

To test a new one, run the real program with `run_in` of tests/reported.py, which starts a command
as the factory does and returns its `TestRun`. tests/project/test_new_runner.py does that for a
whole small runner, and also narrows it, detects it and guards its settings. Copy from there.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from graphlemon.discovery import definitions_in
from graphlemon.project.hooks import Hook
from graphlemon.project.reports.outcomes import Report
from graphlemon.project.shell import Word
from graphlemon.project.stacks import Stack


@dataclass(frozen=True)
class Narrowing:
    """How a runner runs a few tests alone, as when a failure is tried again.

    The choice is put in the variable `GRAPHLEMON_ONLY_<NAME>`. Either `flag` hands it to the
    runner, or the runner's hook reads it. Running more than the chosen tests does no harm.
    """

    names: Callable[[str], Sequence[str]] = lambda test_id: [test_id]
    """Given a reported id, returns the names that select that test, or none if nothing does."""
    value: Callable[[list[str]], str] = " ".join
    """Given the names of all chosen tests, returns the variable's value, not quoted."""
    flag: str = ""
    """The runner's option that takes the value as its next argument, such as `--filter`."""
    appends_to: str = ""
    """A variable of options that the runner reads. If given, the value is added to that one."""
    owns_id: Callable[[str], bool] = lambda test_id: False
    """Given an id whose runner is not known, returns whether its shape is this runner's alone."""
    reports_unloaded: bool = False
    """Whether a file that does not load is reported, whichever tests are chosen."""


@dataclass(frozen=True)
class Guarded:
    """What the guard keeps a change from touching. Each field is a regular expression."""

    files: str = ""
    """Matches the whole name, without its folder, of a file that only configures the runner."""
    keys: str = ""
    """Matches the whole dotted key of one of its settings in pyproject.toml, setup.cfg, tox.ini,
    package.json, composer.json or Cargo.toml. `section` makes one for a whole section."""
    modules: str = ""
    """Matches the name of a Python module of the runner, which a new file must not shadow."""
    internals: str = ""
    """Is searched for in all changed code, and finds where that reaches into the runner."""
    test_detection: str = ""
    """Is searched for in changed product code, and finds where that asks if it is being tested."""


def section(name: str) -> str:
    """A pattern for all keys of a tool's section in a shared file, as in `tool.NAME.timeout`."""
    return rf"(?:tool[.:]|workspace\.)?(?:{name})(?:[.:-].*)?"


def after_last_option(words: list[str]) -> int:
    """The last word, or the last before `--`. Flags that follow it outrank the line's own."""
    return words.index("--", 1) - 1 if "--" in words[1:] else len(words) - 1


@dataclass(frozen=True, kw_only=True)
class Runner:
    """All that graphlemon knows of one test runner. Only the first two fields are required.

    Each regular expression is joined with those of the other runners, so it may have no global
    flags and no backreferences.

    TAP on standard output is always read, and so are files of JUnit XML or TAP in the folder
    `$GRAPHLEMON_REPORTS`. A runner that can give those needs `report_flags` and no reader.
    """

    name: str
    """One word of letters, digits and underscores. Journals store it, so it never changes."""
    recognises: Callable[[str, list[str]], bool]
    """Given a command's program, without its folder, and its arguments, without quotes, returns
    whether the command runs this runner's tests. The launchers that `project/shell.py` knows, such
    as `npx` and `python -m`, are taken off first. Any other is given as the program."""

    # Making it report each test.
    report_flags: str = ""
    """Shell text that is added where the test command itself names the runner, such as
    `--junit "$GRAPHLEMON_REPORTS/name.xml"`. It does not reach into a script or a Makefile."""
    flags_after: Callable[[list[str]], int] = after_last_option
    """Given the program and its arguments, returns the index of the word that the flags follow."""
    fail_fast_flags: tuple[str, ...] = ()
    """Its flags that end the run at the first failure. They are taken out of the command."""
    conflicting_flags: tuple[str, ...] = ()
    """Further flags to take out, because they would spoil the report."""
    hooks: tuple[Hook, ...] = ()
    """What makes it report wherever it is started, also behind a script or `make`."""
    is_complete_unaided: Callable[[str], bool] = lambda command: False
    """Given the runner's command in a script, where neither flags nor hooks reach it, returns
    whether it still runs and reports every test. `fail_fast_flags` are checked apart."""
    masking_flags: tuple[str, ...] = ()
    """Flags that cannot be taken out, and with which one failure may hide another."""

    # Reading what it reported. A reader returns a list of `Outcome`, which is empty if the report
    # says that there are no tests. For text that is not its own it returns None, and never raises.
    read_output: Callable[[str, str], Report] | None = None
    """Given standard output and standard error, returns the outcomes. It is tried on all output
    that no hook marked as another runner's, in every repository."""
    read_file: Callable[[str], Report] | None = None
    """Given the text of any file in `$GRAPHLEMON_REPORTS`, returns the outcomes."""
    read_hook_file: Callable[[str], Report] | None = None
    """Given the text of a file that a hook marked as this runner's, returns the outcomes. What
    such a run printed is then not read, so a test cannot forge a result by printing it."""
    result_lines: str = ""
    """A regular expression that matches the start of each line that `read_output` needs. Only such
    lines are kept from the middle of a very long output."""
    ignored_output: str = ""
    """A regular expression for all that one run prints, which no other reader is given."""
    no_tests: str = ""
    """A regular expression for the start of the line in which it says that it found no tests."""
    cannot_start: str = ""
    """A regular expression that is searched for in a line, and finds that it could not start."""
    running_tests: Callable[[str], list[str]] = lambda stdout: []
    """Given the standard output of a run that was stopped, returns the tests still under way."""

    narrowing: Narrowing | None = None
    """How to run a few tests alone. Without it, a failure is tried again with the whole suite."""
    guarded: Guarded = Guarded()
    """Its settings, which a change may not touch."""
    stack: Stack | None = None
    """How a repository that uses it is detected, set up and tested. Runners may share a stack.
    Without one, the user has to give the commands."""

    @property
    def only_variable(self) -> str:
        """The variable that says which tests to run, if not all."""
        return f"GRAPHLEMON_ONLY_{self.name.upper()}"


@cache
def all_runners() -> dict[str, Runner]:
    return {runner.name: runner for runner in definitions_in(__name__, "RUNNER", Runner)}


def runner_of(words: list[Word]) -> Runner | None:
    """The runner that an invocation starts, if it is a known one."""
    program, arguments = words[0].name, [word.text for word in words[1:]]
    return next((one for one in all_runners().values() if one.recognises(program, arguments)), None)


def any_runners(pattern_of: Callable[[Runner], str], *others: str) -> re.Pattern[str]:
    """A pattern that matches where any runner's does, or one of `others`. `^` starts any line."""
    patterns = filter(None, [*others, *map(pattern_of, all_runners().values())])
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.M)
