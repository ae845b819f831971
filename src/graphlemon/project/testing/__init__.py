"""Finding a repository's test command, and reading what it did, test by test."""

from graphlemon.project.reports.outcomes import Status
from graphlemon.project.runners.mocha import MOCHA_STOPPED
from graphlemon.project.stacks import Commands
from graphlemon.project.testing.detection import detect, detect_at
from graphlemon.project.testing.diagnosis import cannot_run, lacks_something, unreachable
from graphlemon.project.testing.hidden_steps import hidden_by_complaint, hidden_by_failure
from graphlemon.project.testing.ids import matches
from graphlemon.project.testing.instrumentation import reporting
from graphlemon.project.testing.narrowing import narrowed
from graphlemon.project.testing.results import RESULT_LINES, TestRun, read_results, unfinished_tests

__all__ = [
    "MOCHA_STOPPED",
    "RESULT_LINES",
    "Commands",
    "Status",
    "TestRun",
    "cannot_run",
    "detect",
    "detect_at",
    "hidden_by_complaint",
    "hidden_by_failure",
    "lacks_something",
    "matches",
    "narrowed",
    "read_results",
    "reporting",
    "unfinished_tests",
    "unreachable",
]
