"""Jest, which is read through the hook, or from what `jest --json` prints."""

import re

from pydantic import ValidationError

from graphlemon.project.reports.causes import of_javascript
from graphlemon.project.reports.hook_lines import LIBRARY_FRAME
from graphlemon.project.reports.outcomes import Outcome, Report, Status, failure
from graphlemon.project.runners import Guarded, section
from graphlemon.project.runners.node import CamelCaseModel, javascript_runner

_STATUS: dict[str, Status] = {"passed": "passed", "failed": "failed"}


class _Test(CamelCaseModel):
    ancestor_titles: list[str]
    title: str
    status: str
    failure_messages: list[str] | None = None


class _File(CamelCaseModel):
    name: str
    status: str
    message: str = ""
    assertion_results: list[_Test]


class _Run(CamelCaseModel):
    test_results: list[_File]


def _read_json(stdout: str, stderr: str) -> Report:
    # A test may have left its last line open.
    lines = re.findall(r'\{"num\w+TestSuites".*', stdout)
    try:
        files = [file for line in lines for file in _Run.model_validate_json(line).test_results]
    except ValidationError:
        return None
    return [outcome for file in files for outcome in _outcomes(file)] if lines else None


def _outcomes(file: _File) -> list[Outcome]:
    outcomes = [
        Outcome(
            " > ".join([file.name, *test.ancestor_titles, test.title]),
            _STATUS.get(test.status, "skipped"),
            LIBRARY_FRAME.sub("", "\n".join(test.failure_messages or [])),
            tuple(map(of_javascript, test.failure_messages or [])),
        )
        for test in file.assertion_results
    ]
    if file.status == "failed" and all(outcome.status != "failed" for outcome in outcomes):
        cause = of_javascript(file.message)
        outcomes.append(failure(file.name, file.message, cause, unloaded=not outcomes))
    return outcomes


RUNNER = javascript_runner(
    name="jest",
    recognises=lambda program, arguments: program == "jest",
    read_output=_read_json,
    no_tests="No tests found, exiting",
    guarded=Guarded(
        files=r"jest\.(config|setup|workspace)\..*|setupTests\.\w+",
        keys=section("jest"),
        test_detection=r"\bJEST_WORKER_ID\b",
    ),
)
