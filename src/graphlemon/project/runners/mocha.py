"""Mocha, which is read through the hook, or from what `mocha --reporter=json` prints."""

import re

from pydantic import Field, ValidationError

from graphlemon.project.reports.causes import of_javascript
from graphlemon.project.reports.hook_lines import LIBRARY_FRAME
from graphlemon.project.reports.outcomes import Outcome, Report, failure
from graphlemon.project.runners import Guarded, section
from graphlemon.project.runners.node import CamelCaseModel, javascript_runner

# One file that does not load ends the whole run, and mocha does not always say which it was.
MOCHA_STOPPED = "mocha stopped at a file that does not load"
_REPORT = re.compile(r'\{\n  "stats": \{\n(?:  .*\n)*+\}')
_NOT_LOADED = re.compile(r"^[^\w\n]*Exception during run: ", re.M)


class _Test(CamelCaseModel):
    full_title: str
    err: dict[str, object] = Field(default_factory=dict)


class _Run(CamelCaseModel):
    passes: list[_Test]
    pending: list[_Test]
    failures: list[_Test]


def _read_json(stdout: str, stderr: str) -> Report:
    try:
        runs = [_Run.model_validate_json(text) for text in _REPORT.findall(stdout)]
    except ValidationError:
        return None
    errors = [LIBRARY_FRAME.sub("", error) for error in _NOT_LOADED.split(stderr)[1:]]
    outcomes = [failure(MOCHA_STOPPED, error, _first(error), unloaded=True) for error in errors]
    for run in runs:
        outcomes += [Outcome(test.full_title, "passed") for test in run.passes]
        outcomes += [Outcome(test.full_title, "skipped") for test in run.pending]
        outcomes += [_failed(test) for test in run.failures]
    return outcomes if runs or outcomes else None


def _first(errors: str) -> str:
    return of_javascript(errors.strip()).partition("\n")[0]


def _failed(test: _Test) -> Outcome:
    error = test.err
    text = LIBRARY_FRAME.sub("", str(error.get("stack") or error.get("message", "")))
    compared = [f"{side}: {error[side]}" for side in ("actual", "expected") if side in error]
    why = "\n".join([text, *compared])
    stops = bool(re.search(r'"(before all|before each|after each)" hook', test.full_title))
    return failure(test.full_title, why, of_javascript(why), unloaded=stops)


RUNNER = javascript_runner(
    name="mocha",
    recognises=lambda program, arguments: program == "mocha",
    read_output=_read_json,
    no_tests=r"\W*Error: No test files found",
    guarded=Guarded(files=r"\.mocharc.*|mocha\.opts", keys=section("mocha")),
)
