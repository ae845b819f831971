"""What `jest --json` prints."""

import re

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from graphlemon.project.testing.causes import of_javascript
from graphlemon.project.testing.javascript import LIBRARY_FRAME
from graphlemon.project.testing.outcomes import Outcome, Report, Status, failure

_STATUS: dict[str, Status] = {"passed": "passed", "failed": "failed"}


class _Json(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _Test(_Json):
    ancestor_titles: list[str]
    title: str
    status: str
    failure_messages: list[str] | None = None


class _File(_Json):
    name: str
    status: str
    message: str = ""
    assertion_results: list[_Test]


class _Run(_Json):
    test_results: list[_File]


def read_jest(text: str) -> Report:
    # A test may have left its last line open.
    lines = re.findall(r'\{"num\w+TestSuites".*', text)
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
