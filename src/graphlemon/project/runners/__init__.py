"""Finding a repository's test command, and reading what it did, test by test."""

from graphlemon.project.runners.detection import Commands, detect, detect_at
from graphlemon.project.runners.diagnosis import cannot_run, lacks_something, unreachable
from graphlemon.project.runners.hidden import hidden_by_complaint, hidden_by_failure
from graphlemon.project.runners.ids import matches
from graphlemon.project.runners.mocha import MOCHA_STOPPED
from graphlemon.project.runners.narrowing import narrowed
from graphlemon.project.runners.outcomes import Status
from graphlemon.project.runners.results import RESULT_LINES, TestRun, read_results
from graphlemon.project.runners.unfinished import unfinished_tests
from graphlemon.project.runners.wrapping import reporting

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
