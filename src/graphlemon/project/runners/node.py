"""Node's own runner, and what it shares with all JavaScript runners: the hook reads them."""

import re
from functools import partial

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from graphlemon.project.reports.causes import of_javascript
from graphlemon.project.reports.outcomes import Outcome, Report, Status
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks.node import NODE, NODE_HOOK

LIBRARY_FRAME = re.compile(r"\n +at .*(node_modules|node:).*")


class CamelCaseModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _Case(CamelCaseModel):
    id: str
    status: Status
    file: str
    failures: list[str]
    unloaded: bool


def _read_hook_file(text: str) -> Report:
    """Reads the lines of JSON that hooks/reporters.cjs writes."""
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


def _ending_in_any(titles: list[str]) -> str:
    """A JavaScript pattern for the tests whose full names end in one of these titles."""
    escaped = (re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", title) for title in titles)
    return f"({'|'.join(escaped)})$".replace("\0", r"\0")


javascript_runner = partial(
    Runner,
    hooks=(NODE_HOOK,),
    read_hook_file=_read_hook_file,
    # A test is chosen by its own title, without its file and its suites.
    narrowing=Narrowing(lambda test_id: test_id.split(" > ")[-1:], _ending_in_any),
    stack=NODE,
)

RUNNER = javascript_runner(
    name="node",
    recognises=lambda program, arguments: program == "node" and "--test" in arguments,
    # A subtest runs only if those around it do, so each of their titles is chosen.
    narrowing=Narrowing(lambda test_id: test_id.split(" > "), _ending_in_any),
    guarded=Guarded(test_detection=r"\bNODE_TEST_CONTEXT\b"),
)
