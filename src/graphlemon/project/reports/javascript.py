"""Reading the lines of JSON that hooks/reporters.cjs writes for each JavaScript runner."""

import re

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from graphlemon.project.reports.causes import of_javascript
from graphlemon.project.reports.outcomes import Outcome, Report, Status

LIBRARY_FRAME = re.compile(r"\n +at .*(node_modules|node:).*")


class CamelCaseModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _Case(CamelCaseModel):
    id: str
    status: Status
    file: str
    failures: list[str]
    unloaded: bool


def read_javascript(text: str) -> Report:
    # Half of a character, which a test may compare, is no valid JSON. A kill may cut a line short.
    lines = re.findall(r"^\{.*\}$", re.sub(r"\\ud[89a-f]\w\w", "?", text), re.M)
    try:
        cases = [_Case.model_validate_json(line) for line in lines]
    except ValidationError:
        return None
    return [_outcome(case) for case in cases]


def _outcome(case: _Case) -> Outcome:
    failures = [re.sub(r"\x1b\[[\d;]*m", "", text) for text in case.failures]
    return Outcome(
        case.id,
        case.status,
        LIBRARY_FRAME.sub("", "\n".join(failures)),
        tuple(map(of_javascript, failures)),
        case.unloaded,
        "" if case.id.startswith(case.file) else case.file,
    )
