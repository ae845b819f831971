"""Finding a repository's test command, and reading what it did, test by test."""

from graphlemon.factory.runners.detection import Commands, detect, detect_at
from graphlemon.factory.runners.diagnosis import cannot_run, lacks_something, unreachable
from graphlemon.factory.runners.hidden import hidden_by_complaint, hidden_by_failure
from graphlemon.factory.runners.ids import matches
from graphlemon.factory.runners.mocha import MOCHA_STOPPED
from graphlemon.factory.runners.narrowing import narrowed
from graphlemon.factory.runners.outcomes import Status
from graphlemon.factory.runners.results import RESULT_LINES, TestRun, read_results
from graphlemon.factory.runners.unfinished import unfinished_tests
from graphlemon.factory.runners.wrapping import reporting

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
