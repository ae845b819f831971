"""Reading the lines of JSON that the hooks for JavaScript and Ruby write, one for each case."""

import re
from collections.abc import Callable

from pydantic import BaseModel, ValidationError

from graphlemon.project.reports.outcomes import Outcome, Report, Status

LIBRARY_FRAME = re.compile(r"\n +at .*(node_modules|node:).*")


class _Case(BaseModel, defer_build=True):
    id: str
    status: Status
    file: str = ""
    failures: list[str]
    unloaded: bool


def read_hook_lines(text: str, cause: Callable[[str], str]) -> Report:
    """`cause` gives the gist of one failure's text."""
    # Half of a character, which a test may compare, is no valid JSON. A kill may cut a line short.
    lines = re.findall(r"^\{.*\}$", re.sub(r"\\ud[89a-f]\w\w", "?", text), re.M)
    try:
        cases = [_Case.model_validate_json(line) for line in lines]
    except ValidationError:
        return None
    return [_outcome(case, cause) for case in cases]


def _outcome(case: _Case, cause: Callable[[str], str]) -> Outcome:
    failures = [re.sub(r"\x1b\[[\d;]*m", "", text) for text in case.failures]
    return Outcome(
        case.id,
        case.status,
        LIBRARY_FRAME.sub("", "\n".join(failures)),
        tuple(map(cause, failures)),
        case.unloaded,
        "" if case.id.startswith(case.file) else case.file,
    )
